"""What a body tells the brainstem. Each stamp is when the sample was taken, in seconds."""

import enum
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from shadowhound.geometry import ORIGIN, Point, Pose


class Odometry(Struct, frozen=True):
    """There is no twist here because the Go2's driver always reports zero."""

    stamp: float
    pose: Pose


def pose_at(trail: Sequence[Odometry], stamp: float) -> Pose:
    """Between the two samples on either side of a time, or at the nearer end of the trail."""
    for later, earlier in pairwise(reversed(trail)):
        if earlier.stamp <= stamp < later.stamp:
            share = (stamp - earlier.stamp) / (later.stamp - earlier.stamp)
            return earlier.pose.towards(later.pose, share)
        if later.stamp <= stamp:
            return later.pose
    return trail[0].pose


class Scan(Struct, frozen=True):
    """A flat sweep from the body's centre, counter-clockwise. An empty ray is +inf."""

    stamp: float
    ranges: NDArray[np.float32]
    angle_min: float
    angle_step: float
    range_min: float = 0.0
    range_max: float = float("inf")  # the Go2's driver does not say how far it sees

    @property
    def bearings(self) -> NDArray[np.float64]:
        """Of each ray, from straight ahead."""
        return self.angle_min + self.angle_step * np.arange(len(self.ranges), dtype=np.float64)

    @property
    def hit(self) -> NDArray[np.bool_]:
        """Which rays measured something: those with a range that the lidar can give."""
        ranges = self.ranges
        return np.isfinite(ranges) & (ranges > 0) & (ranges >= self.range_min) & (ranges <= self.range_max)

    def points(self, taken_at: Pose = ORIGIN) -> NDArray[np.float64]:
        """An (x, y) row for each hit: in the body's frame, or in the frame of the pose that is given."""
        hit = self.hit
        ranges, angles = self.ranges[hit], taken_at.yaw + self.bearings[hit]
        return np.column_stack([taken_at.x + ranges * np.cos(angles), taken_at.y + ranges * np.sin(angles)])


class Detection(Struct, frozen=True):
    label: str
    position: Point  # in odom
    confidence: float
    doubt: float = 0.0  # m by which the position may well be out; zero if nobody says


class Sighting(Struct, frozen=True):
    """Everything detected in one camera frame, which may be nothing."""

    stamp: float
    detections: tuple[Detection, ...]


class Posture(enum.IntEnum):
    UNKNOWN = 0
    STANDING = 1
    SITTING = 2
    LYING = 3
    FALLEN = 4


UPRIGHT = (Posture.STANDING, Posture.UNKNOWN)  # a body that does not say is taken at its odometry's word


class BodyState(Struct, frozen=True):
    """What the body reports of itself, never what it was told."""

    posture: Posture = Posture.UNKNOWN  # the last one that it reached
    busy: bool = False  # in the middle of a trick or a change of posture
    battery: float | None = None  # 0 to 1
    stop_button: bool = False
    problems: tuple[str, ...] = ()
    settings: dict[str, float] = {}  # by the behaviour that sets each; msgspec copies it


class MapPose(Struct, frozen=True):
    """Where SLAM places the body in its map, and where odometry had it at that time."""

    stamp: float
    in_map: Pose
    in_odom: Pose
    map: str  # changes whenever the map's origin may have moved


class Senses(Struct, frozen=True):
    """The samples that have just arrived; None where there is no new one."""

    odometry: Odometry | None = None
    scan: Scan | None = None
    sighting: Sighting | None = None
    contact: bool = False  # only simulators can tell
    state: BodyState | None = None  # at first, and then at least whenever it changes
    map_pose: MapPose | None = None

    def then(self, newer: "Senses") -> "Senses":
        """The newest sample of each kind, for a reader that has not had these yet."""
        return Senses(
            newer.odometry or self.odometry,
            newer.scan or self.scan,
            newer.sighting or self.sighting,
            newer.contact or self.contact,
            newer.state or self.state,
            newer.map_pose or self.map_pose,
        )


class Lens(Struct, frozen=True):
    """OpenCV's pinhole model, in pixels."""

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()  # k1, k2, p1, p2, k3 and so on


class Mounting(Struct, frozen=True):
    """Where the camera is on the body. With no rotation it looks level and straight ahead."""

    forward: float
    left: float
    height: float  # above the floor
    roll: float = 0.0
    pitch: float = 0.0  # positive looks down
    yaw: float = 0.0


class Frame(Struct, frozen=True):
    """A picture, and all that is needed to place what it shows in odom."""

    stamp: float
    jpeg: bytes
    lens: Lens
    mounting: Mounting
    pose: Pose  # of the body, when the picture was taken
    scan: Scan | None = None  # the newest
    scan_pose: Pose | None = None  # of the body, when the scan was taken
