"""Finds out whether odometry runs behind the lidar, or ahead of it, whatever their stamps say.

The Go2's driver stamps samples when they arrive, so data that is seconds old can look fresh. Two scans
line up only if the poses given to them are the right ones, so each candidate skew is scored by that.
"""

import math
from collections import deque
from typing import NamedTuple

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Pose
from shadowhound.navigation.odometer import Odometer
from shadowhound.navigation.sweep import Sweep

SKEWS = (0.0, -0.8, -0.5, -0.3, -0.15, 0.15, 0.3, 0.45, 0.6, 0.8, 1.1, 1.5, 2.0, 2.5, 3.0)  # s
PAIR_S = 0.28  # between the scans of a pair
SAMPLES = 48  # returns compared in each
NEAREST_M, FEWEST = 0.9, 60  # nearer or fewer returns than these may all be one person
WORST_M = 0.15  # a larger misfit is another surface, or a person
GOOD_FIT_M = 0.03  # scans that line up this well as stamped need no other explanation
KEEP = 0.92  # of the evidence, from one pair to the next
CONVINCING_M = 0.06  # summed over pairs


class Pair(NamedTuple):
    earlier: Sweep
    later: Sweep
    returns: Floats  # of the later, in the body's frame
    misfits: list[float]  # for each skew, as far as odometry has come


class Skew:
    def __init__(self, odometer: Odometer) -> None:
        self._odometer = odometer
        self.forget()

    @property
    def seconds(self) -> float:
        """What to add to a scan's stamp to get that of the odometry taken with it."""
        return SKEWS[self._chosen]

    def forget(self) -> None:
        self._chosen = 0
        self._advantage = [0.0] * len(SKEWS)  # over no skew
        self._pairs: deque[Pair] = deque(maxlen=16)
        self._last: Sweep | None = None

    def take(self, sweep: Sweep, returns: Floats) -> None:
        """Pair a sweep with an earlier one, to be scored by `weigh`."""
        if self._last is None or sweep.stamp - self._last.stamp >= PAIR_S:
            far = returns[returns[:, 0] ** 2 + returns[:, 1] ** 2 > NEAREST_M**2]
            if self._last and len(far) > FEWEST:
                self._pairs.append(Pair(self._last, sweep, far, []))
            self._last = sweep

    def weigh(self) -> bool:
        """Score what odometry has caught up with. Returns whether the skew changed."""
        odometer, advantage = self._odometer, self._advantage
        while self._pairs and (
            len(self._pairs[0].misfits) == len(SKEWS)
            or self._pairs[0].earlier.stamp < odometer.unbroken_since
        ):
            self._pairs.popleft()
        for earlier, later, returns, misfits in self._pairs:
            while (at := len(misfits)) < len(SKEWS) and later.stamp + SKEWS[at] <= odometer.stamp:
                then, now = (odometer.pose_at(sweep.stamp + SKEWS[at]) for sweep in (earlier, later))
                misfits.append(_misfit(earlier, then, returns, now))
                if at == self._chosen == 0 and misfits[0] < GOOD_FIT_M:
                    # The stamps explain this pair, so the other skews need not be scored.
                    misfits.extend(misfits * (len(SKEWS) - 1))
                    advantage[:] = [KEEP * value for value in advantage]
                advantage[at] = KEEP * advantage[at] + misfits[0] - misfits[at]
        best = max(range(len(SKEWS)), key=advantage.__getitem__)
        if advantage[best] - advantage[self._chosen] < CONVINCING_M:
            return False
        self._chosen = best
        return True


@kernel
def _misfit(earlier: Sweep, then: Pose, returns: Floats, now: Pose) -> float:
    """The mean gap between returns seen from one pose and the surfaces that an earlier sweep saw."""
    cos, sin = math.cos(now.yaw), math.sin(now.yaw)
    total = 0.0
    for sample in range(SAMPLES):
        row = sample * len(returns) // SAMPLES
        forward, left = returns[row, 0], returns[row, 1]
        x, y = now.x - then.x + forward * cos - left * sin, now.y - then.y + forward * sin + left * cos
        ray = round((math.atan2(y, x) - then.yaw - earlier.angle_min) % math.tau / earlier.angle_step)
        gap = abs(earlier.ranges[ray] - math.sqrt(x * x + y * y)) if ray < len(earlier.ranges) else WORST_M
        total += gap if gap < WORST_M else WORST_M
    return total / SAMPLES
