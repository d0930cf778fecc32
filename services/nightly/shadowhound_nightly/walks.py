"""The walks that navigation is tuned and tested on, and what one costs."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from shadowhound.adapters.kinds import Navigation
from shadowhound.pilot.orders import Limits
from shadowhound.simulation.conditions import Conditions
from shadowhound.simulation.rooms import errands, furnished_room
from shadowhound.simulation.scene import Scene
from shadowhound.simulation.trials import LONGEST_S
from shadowhound.v1.regression_pb2 import Trial, TrialOutcome

# Where the seeds of generated rooms begin. Those below are left to demos and benchmarks.
TUNING_SEEDS, GATE_SEEDS = 1 << 40, 1 << 41
PATIENCE_S, PATIENCE_FACTOR = 20.0, 5.0  # a walk is given this long, and this many times a straight line's


@dataclass(frozen=True)
class Walk:
    scene: Scene  # with a goal
    stand_off: float = 0.0  # m from the goal at which it counts as arrived


def generated(first_seed: int, missions_known: int, count: int) -> list[Walk]:
    """New rooms whenever there are new missions, so that nights do not come to fit one set."""
    rooms = (furnished_room(first_seed + 1000 * missions_known + number) for number in range(count))
    return [Walk(room.model_copy(update={"goal": tuple(errands(room, 1)[0])})) for room in rooms]


@dataclass(frozen=True)
class Course:
    """Walks, by one body under one operator's limits. Every adapter gets the same scenes and seeds."""

    walks: list[Walk]
    conditions: Conditions
    limits: Limits
    physics: bool = False

    def trials(self, navigation: Navigation) -> list[Trial]:
        return [
            Trial(
                scene_json=walk.scene.model_dump_json(exclude_defaults=True),
                conditions_json=msgspec.json.encode(self.conditions).decode(),
                navigation_json=navigation.model_dump_json(),
                limits_json=msgspec.json.encode(self.limits).decode(),
                stand_off=walk.stand_off,
                seed=seed,
                seconds=self._allowed(walk),
                physics=self.physics,
            )
            for seed, walk in enumerate(self.walks)
        ]

    def seconds(self, outcomes: Iterable[TrialOutcome]) -> list[float]:
        """A walk that does not arrive costs all the time that it was allowed, however soon it gave up."""
        pairs = zip(self.walks, outcomes, strict=True)
        return [outcome.seconds if outcome.arrived else self._allowed(walk) for walk, outcome in pairs]

    def _allowed(self, walk: Walk) -> float:
        assert walk.scene.goal
        straight = math.dist(walk.scene.goal, walk.scene.start[:2]) / self.limits.forward
        return min(PATIENCE_S + PATIENCE_FACTOR * straight, LONGEST_S)
