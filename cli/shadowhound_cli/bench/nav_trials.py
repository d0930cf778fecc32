"""One order carried out by the pilot in lock-step with the planar engine, and judged by the truth."""

import math
import time
from collections.abc import Callable

from msgspec import Struct, field

from shadowhound.budgets import ControlBudgets
from shadowhound.geometry import STILL, Point, Velocity, wrap
from shadowhound.pilot.events import Event, Finished, Notice
from shadowhound.pilot.orders import Begin, Fence, GoTo, Limits, Order
from shadowhound.pilot.pilot import Pilot
from shadowhound.senses import Senses
from shadowhound.simulation.conditions import WIRED, Conditions
from shadowhound.simulation.engine import RATE_HZ
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Scene

COASTING_S = 3  # that a trial runs on after its order ends, since a robot can still slide into something
ARRIVAL_M, ARRIVAL_RAD = 0.15, math.radians(5)

Watcher = Callable[[PlanarEngine, Pilot, Velocity, list[Event]], None]


class Trial(Struct, frozen=True):
    scene: Scene
    order: Order
    conditions: Conditions = WIRED
    expected: tuple[str, ...] = ("arrived",)  # the reasons with which the order may end
    fence: Fence = Fence()
    limits: Limits = Limits()
    seconds: float = 120.0
    seed: int = 0


class Result(Struct):
    name: str
    seed: int
    reason: str = "timeout"
    message: str = ""
    passed: bool = False
    seconds: float = 0.0
    metres: float = 0.0
    collisions: int = 0
    clearance_m: float | None = None  # the least, to anything but people
    error_m: float | None = None  # from a GoTo's goal, where the robot arrived and odom is the truth
    error_degrees: float | None = None
    recoveries: int = 0
    churn: float = 0.0  # the summed change of the three commanded velocities, per second
    tick_seconds: list[float] = field(default_factory=list)  # of this thread's CPU time


def run(trial: Trial, budgets: ControlBudgets, watcher: Watcher | None = None) -> Result:
    engine, pilot = PlanarEngine(trial.scene, trial.seed, trial.conditions), Pilot(budgets, trial.limits)
    result = Result(trial.scene.name, trial.seed)
    senses, last, begun, change = Senses(), STILL, False, 0.0
    end = trial.seconds
    while engine.now < end:
        if not begun and engine.now >= trial.conditions.odometry_delay:
            begun = True
            pilot.request(Begin(1, trial.order, fence=trial.fence))
        started = time.thread_time()
        command, events = pilot.tick(engine.now, senses)
        if result.reason == "timeout":
            result.tick_seconds.append(time.thread_time() - started)
            result.seconds = engine.now
        for event in events:
            if isinstance(event, Finished):
                result.reason, result.message, end = event.reason, event.message, engine.now + COASTING_S
            elif isinstance(event, Notice):
                result.recoveries += event.name == "recovery"
        if watcher:
            watcher(engine, pilot, command, events)
        change += sum(abs(new - old) for new, old in zip(command, last, strict=True))
        senses, last = engine.step(command, 1 / RATE_HZ), command
    result.churn = change / max(result.seconds, 1.0)
    _judge(trial, engine, result)
    return result


def _judge(trial: Trial, engine: PlanarEngine, result: Result) -> None:
    result.metres, result.collisions = engine.distance_walked, engine.collisions
    result.clearance_m = engine.least_clearance if math.isfinite(engine.least_clearance) else None
    order, pose = trial.order, engine.pose
    if isinstance(order, GoTo) and result.reason == "arrived" and trial.conditions.odometry_is_true:
        result.error_m = max(math.dist(pose.position, order.goal) - order.stand_off, 0.0)
        if order.yaw is not None:
            result.error_degrees = abs(math.degrees(wrap(pose.yaw - order.yaw)))
    result.passed = (
        result.reason in trial.expected
        and not result.collisions
        and (result.error_m or 0.0) <= ARRIVAL_M
        and math.radians(result.error_degrees or 0.0) <= ARRIVAL_RAD
    )


def to_goal(scene: Scene, yaw: float | None = None) -> GoTo:
    assert scene.goal is not None
    return GoTo(Point(*scene.goal), yaw)
