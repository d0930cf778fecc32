"""Keep-out zones and the mission radius as walls that only the robot can see."""

import math
from collections.abc import Sequence

import numpy as np

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Point

SPACING = 0.05  # m between the points that stand for a line
CIRCLE_SIDES = 360


class Boundary:
    def __init__(self, keep_out: Sequence[Sequence[Point]], centre: Point | None, radius: float) -> None:
        # Each outline is rows of x0, y0, x1, y1, and whether its inside is the forbidden side.
        self._outlines = [(_edges(np.array(corners, float)), True) for corners in keep_out if corners]
        if centre is not None and radius < 1e6:
            angles = np.linspace(0, math.tau, CIRCLE_SIDES, endpoint=False)
            circle = np.column_stack([centre.x + radius * np.cos(angles), centre.y + radius * np.sin(angles)])
            self._outlines.append((_edges(circle), False))

    def trespass(self, x: float, y: float) -> float:
        """How deep in forbidden ground a place is: zero if it is allowed."""
        return sum((_depth(edges, x, y, inside) for edges, inside in self._outlines), 0.0)

    def points(self, x: float, y: float, radius: float) -> Floats:
        """The walls near a place. One that is already crossed is left out, so that the robot can return."""
        walls = [edges for edges, inside in self._outlines if not _depth(edges, x, y, inside)]
        return _sample(np.concatenate(walls), x, y, radius) if walls else np.empty((0, 2))


def _edges(corners: Floats) -> Floats:
    return np.hstack([corners, np.roll(corners, -1, axis=0)])


UNBOUNDED = Boundary((), None, math.inf)


@kernel
def _depth(edges: Floats, x: float, y: float, forbidden_inside: bool) -> float:
    """How far a place is from an outline if it is on the forbidden side, and otherwise zero."""
    inside, nearest = False, math.inf
    for i in range(len(edges)):
        ax, ay = edges[i, 0] - x, edges[i, 1] - y
        dx, dy = edges[i, 2] - edges[i, 0], edges[i, 3] - edges[i, 1]
        if (edges[i, 1] > y) != (edges[i, 3] > y) and ax - ay * dx / dy > 0:
            inside = not inside
        along = min(max(-(ax * dx + ay * dy) / max(dx * dx + dy * dy, 1e-12), 0.0), 1.0)
        nearest = min(nearest, (ax + along * dx) ** 2 + (ay + along * dy) ** 2)
    return math.sqrt(nearest) if inside == forbidden_inside else 0.0


@kernel
def _sample(edges: Floats, x: float, y: float, radius: float) -> Floats:
    """Evenly spaced points along the parts of the edges that are within a circle."""
    points, count = np.empty((0, 2)), 0
    for filling in (False, True):  # once to count, once to fill
        if filling:
            points, count = np.empty((count, 2)), 0
        for i in range(len(edges)):
            ax, ay = edges[i, 0], edges[i, 1]
            length = max(math.sqrt((edges[i, 2] - ax) ** 2 + (edges[i, 3] - ay) ** 2), 1e-9)
            ux, uy = (edges[i, 2] - ax) / length, (edges[i, 3] - ay) / length
            along, aside = (x - ax) * ux + (y - ay) * uy, (y - ay) * ux - (x - ax) * uy
            if abs(aside) < radius:
                half = math.sqrt(radius * radius - aside * aside)
                first = math.ceil(max(along - half, 0.0) / SPACING)
                for k in range(first, math.floor(min(along + half, length) / SPACING) + 1):
                    if filling:
                        points[count, 0], points[count, 1] = ax + ux * k * SPACING, ay + uy * k * SPACING
                    count += 1
    return points
