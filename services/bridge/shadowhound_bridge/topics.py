"""Listening to the robot's topics. Callbacks run on the thread that calls `spin`."""

import math
import secrets
import threading
import time
from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from shadowhound.body import sport
from shadowhound.senses import BodyState, Frame, Posture, Senses
from shadowhound.v1 import body_pb2, common_pb2
from shadowhound_bridge import go2_state
from shadowhound_bridge.health import Health
from shadowhound_bridge.publishing import RosOutlet
from shadowhound_bridge.ros import best_effort, latched, message_type, seconds
from shadowhound_bridge.sensing import Sensing
from shadowhound_bridge.settings import BridgeSettings

DETECTION_RANGE_M = 3.0  # as far as the built-in lidar can range what the camera sees
BATTERY_LIFETIME_S = 60  # of a reading

Tell = Callable[[Senses, body_pb2.BodyDescription], object]


class Topics:
    """`tell` gets the senses, and the description that goes with them."""

    def __init__(self, node: Any, settings: BridgeSettings, tell: Tell) -> None:
        self._node, self._settings, self._tell = node, settings, tell
        profile = self._profile = settings.profile
        self._budgets = settings.budgets
        self.health = Health(self._budgets.bridge.silent_s, time.monotonic)
        self._sensing = Sensing(profile, (settings.ros_lowest_m, settings.ros_highest_m), self._local)
        self._lock = threading.Lock()  # for `frame`
        self._expected = ["/clock"] if profile.sim_time else []
        self._heard_only: list[str] = []
        self._problems: tuple[str, ...] = ()
        self._missing: list[str] = []
        self._state, self._mode = BodyState(), 0
        self._battery: tuple[float, float] = (math.nan, -math.inf)  # and when it was read
        self._pressed = self._sticks_pushed = False
        self._ros_time = 0.0
        self._known_publishers: dict[str, set[str]] = {}
        self._newest_publisher: dict[str, str] = {}
        # A simulator can restart behind a relay that does not, so its publisher's id proves nothing.
        self._run_id = "" if settings.robot_type == "real" else secrets.token_hex(4)
        self._detector_runs = False

        self._subscribe_to_all()
        self.outlet = RosOutlet(node, settings, self._live_mode)
        self.description = self._describe()

    def _subscribe_to_all(self) -> None:
        profile, sensing = self._profile, self._sensing
        self._listen(profile.odometry_topic, "Odometry", "nav_msgs", self._on_odometry, depth=20)
        self._listen(
            profile.cloud_topic, "PointCloud2", "sensor_msgs", lambda m: Senses(scan=sensing.cloud(m))
        )
        self._listen(profile.scan_topic, "LaserScan", "sensor_msgs", lambda m: Senses(scan=sensing.laser(m)))
        self._listen(profile.camera_info_topic, "CameraInfo", "sensor_msgs", sensing.camera_info)
        self._listen(profile.state_topic, "Go2State", "go2_interfaces", self._on_state)
        self._overhear(
            profile.detections_topic,
            "Detection2DArray",
            "vision_msgs",
            lambda m: Senses(sighting=sensing.detections(m)),
        )
        self._overhear(profile.slam_topic, "PoseWithCovarianceStamped", "geometry_msgs", self._on_slam)
        self._overhear(profile.battery_topic, "BatteryState", "sensor_msgs", self._on_battery)
        self._subscribe(profile.joy_topic, "Joy", "sensor_msgs", self._on_joy, best_effort(50))
        self._subscribe(profile.sticks_topic, "Twist", "geometry_msgs", self._on_sticks, best_effort(50))
        self._subscribe("/tf_static", "TFMessage", "tf2_msgs", sensing.fixed.add, latched(100))

    def _live_mode(self) -> int | None:
        return self._mode if self._is_live(self._profile.state_topic) else None

    def full_name(self, topic: str) -> str:
        return topic if topic.startswith("/") else f"{self._node.get_namespace().rstrip('/')}/{topic}"

    def frame(self, stamp: float, jpeg: bytes, size: tuple[int, int]) -> Frame | None:
        with self._lock:
            return self._sensing.frame(stamp, jpeg, size)

    def spin(self, executor: Any, until: threading.Event) -> None:
        check_at = 0.0
        while not until.is_set():
            if (now := time.monotonic()) >= check_at:  # a ROS timer would stop with a paused simulator
                check_at = now + self._budgets.bridge.check_s
                self._check()
            executor.spin_once(timeout_sec=check_at - now)

    def _listen(
        self, topic: str, kind: str, package: str, take: Callable[[Any], Senses | None], depth: int = 1
    ) -> None:
        """To a topic that should never be silent."""
        if self._subscribe(topic, kind, package, take, best_effort(depth)):
            self._expected.append(self.full_name(topic))
        elif topic:
            self._missing.append(f"{self.full_name(topic)} cannot be used: {package} is not installed")

    def _overhear(self, topic: str, kind: str, package: str, take: Callable[[Any], Senses | None]) -> None:
        if self._subscribe(topic, kind, package, take, best_effort(1)):
            self._heard_only.append(self.full_name(topic))

    def _subscribe(
        self, topic: str, kind: str, package: str, take: Callable[[Any], Senses | None], qos: Any
    ) -> bool:
        if not (topic and (message_class := message_type(kind, package))):
            return False
        name = self.full_name(topic)

        def receive(message: Any) -> None:
            try:
                with self._lock:
                    senses = take(message)
            except ValueError as error:
                self.health.complain(name, str(error))
            else:
                if senses:
                    self._tell(senses, self.description)
            finally:
                self.health.heard(name)

        self._node.create_subscription(message_class, name, receive, qos)
        return True

    def _now(self) -> float:
        return float(self._node.get_clock().now().nanoseconds * 1e-9)

    def _local(self, stamp: float) -> float:
        """By its age, so that no step of ROS's clock reaches the brainstem."""
        return time.monotonic() - max(self._now() - stamp, 0.0)

    def _is_live(self, topic: str) -> bool:
        return self.health.is_live(self.full_name(topic))

    def _on_odometry(self, message: Any) -> Senses | None:
        topic, resets, now = self._profile.odometry_topic, self._sensing.resets, self._now()
        if not now:  # which also keeps a simulator's profile from driving a real robot
            raise ValueError("there is no /clock to read its stamps by")
        if now - seconds(message.header) > self._budgets.bridge.silent_s:
            raise ValueError("its stamps are seconds old: are the two computers' clocks in step?")
        if topic not in self._newest_publisher:
            return None  # until the next check has named its epoch
        odometry = self._sensing.odometry(message)
        if resets != self._sensing.resets or not self._is_live(topic):
            self.description = self._describe()
        return Senses(odometry)

    def _on_state(self, message: Any) -> Senses:
        self._state, self._mode = go2_state.body_state(message), message.mode
        self.health.heard(self.full_name(self._profile.state_topic))
        if 0 < message.body_height < 1:
            self._sensing.body_height = message.body_height
        return Senses(state=self._body_state())

    def _on_slam(self, message: Any) -> Senses:
        # Unless it was given a saved map, each start of SLAM begins a new one.
        name = self._settings.ros_map_name or self._publisher_of(self._profile.slam_topic)
        return Senses(map_pose=self._sensing.map_pose(message, name) if name else None)

    def _on_battery(self, message: Any) -> None:
        self._battery = message.percentage, time.monotonic()

    def _on_joy(self, message: Any) -> Senses | None:
        pressed = any(any(message.buttons[n : n + 1]) for n in self._settings.ros_stop_buttons)
        changed, self._pressed = pressed != self._pressed, pressed
        return Senses(state=self._body_state()) if changed else None

    def _on_sticks(self, message: Any) -> None:
        """The driver drops the all-zero Twist that says they were let go, and would walk on for a second."""
        pushed = any((message.linear.x, message.linear.y, message.angular.z))
        if self._sticks_pushed and not pushed:
            self.outlet.send_request(sport.STOP_MOVE)
        self._sticks_pushed = pushed

    def _body_state(self) -> BodyState:
        state = self._state if self._is_live(self._profile.state_topic) else BodyState()
        charge, read_at = self._battery
        is_known = 0 <= charge <= 1 and time.monotonic() - read_at < BATTERY_LIFETIME_S
        return replace(
            state,
            posture=Posture.FALLEN if self._sensing.toppled else state.posture,
            battery=round(charge, 2) if is_known else None,
            stop_button=self._pressed,
            problems=self._problems,
        )

    def _publisher_of(self, topic: str) -> str:
        """DDS's id for the last to appear. It outlasts a restart of the bridge, but not of the publisher."""
        found = self._node.get_publishers_info_by_topic(self.full_name(topic))
        ids = {bytes(one.endpoint_gid).hex() for one in found}
        known = self._known_publishers.setdefault(topic, set())
        if ids - known:
            self._newest_publisher[topic] = max(ids - known)
            known |= ids
        return self._newest_publisher.get(topic, "")

    def _describe(self) -> body_pb2.BodyDescription:
        """The driver cannot reconnect, so a robot that has rebooted always has a new publisher."""
        kind, profile, lens = self._settings.robot_type, self._profile, self._sensing.lens
        epoch = (self._publisher_of(profile.odometry_topic), self._run_id, self._sensing.resets)
        description = body_pb2.BodyDescription(
            name=kind,
            domain=common_pb2.DOMAIN_REAL if kind == "real" else common_pb2.DOMAIN_SIM,
            odometry_epoch="-".join(part for part in epoch if part) or "none",
            has_camera=bool(profile.image_topic and profile.camera_info_topic),
            behaviours=list(self.outlet.ids),
            withheld=self.outlet.withheld,
        )
        if lens and self._detector_runs:
            description.detection_fov = 2 * math.atan(lens.width / 2 / lens.fx)
            description.detection_range = DETECTION_RANGE_M
        return description

    def _check(self) -> None:
        node, profile = self._node, self._profile
        before, self._ros_time = self._ros_time, self._now()
        if self._ros_time != before:
            self.health.heard("/clock")
        publishers = {name: node.count_publishers(name) for name in (*self._expected, *self._heard_only)}
        problems = self._missing + self.health.problems(self._expected, publishers)
        velocity = self.full_name(profile.velocity_topic)
        if not node.count_subscribers(velocity):
            problems.append(f"nothing listens to {velocity}")
        if node.count_publishers(velocity) > 1:
            problems.append(f"{velocity} has another publisher, such as Nav2, which the guard cannot stop")
        if profile.joy_topic and not self.health.is_live(joy := self.full_name(profile.joy_topic)):
            self._pressed = False  # a gamepad that died with its button down must not bar the release
            if node.count_publishers(joy):
                problems.append(f"{joy} is silent, so the gamepad cannot stop the robot")
        self._problems = tuple(problems)
        self._detector_runs = bool(publishers.get(self.full_name(profile.detections_topic)))
        self.description = self._describe()
        self._tell(Senses(state=self._body_state()), self.description)
