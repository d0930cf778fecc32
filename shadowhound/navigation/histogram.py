"""The VFH+ polar histogram, and the directions that it proposes."""

import math

import numpy as np
from numpy.typing import NDArray

from shadowhound.compiled import Floats, kernel

BINS = 144  # from -pi, in odom
BIN = math.tau / BINS
WINDOW = 2.0  # m, obstacles farther away do not count
THRESHOLD = 0.65  # density above which a direction is closed: an obstacle within 0.7 m...
REOPEN = 0.55  # ...and below which it opens again
FAN = np.array([-14, -6, 6, 14])  # bins beside the route's direction that are tried if open


@kernel
def fill(
    density: NDArray[np.float32], closed: NDArray[np.bool_], points: Floats, x: float, y: float, radius: float
) -> None:
    """Each point, enlarged by the robot's radius, raises the bins that it covers: to 1 if it is touching."""
    nearest = np.full(BINS, WINDOW)
    for i in range(len(points)):
        dx, dy = points[i, 0] - x, points[i, 1] - y
        if dx * dx + dy * dy < WINDOW**2:
            at = int((math.atan2(dy, dx) + math.pi) / BIN) % BINS
            nearest[at] = min(nearest[at], math.sqrt(dx * dx + dy * dy))
    density[:] = 0
    for at in range(BINS):
        if nearest[at] < WINDOW:
            spread = round(math.asin(min(radius / nearest[at], 1.0)) / BIN)
            for covered in range(at - spread, at + spread + 1):
                density[covered % BINS] = max(density[covered % BINS], 1 - nearest[at] / WINDOW)
    for at in range(BINS):
        closed[at] = density[at] > (REOPEN if closed[at] else THRESHOLD)


@kernel
def propose(closed: NDArray[np.bool_], wanted: float) -> Floats:
    """Turns away from the wanted direction that are worth trying: none, a fan, and the nearest valleys."""
    turns, count = np.zeros(len(FAN) + 3), 1
    home = math.floor((wanted + math.pi) / BIN)
    for offset in FAN:
        if not closed[(home + offset) % BINS]:
            turns[count] = offset * BIN
            count += 1
    for side in (-1, 1):
        for offset in range(1, BINS // 2):
            if closed[(home + side * (offset - 1)) % BINS] and not closed[(home + side * offset) % BINS]:
                turns[count] = side * (offset + 1) * BIN
                count += 1
                break
    return turns[:count]
