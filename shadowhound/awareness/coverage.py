"""Which floor has been looked at, and where to look from next.

A coarse grid for one search. It only chooses viewpoints: the pilot finds the way to them, on a map
of its own, and keeps the robot clear of things.
"""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadowhound.geometry import Point, Pose
from shadowhound.pilot.orders import Fence
from shadowhound.senses import Scan

CELL_M = 0.15
HALF_CELLS = 200  # a search reaches 30 m each way from where it began
EMPTY_RAY_M = 3.0  # how far a ray that hit nothing is believed: the stock lidar's reach
MAX_RAY_M = 8.0
PASSING_CELLS = 1  # the room needed either side to walk through a cell...
TURNING_CELLS = 3  # ...and to turn round in it
VIEWPOINT_SPACING = 3  # cells
VIEWPOINTS_PER_BATCH = 48
HEADINGS = 48
RAY_STEP_M = 0.7 * CELL_M  # under a cell, so that no ray skips a wall
GONE_M = 0.2  # what was hit is gone once the rays all round it reach this much further
MIN_GAIN_M2 = 0.1  # a smaller patch is not worth a walk
UNKNOWN_DEPTH_M = 1.0  # nobody knows how deep unknown space goes, so a ray is credited with only this much
# For weighing a viewpoint's gain against the time that it takes to get there.
WALK_M_PER_S, TURN_RAD_PER_S, OVERHEAD_S = 0.45, 0.8, 4.0

_ANGLES = np.arange(HEADINGS) * math.tau / HEADINGS
Cell = tuple[int, int]
Cells = tuple[NDArray[np.intp], NDArray[np.intp]]


@dataclass(frozen=True)
class Sight:
    """What counts as looking: a camera's field of view and range, or the lidar's."""

    fov: float  # rad
    reach: float  # m
    near: float = 0.0  # m from the body's centre, within which the floor is under the picture


class Viewpoint(NamedTuple):
    worth: float  # m² newly seen for each second spent
    pose: Pose


