"""Trials in a place that the user brings: a file of worlds, a ROS map or a scene."""

import math
import random

from msgspec.structs import replace

from shadowhound.errors import UserError
from shadowhound.geometry import Point
from shadowhound.pilot.orders import GoTo
from shadowhound.simulation.conditions import Conditions
from shadowhound.simulation.scene import MAX_METRES, Scene
from shadowhound.simulation.scenes import load_scene, load_worlds
from shadowhound.simulation.solids import flood, solids_of
from shadowhound_cli.bench.nav_trials import Trial, to_goal

CELL = 0.1  # m, of the grid on which reachable goals are looked for
PASSAGE, ELBOW_ROOM = 0.28, 0.5  # m free round the body's centre: on the way, and at a goal
FARTHEST_M = 12.0
SECONDS_PER_METRE = 30  # of the straight line, since the way through a house can be far longer


def trials_in(
    place: str, seeds: range, conditions: Conditions, goal: tuple[float, float] | None
) -> list[list[Trial]]:
    """One group for each world, or one for the map."""
    if place.lower().endswith(".json"):
        if goal:
            raise UserError("--goal is for maps and scenes: each world has its own")
        worlds = enumerate(load_worlds(place), seeds.start)
        return [[_timed(Trial(world, to_goal(world), conditions, seed=seed))] for seed, world in worlds]
    if goal and not all(abs(value) <= MAX_METRES for value in goal):
        raise UserError(f"--goal must be within {MAX_METRES} m of the origin")
    scene = load_scene(place)
    given = goal or scene.goal
    goals = [Point(*given)] if given else _reachable_goals(scene)
    return [
        [
            _timed(Trial(scene, GoTo(random.Random(seed).choice(goals)), conditions, seed=seed))
            for seed in seeds
        ]
    ]


def _timed(trial: Trial) -> Trial:
    assert isinstance(trial.order, GoTo)
    distance = math.dist(trial.scene.start[:2], trial.order.goal)
    return replace(trial, seconds=trial.seconds + SECONDS_PER_METRE * distance)


def _reachable_goals(scene: Scene) -> list[Point]:
    """The farther half of the roomy places that a flood from the start gets to."""
    start = scene.start_pose.position

    def passable(place: Point, gap: float) -> bool:
        away = math.dist(place, start)
        return away <= FARTHEST_M and gap >= (PASSAGE if away > PASSAGE else CELL)  # it may start by a wall

    places = flood(solids_of(scene.shapes()), start, CELL, passable)
    goals = [place for place, gap in places if gap >= ELBOW_ROOM and math.dist(place, start) > ELBOW_ROOM]
    if not goals:
        raise UserError(f"{scene.name}: there is nowhere to walk to from the start: name a place with --goal")
    return goals[len(goals) // 2 :]
