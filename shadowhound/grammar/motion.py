"""Add up the parts of a walk or a turn, or say why they do not add up."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

from shadowhound.grammar.amounts import Amount
from shadowhound.plans import Step

Part = str | Amount  # a terminal's name, or an amount

_TURNING = {"TURN", "FACE", "SPIN", "MAKE"}
_STEPPING = {"WALK", "SIDESTEP"}
_VERBS = _TURNING | _STEPPING | {"MOVE"}
_AXES = {
    "FORWARD": ("forward_m", 1),
    "BACKWARD": ("forward_m", -1),
    "LEFT": ("left_m", 1),
    "RIGHT": ("left_m", -1),
}
_SENSES = {"LEFT": 1, "ANTICLOCKWISE": 1, "RIGHT": -1, "CLOCKWISE": -1}
_VELOCITIES = {"forward_m": "x", "left_m": "y"}


class Unclear(Exception):
    """What is wrong with a motion. The caller knows its words."""


@dataclass
class Motion:
    verbs: set[str] = field(default_factory=set)
    directions: set[str] = field(default_factory=set)
    amounts: list[Amount] = field(default_factory=list)
    others: set[str] = field(default_factory=set)

    def add(self, part: Part) -> None:
        if isinstance(part, Amount):
            whole = self.amounts[-1].plus(part) if self.amounts else None
            self.amounts = [*self.amounts[:-1], whole] if whole else [*self.amounts, part]
        elif part in _VERBS:
            self.verbs.add(part)
        elif part in _AXES or part in _SENSES:
            self.directions.add(part)
        else:
            self.others.add(part)

    def is_complete(self) -> bool:
        return bool(self.verbs - {"MAKE"}) and bool(self.amounts or "AROUND" in self.others)

    def may_go_either_way(self) -> bool:
        return all(amount.size % 180 == 0 for amount in self.amounts)


def motion_steps(parts: list[Part]) -> list[Step]:
    """One step, or several where speech ran on: "turn left ninety degrees go forward two feet"."""
    attempts: list[list[Part]] = [[]]
    for part, following in pairwise([*parts, ""]):
        if isinstance(part, Amount) and isinstance(following, Amount) and part.is_restarted_by(following):
            continue
        if part == "CORRECTION":
            attempts.append([])
        else:
            attempts[-1].append(part)

    motions = _run_on(attempts[0])
    for correction in attempts[1:]:
        first, *rest = _run_on(correction)
        motions[-1:] = [_corrected(motions[-1], first, correction), *rest]

    steps = [_step(motion) for motion in motions]
    if any(a.skill == b.skill for a, b in pairwise(steps)):
        raise Unclear('may be two moves or a correction: put "then" between two moves')
    return steps


def _run_on(parts: list[Part]) -> list[Motion]:
    motions = [Motion()]
    for part in parts:
        if part in _VERBS - {"SIDESTEP"} and motions[-1].is_complete():
            # A turn with no direction, and then "turn" again, was a false start.
            last = motions[-1]
            if last.verbs == {part} == {"TURN"} and not last.directions and not last.may_go_either_way():
                motions.pop()
            motions.append(Motion())
        motions[-1].add(part)
    return motions


def _corrected(old: Motion, new: Motion, said: list[Part]) -> Motion:
    """A correction swaps like for like ("left, no, right"), or starts again and leaves nothing out."""
    first = next((part for part in said if part != "HEDGE"), None)
    if first in _VERBS:
        if (new.directions or not old.directions) and (new.amounts or not old.amounts):
            return new
    elif not new.verbs and "AROUND" not in new.others:
        replaced = old.amounts if isinstance(first, Amount) else new.directions and old.directions
        if replaced and len(old.amounts) <= 1:
            directions, amounts = new.directions or old.directions, new.amounts or old.amounts
            return Motion(old.verbs, directions, amounts, old.others | new.others)
    raise Unclear("has a correction that I cannot follow: say the whole order again")


def _step(motion: Motion) -> Step:
    sizes = {amount.kind: amount.size for amount in motion.amounts}
    if len(sizes) < len(motion.amounts):
        raise Unclear("gives more than one amount")
    if motion.verbs == {"TURN"} and not motion.directions and set(sizes) == {"angle"} and sizes["angle"] < 0:
        return Step("nav.rotate", {"degrees": sizes["angle"]})  # the sign is the direction: left is positive
    if any(size < 0 for size in sizes.values()):
        raise Unclear("has a negative amount: give a direction instead")
    if "AIM" in motion.others and not (motion.directions and motion.amounts):
        raise Unclear("needs a direction and an amount, or else only the place to go to")
    if "AT_ONCE" in motion.others and not motion.directions and "AROUND" not in motion.others:
        raise Unclear('may or may not mean "to the right"')

    kinds = set(sizes)
    if kinds == {"length"}:
        axis, sign = _axis(motion)
        return Step("nav.walk", {axis: sign * sizes["length"]})
    if kinds == {"length/s", "time"}:
        axis, sign = _axis(motion)
        return Step("nav.move", {_VELOCITIES[axis]: sign * sizes["length/s"], "duration": sizes["time"]})
    if kinds == {"angle/s", "time"}:
        return Step(
            "nav.move", {"yaw": _sense(motion) * math.radians(sizes["angle/s"]), "duration": sizes["time"]}
        )
    if kinds - {"angle", "number"} or len(kinds) > 1:
        raise Unclear("needs one distance, one angle, or a speed and a time")

    degrees = _degrees(motion)
    either_way = degrees % 180 == 0 and not motion.directions and not motion.verbs & _STEPPING
    return Step("nav.rotate", {"degrees": degrees if either_way else _sense(motion) * degrees})


def _degrees(motion: Motion) -> float:
    turning = bool(motion.verbs & _TURNING)
    if motion.amounts:
        amount = motion.amounts[0]
        # "Turn left 90" is in degrees. "Turn left 2" may not be, and "go left 90" may be a distance.
        if amount.kind == "number" and (
            not turning or amount.size < math.tau or "FOR_OR_AT" in motion.others
        ):
            raise Unclear("needs a unit, such as metres or degrees")
        # "Go a full circle" and "move right at a 30 degree angle" describe paths.
        if motion.verbs and not turning and (amount.unit == "FULL_TURNS" or "FOR_OR_AT" in motion.others):
            raise Unclear("is neither a straight walk nor a turn on the spot")
        return amount.size
    if "AROUND" in motion.others and motion.verbs & {"TURN", "SPIN"}:
        return 360.0 if "SPIN" in motion.verbs else 180.0
    if motion.verbs == {"SPIN"} and not motion.directions:
        return 360.0
    if (
        turning
        and motion.verbs <= _TURNING - {"SPIN"}
        and motion.others <= {"IN_PLACE", "AT_ONCE", "I_WANT_TO"}
    ):
        return 90.0
    raise Unclear("does not say how far")


def _sense(motion: Motion) -> int:
    senses = {_SENSES.get(direction, 0) for direction in motion.directions}
    if motion.verbs & _STEPPING:
        raise Unclear("mixes a walk with a turn")
    if senses not in ({1}, {-1}):
        raise Unclear("does not say one way to turn, left or right")
    return senses.pop()


def _axis(motion: Motion) -> tuple[str, int]:
    if motion.verbs & _TURNING or motion.directions - set(_AXES) or "IN_PLACE" in motion.others:
        raise Unclear("mixes a walk with a turn")
    implied = set() if "AROUND" in motion.others else {"FORWARD"}
    directions = motion.directions or implied
    if len(directions) != 1 or ("SIDESTEP" in motion.verbs and not directions <= {"LEFT", "RIGHT"}):
        raise Unclear("does not say one way to go")
    return _AXES[next(iter(directions))]
