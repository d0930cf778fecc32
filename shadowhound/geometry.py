"""Planar poses and velocities. SI units; x is forward, y is left, yaw is counter-clockwise."""

import math
from typing import NamedTuple


class Point(NamedTuple):
    x: float
    y: float


class Pose(NamedTuple):
    x: float
    y: float
    yaw: float

    @property
    def position(self) -> Point:
        return Point(self.x, self.y)

    def offset(self, forward: float, left: float) -> Point:
        """Where a point given in this pose's own frame lies in the outer frame."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return Point(self.x + forward * cos - left * sin, self.y + forward * sin + left * cos)

    def relative(self, point: Point) -> Point:
        """How far forward and left of this pose a point lies."""
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        dx, dy = point.x - self.x, point.y - self.y
        return Point(dx * cos + dy * sin, dy * cos - dx * sin)

    def bearing(self, point: Point) -> float:
        """The turn that would face a point."""
        return wrap(math.atan2(point.y - self.y, point.x - self.x) - self.yaw)

    def towards(self, other: "Pose", share: float) -> "Pose":
        """A share of the way to another pose, turning the shorter way round."""
        x, y, yaw = self
        return Pose(x + share * (other.x - x), y + share * (other.y - y), yaw + share * wrap(other.yaw - yaw))


class Velocity(NamedTuple):
    """In the body's frame."""

    vx: float
    vy: float
    wz: float


ORIGIN = Pose(0.0, 0.0, 0.0)
STILL = Velocity(0.0, 0.0, 0.0)


def wrap(angle: float) -> float:
    """The same direction, between -pi and pi."""
    return math.remainder(angle, math.tau)
