"""`shadowhound bench physics`: how much faster than real time the mujoco engine runs on one core."""

import time

import click

from shadowhound.budgets import load_budgets
from shadowhound.geometry import Velocity
from shadowhound.perception.colour import ColourDetector
from shadowhound.perception.perceiver import Perceiver
from shadowhound.senses import Frame
from shadowhound.simulation.conditions import WIRED
from shadowhound.simulation.physics.engine import MujocoEngine
from shadowhound.simulation.rooms import furnished_room
from shadowhound_cli.bench.timing import report
from shadowhound_cli.output import json_option

TURNING = Velocity(0.0, 0.0, 1.0)  # so that it trots, and sees all of the room
STEPS_PER_FRAME = 10  # as the avatar steps it


def _trot(engine: MujocoEngine, seconds: float) -> tuple[float, list[Frame]]:
    """The processor time that it took, and the camera's frames."""
    frames, began = [], time.process_time()
    for _ in range(round(seconds * WIRED.camera_hz)):
        for _ in range(STEPS_PER_FRAME):
            engine.step(TURNING, 1 / WIRED.camera_hz / STEPS_PER_FRAME)
        if draw := engine.photograph():
            frames.append(draw())
    return time.process_time() - began, frames


@click.command()
@click.option("--seconds", type=click.FloatRange(1, 600), default=20, show_default=True, help="Simulated.")
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the room.")
@json_option
def command(seconds: float, seed: int, as_json: bool) -> None:
    """Time a trot in a furnished room, with the lidar, without and with the camera, in processor time."""
    scene, perceiver = furnished_room(seed), Perceiver([ColourDetector()], load_budgets().perception)
    perceiver.see(_trot(MujocoEngine(scene), 0.1)[1][0])  # so that no first-use cost is timed
    blind, _ = _trot(MujocoEngine(scene, camera=False), seconds)
    sighted, frames = _trot(MujocoEngine(scene), seconds)
    began = time.process_time()
    for frame in frames:
        perceiver.see(frame)
    figures = {
        "real_time_factor": round(seconds / blind, 1),
        "real_time_factor_with_camera": round(seconds / sighted, 1),
        "camera_hz": WIRED.camera_hz,
        "colour_perception_ms": round(1000 * (time.process_time() - began) / len(frames), 1),
    }
    report(figures, as_json)