class Coverage:
    def __init__(self, centre: Point, sight: Sight, fence: Fence) -> None:
        self._origin = np.array(centre) - HALF_CELLS * CELL_M
        self._sight, self._fence = sight, fence
        shape = (2 * HALF_CELLS, 2 * HALF_CELLS)
        self._free, self._solid, self._seen = (np.zeros(shape, bool) for _ in range(3))
        self._hits = np.zeros((*shape, 2), np.float32)  # where in each solid cell, from the origin
        self._given_up = np.zeros(shape, bool)  # as places to stand
        self._hopeless = np.zeros(shape, bool)  # still unknown after a view that should have shown them
        self._lidar_reach = EMPTY_RAY_M
        self._steps = np.arange(CELL_M, sight.reach, RAY_STEP_M)
        self._tried: dict[Cell, NDArray[np.bool_]] = {}  # the headings already faced from each viewpoint

    @property
    def seen_m2(self) -> float:
        return float(np.count_nonzero(self._seen & self._free)) * CELL_M**2

    def add(self, scan: Scan, pose: Pose) -> None:
        """Note what is floor and what is in the way."""
        headings, hit = pose.yaw + scan.bearings, scan.hit
        directions = np.stack([np.cos(headings), np.sin(headings)])
        returns = np.where(hit, scan.ranges, np.inf)
        # A few empty rays were dropped; they did not pass through the wall that their neighbours hit.
        beside = np.min([np.roll(returns, shift) for shift in (-2, -1, 1, 2)], axis=0)
        clear = np.where(hit, returns, np.minimum(beside, EMPTY_RAY_M))
        self._lidar_reach = max(self._lidar_reach, float(clear.max(initial=0)))

        steps = np.arange(0, MAX_RAY_M, CELL_M)
        ray, step = np.nonzero(steps < clear[:, None] - CELL_M / 2)
        self._free[self._cells(pose, directions[:, ray] * steps[step])] = True

        # A ray can cross a cell that a surface also crosses, so only passing the very spot clears it.
        here, solid = pose.position - self._origin, np.nonzero(self._solid)
        x, y = (self._hits[solid] - here).T
        toward = np.rint((np.arctan2(y, x) - pose.yaw - scan.angle_min) % math.tau / scan.angle_step)
        around = np.append(clear, 0)[(toward.astype(np.intp)[:, None] + np.arange(-2, 3)).clip(0, len(clear))]
        self._solid[solid] = around.min(axis=1) < np.hypot(x, y) + GONE_M
        offsets = directions[:, hit] * returns[hit]
        struck = self._cells(pose, offsets)
        self._solid[struck], self._hits[struck] = True, offsets.T + here

    def look(self, pose: Pose) -> None:
        """Note that the view from here has been examined."""
        cells = self._wedge(pose)
        blocked = np.logical_or.accumulate(self._solid[cells] | ~self._free[cells], axis=1)
        shown = ~blocked & (self._steps >= self._sight.near)
        self._seen[cells[0][shown], cells[1][shown]] = True
        row, column = self._cell(pose)
        self._seen[row - 1 : row + 2, column - 1 : column + 2] = True  # where the robot is, nothing else is

    def promises(self, viewpoint: Pose) -> bool:
        """Whether enough is still unseen from there. Much is seen on the way."""
        gains = self._gains(np.array([self._cell(viewpoint)]))[0]
        return bool(gains[round(viewpoint.yaw / math.tau * HEADINGS) % HEADINGS] >= MIN_GAIN_M2 / 2)

    def write_off(self, pose: Pose) -> None:
        """Expect nothing of what is unknown even from here, where it should be in plain view."""
        cells = self._wedge(pose)
        hidden = ~np.logical_or.accumulate(self._solid[cells], axis=1) & ~self._free[cells]
        hidden &= self._steps < self._lidar_reach - CELL_M
        self._hopeless[cells[0][hidden], cells[1][hidden]] = True

    def give_up_on(self, viewpoint: Pose) -> None:
        """Offer nothing more near a viewpoint that the pilot could not reach."""
        row, column = self._cell(viewpoint)
        near = VIEWPOINT_SPACING
        self._given_up[max(row - near, 0) : row + near + 1, max(column - near, 0) : column + near + 1] = True

    def mark_tried(self, viewpoint: Pose) -> None:
        """Never offer this view again, so that a search always ends."""
        tried = self._tried.setdefault(self._cell(viewpoint), np.zeros(HEADINGS, bool))
        tried |= np.cos(_ANGLES - viewpoint.yaw) >= math.cos(self._sight.fov / 4)

    def viewpoints(self, pose: Pose) -> Iterator[Viewpoint | None]:
        """The best view in each batch of reachable spots, nearest first; None where a batch has none.

        A batch takes a few milliseconds, so the caller can let other work run in between.
        """
        batch: list[tuple[Cell, float]] = []
        for spot in self._reachable(pose):
            batch.append(spot)
            if len(batch) == VIEWPOINTS_PER_BATCH:
                yield self._best_view(batch, pose)
                batch = []
        if batch:
            yield self._best_view(batch, pose)

    def _reachable(self, pose: Pose) -> Iterator[tuple[Cell, float]]:
        """Spots with room to turn, and the walk to each in metres, by breadth-first search."""
        allowed = self._free & ~self._outside_fence()
        allowed[[0, -1], :] = allowed[:, [0, -1]] = False
        unvisited = allowed & ~_grown(self._solid, PASSING_CELLS)
        roomy = unvisited & ~_grown(self._solid | (self._free & ~allowed), TURNING_CELLS) & ~self._given_up
        start = self._cell(pose)
        if roomy[start]:
            yield start, 0.0
        # The robot may stand nearer to something than a route would go.
        around = np.s_[max(start[0] - 2, 0) : start[0] + 3, max(start[1] - 2, 0) : start[1] + 3]
        unvisited[around] = (allowed & ~self._solid)[around]
        unvisited[start] = False
        queue = deque([(start, 0.0)])
        while queue:
            (row, column), walk = queue.popleft()
            for cell in ((row + 1, column), (row - 1, column), (row, column + 1), (row, column - 1)):
                if unvisited[cell]:
                    unvisited[cell] = False
                    queue.append((cell, walk + CELL_M))
                    if cell[0] % VIEWPOINT_SPACING == 0 == cell[1] % VIEWPOINT_SPACING and roomy[cell]:
                        yield cell, walk + CELL_M

    def _best_view(self, spots: list[tuple[Cell, float]], pose: Pose) -> Viewpoint | None:
        cells, walks = np.array([cell for cell, _ in spots]), np.array([walk for _, walk in spots])
        gains = self._gains(cells)
        for index, (cell, _) in enumerate(spots):
            if cell in self._tried:
                gains[index, self._tried[cell]] = 0
        if gains.max() < MIN_GAIN_M2:
            return None
        positions = self._origin + (cells + 0.5) * CELL_M
        offsets = positions - pose.position
        arriving = np.where(walks > 0, np.arctan2(offsets[:, 1], offsets[:, 0]), pose.yaw)
        turns = np.arccos(np.cos(arriving - pose.yaw))[:, None] + np.arccos(
            np.cos(_ANGLES - arriving[:, None])
        )
        seconds = OVERHEAD_S + walks[:, None] / WALK_M_PER_S + turns / TURN_RAD_PER_S
        worths = np.where(gains >= MIN_GAIN_M2, gains / seconds, 0)
        spot, heading = divmod(int(np.argmax(worths)), HEADINGS)
        x, y = positions[spot].tolist()
        return Viewpoint(float(worths.max()), Pose(x, y, math.remainder(_ANGLES[heading], math.tau)))

    def _gains(self, cells: NDArray[np.intp]) -> NDArray[np.float64]:
        """The unseen area, in square metres, in view from each cell at each heading."""
        steps = self._steps
        rows, columns = (
            (
                cells[:, axis, None, None] + np.rint(np.outer(along(_ANGLES), steps / CELL_M)).astype(np.intp)
            ).clip(0, 2 * HALF_CELLS - 1)
            for axis, along in enumerate((np.cos, np.sin))
        )
        unknown = ~self._free[rows, columns]
        unknowable = self._hopeless[rows, columns] | (steps > self._lidar_reach - CELL_M)
        ended = self._solid[rows, columns] | (unknown & unknowable)
        ended |= np.cumsum(unknown, axis=2) * RAY_STEP_M > UNKNOWN_DEPTH_M
        fresh = ~np.logical_or.accumulate(ended, axis=2) & ~self._seen[rows, columns]
        patch_m2 = np.where(steps < self._sight.near, 0, steps * (math.tau / HEADINGS) * RAY_STEP_M)
        by_ray = fresh @ patch_m2
        in_view = np.cos(_ANGLES[:, None] - _ANGLES) >= math.cos(self._sight.fov / 2) - 1e-9
        gains: NDArray[np.float64] = by_ray @ in_view
        return gains

    def _outside_fence(self) -> NDArray[np.bool_]:
        outside = np.zeros_like(self._free)
        cells = np.nonzero(self._free)
        x, y = (self._origin[axis] + (cells[axis] + 0.5) * CELL_M for axis in (0, 1))
        barred = np.zeros(len(x), bool)
        if self._fence.centre:
            barred |= np.hypot(x - self._fence.centre.x, y - self._fence.centre.y) > self._fence.radius
        for corners in self._fence.keep_out:
            crossings = np.zeros(len(x), bool)
            for (ax, ay), (bx, by) in zip(corners, (*corners[1:], corners[0]), strict=True):
                if ay != by:
                    crossings ^= ((ay > y) != (by > y)) & (x < ax + (y - ay) * (bx - ax) / (by - ay))
            barred |= crossings
        outside[cells] = barred
        return outside

    def _wedge(self, pose: Pose) -> Cells:
        """The cells in the field of view, a row for each ray."""
        count = math.ceil(self._sight.fov * self._sight.reach / RAY_STEP_M) + 1
        angles = pose.yaw + np.linspace(-0.5, 0.5, count) * self._sight.fov
        offsets = np.stack([np.outer(along(angles), self._steps).ravel() for along in (np.cos, np.sin)])
        rows, columns = self._cells(pose, offsets)
        return rows.reshape(count, -1), columns.reshape(count, -1)

    def _cells(self, pose: Pose, offsets: NDArray[np.float64]) -> Cells:
        """Points beyond the grid land on its rim, which is never walked on."""
        scaled = (offsets + (np.array(pose.position) - self._origin)[:, None]) / CELL_M
        rows, columns = scaled.clip(0, 2 * HALF_CELLS - 1).astype(np.intp)
        return rows, columns

    def _cell(self, pose: Pose) -> Cell:
        row, column = ((np.array(pose.position) - self._origin) / CELL_M).clip(1, 2 * HALF_CELLS - 2)
        return int(row), int(column)


def _grown(mask: NDArray[np.bool_], cells: int) -> NDArray[np.bool_]:
    """By an octagon, which is near enough to a disc."""
    grown = mask.copy()
    for count in range(cells):
        before = grown.copy()
        for view, unchanged in ((grown, before), (grown.T, before.T)):
            source = unchanged if count % 2 == 0 else view.copy()
            view[1:] |= source[:-1]
            view[:-1] |= source[1:]
    return grown
