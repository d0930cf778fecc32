"""Learns the body's gain, lag, delay and deadband while it walks.

A bank of candidate gaits hears the same commands as the body. Each is weighted by how well it has
predicted odometry, with its best-fitting gain. The weighted mean steers; the guard takes the bad end.
"""

import math
from typing import NamedTuple

import numpy as np

from shadowhound.compiled import Floats, kernel
from shadowhound.geometry import Velocity
from shadowhound.navigation.gait import CommandHistory, Gait, in_force, lagged, next_span
from shadowhound.navigation.parameters import BodyModel

DELAYS = np.array([0.02, 0.06, 0.10, 0.15, 0.22, 0.32, 0.45, 0.6, 0.8, 1.1])  # s
LAG_FACTORS = np.array([0.3, 0.5, 0.75, 1.0, 1.25, 1.6, 2.0, 2.6])  # of the lag in the body model
DEADBANDS = np.array([0.0, 0.1, 0.2])  # m/s or rad/s
LINEAR, TURN = 0, 1  # the two halves of a gait, which are learnt apart
HIGHEST_GAINS = (1.4, 2.5)  # assumed until the body has moved; 2.45 has been measured in yaw
SETTLING_S = 1.6  # of motion, before which a high gain with a long lag looks like a low one with a short
MEMORY = 6.0  # metres or radians of motion over which old evidence fades
MOVING = 0.02  # m/s or rad/s
PRIOR_WEIGHT = 2e-4  # of the expected gain, in the unit of the sums below
CONVINCING = 4e-3  # likewise: the motion that halves the doubt about the gain

# A candidate's first two numbers are its velocity: vx and vy, or wz. The rest are least-squares sums of
# products of its predicted (P) and the measured (M) motion.
PP, PM, MM = 2, 3, 4


class Estimate(NamedTuple):
    """Of one half of the gait: the weighted means, and values that are unlikely to be exceeded."""

    gain: float
    lag: float
    deadband: float
    delay: float
    high_gain: float
    high_lag: float
    high_delay: float


class GaitLearner:
    def __init__(self, body: BodyModel) -> None:
        self._given = Gait.of(body)
        self._default = Gait.of(BodyModel())
        self._bank = np.zeros((2, len(DELAYS), len(LAG_FACTORS), len(DEADBANDS), MM + 1))
        self.forget()

    def forget(self) -> None:
        self._bank[..., PP:] = 0
        self._moved_for = [0.0, 0.0]  # s, by half
        self._conclude()

    def observe(self, history: CommandHistory, start: float, end: float, travel: Velocity) -> None:
        """Take in how far the body went between two times, in its own frame."""
        for half, distance in ((LINEAR, math.hypot(travel.vx, travel.vy)), (TURN, abs(travel.wz))):
            if distance > MOVING * (end - start):
                self._moved_for[half] += end - start
        if _update(self._bank, self.likely, self._given, history.rows, history.newest, start, end, travel):
            self._conclude()

    def _conclude(self) -> None:
        given, default = self._given, self._default
        walk = _posterior(
            self._bank[LINEAR], given.linear_gain, given.linear_lag, given.delay, HIGHEST_GAINS[LINEAR]
        )
        turn = _posterior(self._bank[TURN], given.turn_gain, given.turn_lag, given.delay, HIGHEST_GAINS[TURN])
        # Both halves estimate one delay. Trust the one that is surer of it.
        surer = min(walk, turn, key=lambda half: half.high_delay - half.delay)
        self.likely = Gait(
            linear_gain=walk.gain,
            turn_gain=turn.gain,
            linear_lag=walk.lag,
            turn_lag=turn.lag,
            delay=surer.delay,
            linear_accel=given.linear_accel,
            turn_accel=given.turn_accel,
            linear_deadband=walk.deadband,
            turn_deadband=turn.deadband,
        )
        self.cautious = Gait(
            linear_gain=max(walk.high_gain, given.linear_gain, self._unproven_gain(LINEAR)),
            turn_gain=max(turn.high_gain, given.turn_gain, self._unproven_gain(TURN)),
            linear_lag=max(walk.high_lag, given.linear_lag, default.linear_lag),
            turn_lag=max(turn.high_lag, given.turn_lag, default.turn_lag),
            delay=max(surer.high_delay, given.delay, default.delay),
            linear_accel=min(given.linear_accel, default.linear_accel),
            turn_accel=min(given.turn_accel, default.turn_accel),
            # No deadband, since a small command may move the body after all.
        )
        # Turning more than the body does is not the safe side: it can bend a path away from an obstacle.
        self.long_stopping = self.cautious._replace(turn_gain=turn.gain, turn_lag=turn.lag)

    def _unproven_gain(self, half: int) -> float:
        """The highest gain known at first, fading to 1 over the second half of the settling time."""
        doubt = min(max(2 - 2 * self._moved_for[half] / SETTLING_S, 0.0), 1.0)
        return 1 + (HIGHEST_GAINS[half] - 1) * doubt


