"""Paired comparisons, with 95% intervals, and the rule for shipping."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy import stats

from shadowhound_nightly.results import Kind, Verdict

LEAST_CASES = 6  # with fewer, even a candidate that wins every one could be lucky


class Gain(NamedTuple):
    mean: float
    low: float
    high: float


def saving(before: Sequence[float], after: Sequence[float]) -> Gain:
    """Of a cost, by Student's t on the differences."""
    saved = [old - new for old, new in zip(before, after, strict=True)]
    mean = statistics.fmean(saved)
    doubt = float(stats.t.ppf(0.975, len(saved) - 1) * stats.sem(saved))
    return Gain(mean, mean - doubt, mean + doubt)


def more_right(before: Sequence[bool], after: Sequence[bool]) -> Gain:
    """Of the share that is right. It excludes zero just when McNemar's exact test says so."""
    changed = [new for old, new in zip(before, after, strict=True) if old != new]
    if not changed:
        return Gain(0.0, 0.0, 0.0)
    low, high = stats.binomtest(sum(changed), len(changed)).proportion_ci()
    gains = ((2 * won - 1) * len(changed) / len(before) for won in (statistics.fmean(changed), low, high))
    return Gain(*map(float, gains))


def verdict(
    kind: Kind,
    measure: str,
    paired: Sequence[tuple[float, float]],
    gain: Gain,
    harms: Sequence[str],
    checks: Sequence[str],
) -> Verdict:
    """`paired` has each case before and after: seconds for navigation, and otherwise whether it was right."""
    before, after = (statistics.fmean(side) for side in zip(*paired, strict=True))
    if kind == "navigation":
        change, unit, scale = f"from {before:.3g} s to {after:.3g} s", "s", 1
    else:
        change, unit, scale = f"from {before:.0%} to {after:.0%}", "points", 100
    mean, low, high = (f"{round(scale * value, 2):.3g}" for value in gain)
    figures = (
        f"{measure} went {change} over {len(paired)} held-out cases, "
        f"a gain of {mean} {unit} (95% interval {low} to {high})"
    )
    if harms:
        why = f"rejected for {'; '.join(harms)}."
    else:
        why = f"{figures}." if gain.low > 0 else f"rejected, since no gain is shown: {figures}."
    return Verdict(
        kind=kind,
        passed=gain.low > 0 and not harms,
        why=why,
        measure=measure,
        before=before,
        after=after,
        gain=gain.mean,
        low=gain.low,
        high=gain.high,
        cases=len(paired),
        checks=list(checks),
        paired=[(round(float(old), 2), round(float(new), 2)) for old, new in paired],
    )
