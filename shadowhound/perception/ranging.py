"""From a box in a picture to a position in odom, with the pose at the time of the frame.

The floor gives every standing thing a range, but a poor one: a degree of pitch is most of a metre at
four. The lidar is exact, but may have passed over a low thing and hit the wall behind it. So the floor
says where to look, and the lidar is believed if something stands out there.
"""

import math
from typing import NamedTuple

import numpy as np

from shadowhound.geometry import Point, Pose
from shadowhound.perception import optics
from shadowhound.perception.box import Box
from shadowhound.perception.optics import Floats
from shadowhound.senses import Frame

PITCH_DOUBT = math.radians(1)  # a trotting body nods, and odometry does not say by how much
LIDAR_DOUBT_M = 0.08
FARTHEST_M = 10.0
THICKEST_M = 0.4  # a thing is taken to be as deep as it is wide, up to this
STANDS_OUT_M = 0.2  # how far the two sides of a thing, added up, lie behind it
CUT_OFF = 0.99  # a box that ends between here and the picture's bottom edge goes on below it


class Placed(NamedTuple):
    position: Point  # of the thing's middle
    doubt: float  # m, about one standard deviation
    width: float  # m


def camera_pose(frame: Frame) -> Pose:
    """Over the floor beneath the lens, and facing as the body does."""
    return Pose(*frame.pose.offset(frame.mounting.forward, frame.mounting.left), frame.pose.yaw)


def place(frame: Frame, box: Box, *, is_ball: bool = False) -> Placed | None:
    """None if neither the floor nor the lidar gives a range."""
    left, top, right, bottom = box.scaled(frame.lens.width, frame.lens.height)
    across, down = (left + right) / 2, (top + bottom) / 2
    sides = optics.rays(frame.lens, [(left, down), (right, down), (across, bottom)])
    x, y, z = optics.rotation(frame.mounting) @ sides.T
    bearings = np.unwrap(np.arctan2(y[:2], x[:2]))
    bearing, half_angle = float(bearings.mean()), float(abs(bearings[0] - bearings[1]) / 2)
    dip = -math.asin(z[2])

    def floor_at(angle: float) -> float:
        return frame.mounting.height / math.tan(angle) if angle > 0 else math.inf

    def depth(distance: float) -> float:
        return min(distance * math.tan(half_angle), THICKEST_M / 2)

    # A ball's lowest point in the picture is nearly under its middle; any other thing's is at its front.
    floor = floor_at(dip) + depth(floor_at(dip)) * (math.tan(dip / 2) if is_ball else 1)
    on_floor = floor < FARTHEST_M
    nearest = (
        floor_at(dip + 2 * PITCH_DOUBT) - THICKEST_M if on_floor and not CUT_OFF < box.bottom <= 1 else 0.0
    )
    farthest = min(floor_at(dip - 2 * PITCH_DOUBT) + THICKEST_M / 2, FARTHEST_M)
    hit, stands_out = _lidar_hit(frame, bearing, half_angle, nearest, farthest)

    if stands_out or not on_floor:
        distance, doubt = hit + depth(hit), LIDAR_DOUBT_M if stands_out else THICKEST_M
    else:
        distance = min(floor, hit + depth(hit))
        doubt = LIDAR_DOUBT_M + distance**2 / frame.mounting.height * PITCH_DOUBT
    if not distance < FARTHEST_M:
        return None
    position = camera_pose(frame).offset(distance * math.cos(bearing), distance * math.sin(bearing))
    return Placed(position, doubt, 2 * distance * math.sin(half_angle))


def _scan_from_camera(frame: Frame, bearing: float) -> tuple[Floats, Floats]:
    """The angle from `bearing` and the distance of each lidar return, seen from the camera."""
    scan, pose, camera = frame.scan, frame.scan_pose, camera_pose(frame)
    if scan is None or pose is None:
        return np.empty(0), np.empty(0)
    sightline = Pose(camera.x, camera.y, camera.yaw + bearing)
    ahead, left = scan.points(Pose(*sightline.relative(pose.position), pose.yaw - sightline.yaw)).T
    return np.arctan2(left, ahead), np.hypot(ahead, left)


def _lidar_hit(
    frame: Frame, bearing: float, half_angle: float, nearest: float, farthest: float
) -> tuple[float, bool]:
    """The main surface between two ranges, and whether it is apart from what is on either side."""
    angles, distances = _scan_from_camera(frame, bearing)
    between = (distances >= nearest) & (distances <= farthest)
    hits = np.sort(distances[between & (np.abs(angles) <= half_angle)])
    if not len(hits):
        return math.inf, False
    # Something else may overlap it, in front or behind. Its own surface takes most of the rays.
    rays_on_surface = np.searchsorted(hits, hits + THICKEST_M / 2) - np.arange(len(hits))
    hit = float(hits[rays_on_surface.argmax()])
    behind = 0.0
    for side in (angles, -angles):
        beside = distances[(side > 1.3 * half_angle) & (side < 1.3 * half_angle + math.radians(2.5))]
        behind += min(max(float(np.median(beside)) - hit, -0.5), 1.0) if len(beside) else 1.0
    return hit, behind > STANDS_OUT_M
