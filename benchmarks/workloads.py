"""The inputs of commands.py and console.py, at their usual size (`scale` 1) and at ten times that."""

import contextlib
import itertools
import json
import math

from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scenes import load_scene
from shadowhound.trajectory.entries import Entry
from shadowhound.trajectory.writer import LogWriter
from shadowhound_cli.bench.missions import quieten
from shadowhound_cli.stack import Stack

SCALES = {"usual": 1, "ten_times": 10}

# At the usual size.
STEPS = 3
PLACES = 10
FACTS = 100
FLOOR_M2 = 50
POSTS = 9
SEARCHES = 10
PAST_MISSIONS = 30
LAPS = 2  # of a patrol, which is then about half a minute


def half_width(scale):
    return math.sqrt(FLOOR_M2 * scale) / 2


def robot_in_a_hall(folder, scale, **overrides):
    """A stack, not yet started, whose robot stands amid a grid of posts."""
    half, across = half_width(scale), round(math.sqrt(POSTS * scale))
    lines = [half * ((2 * number + 1.5) / (across + 1) - 1) + 0.4 for number in range(across)]
    corners = [[-half, -half], [half, -half], [half, half], [-half, half]]
    posts = [{"at": at, "radius": 0.1} for at in itertools.product(lines, lines) if math.hypot(*at) > 1]
    hall = {"version": 1, "walls": [{"points": corners, "closed": True}], "discs": posts}
    folder.mkdir(exist_ok=True)
    (folder / "hall.yaml").write_text(json.dumps(hall))
    # Whatever `.env` says, the grammar plans and no text leaves this machine.
    unaided = {"grammar_first": True, "USE_PLANNING_AGENT": False, "USE_LOCAL_EMBEDDINGS": True}
    return Stack.private(folder, scene=folder / "hall.yaml", **unaided | overrides)


def walk_order(scale):
    return ", then ".join(["walk 1 m", "turn left", "wait 2 seconds"] * (STEPS * scale // 3))


def instant_order(scale):
    """One whose steps take no time, so that all of its time is the stack's own."""
    return ", then ".join(['report "hello"'] * STEPS * scale)


def facts(scale):
    return [f"box {number} is on shelf {number % 17} in the garage" for number in range(FACTS * scale)]


async def mark_places(robot, scale):
    for number in range(PLACES * scale):
        marked = await robot.skill("memory.mark_place", name=f"place {number}")
        assert marked.success, marked.message


@contextlib.contextmanager
def _simulation(scene):
    """It has an event loop of its own, so call this on a thread that has none."""
    quieten()
    with contextlib.closing(Simulation(PlanarEngine(load_scene(scene)))) as robot:
        yield robot


def log_searches(folder, scale):
    """Copies of one search of the living room."""
    with _simulation("living_room") as robot, LogWriter(folder / "replay") as writer:
        robot.do("find the red ball")
        for copy in range(SEARCHES * scale):
            for record in robot.records:
                record.session_id, record.task_id = f"s{copy}", record.task_id and f"m{copy:04}"
            writer.append(map(Entry.of, robot.records))


def log_history(folder, scale):
    """Many short missions, and then a long one. Returns that one's id and seconds."""
    with _simulation("empty") as robot, LogWriter(folder / "replay") as writer:
        for number in range(PAST_MISSIONS * scale):
            robot.skill("util.report", text=f"errand {number}")
        robot.do("mark this place as home, then walk 2 m, then mark this place as door")
        patrol = robot.skill("nav.patrol", laps=LAPS * scale)
        assert patrol.success, patrol.message
        writer.append(map(Entry.of, robot.records))
        return robot.events[-1].mission_id, patrol.duration_seconds
