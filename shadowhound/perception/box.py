"""A rectangle in a picture."""

from typing import NamedTuple


class Box(NamedTuple):
    """In shares of the picture's width and height, so that it holds at any resolution."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def area(self) -> float:
        return max(self.right - self.left, 0.0) * max(self.bottom - self.top, 0.0)

    def scaled(self, width: float, height: float) -> tuple[float, float, float, float]:
        return self.left * width, self.top * height, self.right * width, self.bottom * height

    def grown(self, factor: float) -> "Box":
        across = (self.right - self.left) * (factor - 1) / 2
        down = (self.bottom - self.top) * (factor - 1) / 2
        return Box(self.left - across, self.top - down, self.right + across, self.bottom + down)

    def within(self, other: "Box") -> "Box":
        return Box(*map(max, self[:2], other[:2]), *map(min, self[2:], other[2:]))

    def overlap(self, other: "Box") -> float:
        """Intersection over union."""
        shared = self.within(other).area
        return shared and shared / (self.area + other.area - shared)


WHOLE = Box(0.0, 0.0, 1.0, 1.0)
