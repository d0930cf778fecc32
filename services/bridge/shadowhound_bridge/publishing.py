"""The topics that move the robot. Sending is safe from any thread."""

from collections.abc import Callable
from typing import Any

from shadowhound.geometry import Velocity
from shadowhound_bridge.legs import request_ids
from shadowhound_bridge.ros import message_type
from shadowhound_bridge.settings import BridgeSettings

SPORT_TOPIC = "rt/api/sport/request"


class RosOutlet:
    """The `Outlet` of the legs. `ids` and `withheld` are as `request_ids` gives them."""

    def __init__(self, node: Any, settings: BridgeSettings, mode: Callable[[], int | None]) -> None:
        profile = settings.profile
        self._node, self._stamped, self._mode = node, profile.stamped, mode
        self._twist = message_type("TwistStamped" if profile.stamped else "Twist", "geometry_msgs")
        self._velocities = node.create_publisher(self._twist, profile.velocity_topic, 1)
        self._request = message_type("WebRtcReq", "go2_interfaces", "unitree_go")  # it moved in August 2025
        self._requests = None
        if not profile.request_topic:
            no_requests = f"the {settings.robot_type} profile has no topic for sport requests"
        elif not self._request:
            no_requests = "go2_interfaces is not installed"
        else:
            no_requests, self._requests = "", node.create_publisher(self._request, profile.request_topic, 10)
        self.ids, self.withheld = request_ids(settings, no_requests)

    @property
    def mode(self) -> int | None:
        return self._mode()

    def send_velocity(self, velocity: Velocity) -> None:
        message = twist = self._twist()
        if self._stamped:
            message.header.stamp, message.header.frame_id = self._node.get_clock().now().to_msg(), "base_link"
            twist = message.twist
        twist.linear.x, twist.linear.y, twist.angular.z = map(float, velocity)
        self._velocities.publish(message)

    def send_request(self, api_id: int, parameter: str = "") -> None:
        if self._requests:
            self._requests.publish(self._request(api_id=api_id, topic=SPORT_TOPIC, parameter=parameter))
