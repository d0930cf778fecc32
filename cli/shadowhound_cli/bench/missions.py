"""`shadowhound bench missions`: find the red ball in seeded rooms, judged by where it really is."""

import math
import multiprocessing
import os
import statistics
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING, Any

import click
import msgspec
import structlog
from google.protobuf.json_format import MessageToDict
from msgspec.structs import replace

from shadowhound.geometry import Point, Pose
from shadowhound.simulation.conditions import LINKS
from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.rooms import TARGET, furnished_room
from shadowhound.v1.common_pb2 import MissionResult
from shadowhound_cli.output import json_option, print_json
from shadowhound_cli.rich_console import console

if TYPE_CHECKING:
    from shadowhound.simulation.physics.engine import MujocoEngine

ORDER = f"find the {TARGET}"
MISPLACED_M = 0.4  # a ball reported further than this from the real one is something else
BESIDE_M, FACING_RAD = 1.4, 0.5  # where the robot must end
YAW_DRIFT, SCALE_ERROR = 0.002, 0.03  # rad/s, and a share: so that odometry is not the true pose
COASTING_S = 2  # that a run goes on after its mission, since a robot can still slide into something


class Run(msgspec.Struct):
    seed: int
    succeeded: bool
    wrong_object: bool
    contacts: int
    falls: int
    reason: str
    message: str
    seconds: float  # simulated
    metres: float
    error_m: float | None  # between where it said that the ball is and where it is
    cpu_seconds: float


def quieten() -> None:
    """Keep the missions' own log lines out of the report."""
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger("critical"))


def run_room(engine_name: str, link: str, seed: int) -> Run:
    quieten()
    began = time.process_time()
    engine: PlanarEngine | MujocoEngine
    sign = (-1) ** seed
    conditions = replace(LINKS[link], yaw_drift=sign * YAW_DRIFT, odometry_scale=1 + sign * SCALE_ERROR)
    if engine_name == "mujoco":
        from shadowhound.simulation.physics import engine as physics

        engine = physics.MujocoEngine(furnished_room(seed), seed, conditions)
    else:
        engine = PlanarEngine(furnished_room(seed), seed, conditions)
    with closing(Simulation(engine)) as simulation:
        result = simulation.do(ORDER)
        simulation.wait(COASTING_S)
    return judge(seed, engine, simulation.world.pose, result, time.process_time() - began)


def judge(
    seed: int,
    engine: "PlanarEngine | MujocoEngine",
    believed: Pose | None,
    result: MissionResult,
    cpu_seconds: float,
) -> Run:
    """A claim is in odom, which drifts, so it is judged from where the robot `believed` that it stood."""
    ball, pose, error = engine.scene.position_of(TARGET), engine.pose, None
    if result.success and believed:
        claim = MessageToDict(result.steps[-1].result.data)
        error = math.dist(pose.offset(*believed.relative(Point(claim["x"], claim["y"]))), ball)
    wrong = error is not None and error > MISPLACED_M
    beside = math.dist(pose.position, ball) <= BESIDE_M and abs(pose.bearing(ball)) <= FACING_RAD
    return Run(
        seed=seed,
        succeeded=result.success and beside and not wrong,
        wrong_object=wrong,
        contacts=engine.contacts,
        falls=0 if isinstance(engine, PlanarEngine) else engine.falls,
        reason=result.reason,
        message=result.message,
        seconds=round(result.duration_seconds, 2),
        metres=round(result.distance_traveled, 2),
        error_m=None if error is None else round(error, 3),
        cpu_seconds=round(cpu_seconds, 2),
    )


def summary(runs: Sequence[Run]) -> dict[str, Any]:
    found = [run.seconds for run in runs if run.succeeded]
    return {
        "missions": len(runs),
        "succeeded": len(found),
        "wrong_object": sum(run.wrong_object for run in runs),
        "contacts": sum(run.contacts for run in runs),
        "falls": sum(run.falls for run in runs),
        "median_seconds": round(statistics.median(found), 1) if found else None,
        "longest_seconds": max(found, default=None),
        "real_time_factor": round(
            sum(r.seconds + COASTING_S for r in runs) / sum(r.cpu_seconds for r in runs), 1
        ),
    }


def _runs(engine: str, link: str, seeds: range, jobs: int) -> Iterator[Run]:
    run = partial(run_room, engine, link)
    yield run(seeds[0])  # here, so that what must be compiled is compiled once
    if jobs == 1 or len(seeds) <= 2:
        yield from map(run, seeds[1:])
        return
    # A forked process cannot use its parent's OpenGL.
    with ProcessPoolExecutor(jobs, multiprocessing.get_context("spawn")) as pool:
        yield from pool.map(run, seeds[1:])


def describe(run: Run) -> str:
    verdict = "found" if run.succeeded else "WRONG OBJECT" if run.wrong_object else f"FAILED: {run.message}"
    mishaps = "".join(f", {n} {name}" for name, n in (("CONTACTS", run.contacts), ("FALL", run.falls)) if n)
    return f"room {run.seed:<4} {run.seconds:6.1f} s {run.metres:5.1f} m  {verdict}{mishaps}"


@click.command()
@click.option("--engine", type=click.Choice(["mock", "mujoco"]), default="mock", show_default=True)
@click.option("--rooms", type=click.IntRange(1, 100_000), default=50, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the first room.")
@click.option("--link", type=click.Choice(list(LINKS)), default="wired", show_default=True)
@click.option("--jobs", type=click.IntRange(1, 256), help="Rooms at a time.  [default: one for each core]")
@json_option
def command(engine: str, rooms: int, seed: int, link: str, jobs: int | None, as_json: bool) -> None:
    """Find the red ball in seeded, furnished rooms.

    Fails after a wrong object, a contact or a fall, or if over 4% of the balls are not found.
    """
    runs = []
    for run in _runs(engine, link, range(seed, seed + rooms), jobs or os.cpu_count() or 1):
        runs.append(run)
        if not as_json:
            console.print(describe(run), soft_wrap=True)
    totals = summary(runs)
    if as_json:
        print_json({"engine": engine, "link": link, **totals, "runs": msgspec.to_builtins(runs)})
    else:
        console.print(
            ", ".join(f"{name.replace('_', ' ')} {value}" for name, value in totals.items()), soft_wrap=True
        )
    if totals["wrong_object"] or totals["contacts"] or totals["falls"] or totals["succeeded"] < 0.96 * rooms:
        raise click.exceptions.Exit(1)
