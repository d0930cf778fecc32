"""One walk to a goal, by the real pilot in lock-step with an engine, and judged by the engine's truth."""

import math
from importlib.util import find_spec

import msgspec
from pydantic import ValidationError

from shadowhound.adapters.kinds import Navigation
from shadowhound.budgets import load_budgets
from shadowhound.errors import UserError, describe_invalid, missing_extra
from shadowhound.geometry import Point
from shadowhound.pilot.events import Finished
from shadowhound.pilot.orders import Begin, GoTo, Limits
from shadowhound.pilot.pilot import Pilot
from shadowhound.senses import Senses
from shadowhound.simulation.conditions import Conditions
from shadowhound.simulation.engine import RATE_HZ, Engine
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Scene
from shadowhound.v1.regression_pb2 import Trial, TrialOutcome

LONGEST_S = 600
COASTING_S = 2.0  # that a trial runs on after its order ends, since a robot can still slide into something
ARRIVAL_M = 0.25  # from the goal by the truth, which is not quite what odometry says


def run_trial(trial: Trial) -> TrialOutcome:
    """Raises UserError if the trial is malformed."""
    try:
        scene = Scene.model_validate_json(trial.scene_json)
        navigation = Navigation.model_validate_json(trial.navigation_json or "{}")
        conditions = msgspec.json.decode(trial.conditions_json or "{}", type=Conditions)
        limits = msgspec.json.decode(trial.limits_json or "{}", type=Limits)
    except ValidationError as error:
        raise UserError(f"a trial is invalid: {describe_invalid(error)[:300]}") from None
    except msgspec.DecodeError as error:
        raise UserError(f"a trial is invalid: {error}") from None
    if scene.goal is None or not 0 < trial.seconds <= LONGEST_S:
        raise UserError(f"a trial needs a scene with a goal, and up to {LONGEST_S} seconds")

    engine = _engine(scene, trial, conditions)
    pilot = Pilot(load_budgets().control, limits, navigation.body, navigation.tuning)
    pilot.request(Begin(1, GoTo(Point(*scene.goal), stand_off=trial.stand_off)))
    outcome, senses, end = TrialOutcome(reason="timeout", seconds=trial.seconds), Senses(), trial.seconds
    while engine.now < end:
        command, events = pilot.tick(engine.now, senses)
        for event in events:
            if isinstance(event, Finished):
                outcome.arrived, outcome.reason, outcome.seconds = event.success, event.reason, engine.now
                end = engine.now + COASTING_S
        senses = engine.step(command, 1 / RATE_HZ)

    outcome.arrived &= math.dist(engine.pose.position, scene.goal) <= trial.stand_off + ARRIVAL_M
    outcome.collisions = engine.contacts + getattr(engine, "falls", 0)
    outcome.clearance = engine.least_clearance if isinstance(engine, PlanarEngine) else math.inf
    return outcome


class NoPhysics(UserError):
    """MuJoCo is not installed here."""


def _engine(scene: Scene, trial: Trial, conditions: Conditions) -> Engine:
    if not trial.physics:
        return PlanarEngine(scene, trial.seed, conditions)
    if not find_spec("mujoco"):
        raise NoPhysics(str(missing_extra("a trial in physics", "mujoco")))
    from shadowhound.simulation.physics.engine import MujocoEngine

    return MujocoEngine(scene, trial.seed, conditions, camera=False)
