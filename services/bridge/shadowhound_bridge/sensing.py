"""From ROS messages to senses. It imports no ROS, and raises ValueError for a message that is no use."""

import math
import secrets
from collections import deque
from collections.abc import Callable
from typing import Any

import numpy as np

from shadowhound.geometry import wrap
from shadowhound.perception.box import Box
from shadowhound.perception.optics import resized
from shadowhound.perception.ranging import place
from shadowhound.senses import Detection, Frame, Lens, MapPose, Odometry, Scan, Sighting, pose_at
from shadowhound.simulation import go2
from shadowhound_bridge import obstacles, spatial
from shadowhound_bridge.floor import Floor
from shadowhound_bridge.go2_state import USUAL_HEIGHT_M
from shadowhound_bridge.profiles import Profile
from shadowhound_bridge.ros import seconds
from shadowhound_bridge.spatial import Matrix

TRAIL = 1500  # samples of odometry, to look back as far as a slow detector or SLAM needs
BEYOND_TRAIL_S = 0.5  # no pose is made up for a time this far from any odometry
LEAP_M = 1.5  # between two samples: a new origin, not a walk
REBOOT_S = 15.0  # after a silence this long, even...
NUDGE = 0.2  # ...this many metres or radians may be a new origin
MOST_DETECTIONS = 64