@kernel
def _update(
    bank: Floats,
    likely: Gait,
    given: Gait,
    rows: Floats,
    newest: int,
    start: float,
    end: float,
    travel: Velocity,
) -> bool:
    """Advance every candidate, and score it if the body moved. Returns whether it did."""
    moved = False
    for half in (LINEAR, TURN):
        linear = half == LINEAR
        seen_a, seen_b = (travel.vx, travel.vy) if linear else (travel.wz, 0.0)
        base_lag = given.linear_lag if linear else given.turn_lag
        accel = given.linear_accel / likely.linear_gain if linear else given.turn_accel / likely.turn_gain
        seen = math.sqrt(seen_a**2 + seen_b**2)
        informative = seen > MOVING * (end - start)  # a body that ignores commands teaches nothing
        moved |= informative
        keep = math.exp(-seen / MEMORY)
        for d in range(len(DELAYS)):
            gone = np.zeros((len(LAG_FACTORS), len(DEADBANDS), 2))
            time, last = start - DELAYS[d], end - DELAYS[d]
            row = in_force(rows, newest, time)
            while time < last:
                row, until = next_span(rows, newest, row, time, last)
                a, b = (rows[row, 1], rows[row, 2]) if linear else (rows[row, 3], 0.0)
                for z in range(len(DEADBANDS)):
                    obeys = 1.0 if a * a + b * b >= DEADBANDS[z] ** 2 else 0.0
                    for k in range(len(LAG_FACTORS)):
                        for axis in range(2 if linear else 1):
                            before = bank[half, d, k, z, axis]
                            target = obeys * (b if axis else a)
                            after = lagged(before, target, base_lag * LAG_FACTORS[k], accel, until - time)
                            bank[half, d, k, z, axis] = after
                            gone[k, z, axis] += (before + after) / 2 * (until - time)
                time = until
            if informative:
                for k in range(len(LAG_FACTORS)):
                    for z in range(len(DEADBANDS)):
                        sums, a, b = bank[half, d, k, z], gone[k, z, 0], gone[k, z, 1]
                        sums[PP] = sums[PP] * keep + a * a + b * b
                        sums[PM] = sums[PM] * keep + a * seen_a + b * seen_b
                        sums[MM] = sums[MM] * keep + seen * seen
    return moved


@kernel
def _posterior(
    bank: Floats, expected_gain: float, expected_lag: float, expected_delay: float, highest_gain: float
) -> Estimate:
    """Weigh each candidate by its prior and its misfit. A high value is a standard deviation up."""
    total = gain = gain2 = lag = lag2 = delay = delay2 = deadband = evidence = 0.0
    noise = 2e-5 + 2e-4 * bank[0, 0, 0, MM]  # misfits smaller than this tell candidates apart no further
    for d in range(len(DELAYS)):
        delay_prior = 1 / (1 + ((DELAYS[d] - expected_delay) / 0.06) ** 2) ** 2
        for k in range(len(LAG_FACTORS)):
            prior = delay_prior / (1 + (math.log(LAG_FACTORS[k]) / 0.35) ** 2) ** 2
            for z in range(len(DEADBANDS)):
                pp = bank[d, k, z, PP] + PRIOR_WEIGHT
                pm = bank[d, k, z, PM] + PRIOR_WEIGHT * expected_gain
                mm = bank[d, k, z, MM] + PRIOR_WEIGHT * expected_gain**2
                fit = min(max(pm / pp, 0.4), 4.0)
                misfit = max(mm - 2 * fit * pm + fit * fit * pp, 0.0)
                weight = prior / (1 + misfit / noise) ** 8
                total += weight
                gain += weight * fit
                gain2 += weight * fit * fit
                lag += weight * LAG_FACTORS[k]
                lag2 += weight * LAG_FACTORS[k] ** 2
                delay += weight * DELAYS[d]
                delay2 += weight * DELAYS[d] ** 2
                deadband += weight * DEADBANDS[z]
                evidence += weight * bank[d, k, z, PP]
    gain, lag, delay = gain / total, lag / total, delay / total
    doubt = 1 / (1 + (evidence / total / CONVINCING) ** 2)
    return Estimate(
        gain,
        lag * expected_lag,
        deadband / total,
        delay,
        gain + math.sqrt(max(gain2 / total - gain**2, 0.0)) + doubt * max(highest_gain - gain, 0.0),
        (lag + math.sqrt(max(lag2 / total - lag**2, 0.0))) * expected_lag,
        delay + math.sqrt(max(delay2 / total - delay**2, 0.0)),
    )
