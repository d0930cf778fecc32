"""A square grid of the distance to the nearest obstacle point."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadowhound.compiled import Floats, kernel

STAMP = 16  # a point marks a square of this many cells...
HORIZON = STAMP // 2 - 0.5  # ...so distances are known up to this many, and greater ones read as that


class Clearance(NamedTuple):
    squared: NDArray[np.float32]  # by row (y) and column (x)
    cell: float
    x: float  # of the first cell's centre
    y: float

    @classmethod
    def blank(cls, side: int, cell: float) -> "Clearance":
        return cls(np.zeros((side, side), np.float32), cell, 0.0, 0.0)

    def recentred(self, x: float, y: float) -> "Clearance":
        """The same memory, emptied and laid round a place. Its cells always line up with odom's."""
        cell, half = self.cell, len(self.squared) // 2
        self.squared.fill((cell * HORIZON) ** 2)
        return Clearance(self.squared, cell, (round(x / cell) - half) * cell, (round(y / cell) - half) * cell)


@kernel
def mark(grid: Clearance, points: Floats) -> None:
    side, across = len(grid.squared), np.empty(STAMP, np.float32)
    # Floats that are not negative sort as their bits do. Taking the least of floats compiles to masked
    # stores, which are several times slower on AMD processors.
    cells = grid.squared.reshape(side * side).view(np.int32)
    for i in range(len(points)):
        x, y = points[i, 0] - grid.x, points[i, 1] - grid.y
        column, row = math.floor(x / grid.cell) - STAMP // 2 + 1, math.floor(y / grid.cell) - STAMP // 2 + 1
        if -STAMP < column < side and -STAMP < row < side:
            column, row = min(max(column, 0), side - STAMP), min(max(row, 0), side - STAMP)
            for k in range(STAMP):
                across[k] = ((column + k) * grid.cell - x) ** 2
            for r in range(row, row + STAMP):
                up = np.float32((r * grid.cell - y) ** 2)
                # The loop vectorises only with unsigned indices, and a length that is not known to be short.
                start = np.uint64(r * side + column)
                for k in range(min(side, STAMP)):
                    at, bits = start + np.uint64(k), np.float32(across[k] + up).view(np.int32)
                    cells[at] = min(cells[at], bits)


@kernel
def distance_at(grid: Clearance, x: float, y: float) -> float:
    last = len(grid.squared) - 1.001
    u, v = min(max((x - grid.x) / grid.cell, 0.0), last), min(max((y - grid.y) / grid.cell, 0.0), last)
    column, row = int(u), int(v)
    u, v = u - column, v - row
    low = grid.squared[row, column] * (1 - u) + grid.squared[row, column + 1] * u
    high = grid.squared[row + 1, column] * (1 - u) + grid.squared[row + 1, column + 1] * u
    # A squared distance is a paraboloid, so the error of interpolating it is known.
    excess = (u * (1 - u) + v * (1 - v)) * grid.cell**2
    return math.sqrt(max(low * (1 - v) + high * v - excess, 0.0))