class Sensing:
    """`local_time` moves a ROS stamp onto the bridge's clock. `band` is in metres above the floor."""

    def __init__(
        self, profile: Profile, band: tuple[float, float], local_time: Callable[[float], float]
    ) -> None:
        self.fixed = spatial.FixedFrames()
        self.lens: Lens | None = None
        self.body_height = USUAL_HEIGHT_M  # as the robot last reported it
        self.resets = ""  # changes each time that odometry is seen to start again
        self._base_above_body = profile.base_height_m - USUAL_HEIGHT_M
        self._odometry_lift = profile.odometry_lift_m
        self._band, self._local_time = band, local_time
        self._trail: deque[Odometry] = deque(maxlen=TRAIL)  # with ROS's stamps
        self._bodies: deque[Matrix] = deque(maxlen=TRAIL)  # the same, in three dimensions
        self._floor = Floor()
        self._odom = self._base = self._camera = ""  # names of frames
        self._scan: tuple[Scan, float] | None = None  # the newest, and its ROS stamp

    @property
    def toppled(self) -> bool:
        return bool(self._bodies) and spatial.is_toppled(self._bodies[-1])

    def odometry(self, message: Any) -> Odometry:
        body = spatial.transform(message.pose.pose.position, message.pose.pose.orientation)
        if not np.isfinite(body).all():
            raise ValueError("its pose is not a number")
        body[2, 3] -= self._odometry_lift
        sample = Odometry(seconds(message.header), spatial.planar(body))
        reset = bool(self._trail) and _starts_again(self._trail[-1], sample)
        if reset:
            self.resets = secrets.token_hex(4)
        if reset or (self._trail and sample.stamp < self._trail[-1].stamp):
            self._trail.clear()
            self._bodies.clear()
            self._scan, self._floor = None, Floor()
        self._trail.append(sample)
        self._bodies.append(body)
        self._floor.update(sample, float(body[2, 3]) - self.body_height - self._base_above_body)
        self._odom, self._base = message.header.frame_id, message.child_frame_id or "base_link"
        return Odometry(self._local_time(sample.stamp), sample.pose)

    def cloud(self, message: Any) -> Scan | None:
        if not self._trail:
            return None
        stamp, points = seconds(message.header), obstacles.cloud_points(message)
        if not np.isfinite(points[0]).any():
            raise ValueError("it has no points")
        if spatial.same_frame(message.header.frame_id, self._odom):
            # The pilot will put it back in odom with the pose at its stamp, so that pose must be known.
            stamp = min(stamp, self._trail[-1].stamp)
            to_floor = spatial.seen_from(pose_at(self._trail, stamp), self._floor.height)
        else:
            to_floor = self._to_floor(self._on_base(message.header.frame_id), stamp)
        return self._keep(stamp, obstacles.flatten(points, to_floor, self._band, obstacles.VOXEL_M))

    def laser(self, message: Any) -> Scan | None:
        if not self._trail:
            return None
        mount = self._on_base(message.header.frame_id)
        return self._keep(seconds(message.header), obstacles.flatten(obstacles.laser_points(message), mount))

    def camera_info(self, message: Any) -> None:
        fx, _, cx, _, fy, cy, *_ = map(float, message.k)
        distortion = tuple(message.d) if any(message.d) else ()
        if not (
            fx > 0
            and fy > 0
            and message.width
            and message.height
            and math.isfinite(sum(message.k) + sum(distortion))
        ):
            raise ValueError("the camera is not calibrated")
        if distortion and message.distortion_model not in ("plumb_bob", "rational_polynomial"):
            raise ValueError("its distortion model is neither plumb_bob nor rational_polynomial")
        self.lens = Lens(message.width, message.height, fx, fy, cx, cy, distortion)
        self._camera = message.header.frame_id

    def frame(self, stamp: float, jpeg: bytes = b"", size: tuple[int, int] | None = None) -> Frame | None:
        """None until the lens, and the pose at that time, are known."""
        if not (self.lens and self._covers(stamp)):
            return None
        camera = self.fixed.on(self._base, self._camera)
        if camera is None:
            camera = spatial.IDENTITY.copy()
            camera[:3, 3] = go2.CAMERA_FORWARD, 0, go2.CAMERA_HEIGHT - USUAL_HEIGHT_M - self._base_above_body
        elif abs(camera[2, 2]) < 0.7:  # z is not up, so this is an optical frame
            camera = camera @ spatial.FORWARD_TO_OPTICAL
        scan, scanned_at = self._scan or (None, stamp)
        return Frame(
            self._local_time(stamp),
            jpeg,
            resized(self.lens, *size) if size else self.lens,
            spatial.mounting(self._to_floor(camera, stamp)),
            pose_at(self._trail, stamp),
            scan,
            pose_at(self._trail, scanned_at) if scan else None,
        )

    def detections(self, message: Any) -> Sighting | None:
        """Of a vision_msgs/Detection2DArray, which carries the stamp of its picture."""
        if not (frame := self.frame(seconds(message.header))):
            return None
        found = (_placed(detection, frame) for detection in message.detections[:MOST_DETECTIONS])
        return Sighting(frame.stamp, tuple(filter(None, found)))

    def map_pose(self, message: Any, name: str) -> MapPose | None:
        """SLAM Toolbox stamps a pose as the scan that it came from was stamped."""
        stamp, pose = seconds(message.header), message.pose.pose
        if not self._covers(stamp) or spatial.same_frame(message.header.frame_id, self._odom):
            return None
        in_map = spatial.planar(spatial.transform(pose.position, pose.orientation))
        return MapPose(self._local_time(stamp), in_map, pose_at(self._trail, stamp), name)

    def _keep(self, stamp: float, ranges: Any) -> Scan:
        self._scan = Scan(self._local_time(stamp), ranges, -math.pi, obstacles.RAY_ANGLE), stamp
        return self._scan[0]

    def _covers(self, stamp: float) -> bool:
        trail = self._trail
        return bool(trail) and trail[0].stamp - BEYOND_TRAIL_S <= stamp <= trail[-1].stamp + BEYOND_TRAIL_S

    def _on_base(self, frame: str) -> Matrix:
        if (mount := self.fixed.on(self._base, frame)) is None:
            raise ValueError(f"/tf_static does not join {frame[:80]!r} to {self._base[:80]!r}")
        return mount

    def _body_at(self, stamp: float) -> Matrix:
        samples = zip(reversed(self._trail), reversed(self._bodies), strict=True)
        return next((body for sample, body in samples if sample.stamp <= stamp), self._bodies[0])

    def _to_floor(self, mount: Matrix, stamp: float) -> Matrix:
        body = self._body_at(stamp)
        return spatial.seen_from(spatial.planar(body), self._floor.height) @ body @ mount


def _placed(detection: Any, frame: Frame) -> Detection | None:
    """Of a vision_msgs/Detection2D. None if it is malformed, or if nothing gives its range."""
    best = max((result.hypothesis for result in detection.results), key=lambda h: h.score, default=None)
    bounds, width, height = detection.bbox, frame.lens.width, frame.lens.height
    x, y = bounds.center.position.x / width, bounds.center.position.y / height
    across, down = bounds.size_x / width / 2, bounds.size_y / height / 2
    if not (best and all(0 <= share <= 1 for share in (best.score, x, y, across, down))):
        return None
    label = " ".join(best.class_id.replace("_", " ").split())[:80]
    placed = place(frame, Box(x - across, y - down, x + across, y + down), is_ball=label.endswith("ball"))
    return Detection(label, placed.position, best.score, placed.doubt) if placed else None


def _starts_again(last: Odometry, sample: Odometry) -> bool:
    distance = math.dist(last.pose.position, sample.pose.position)
    moved = max(distance, abs(wrap(sample.pose.yaw - last.pose.yaw))) > NUDGE
    return distance > LEAP_M or (moved and abs(sample.stamp - last.stamp) > REBOOT_S)
