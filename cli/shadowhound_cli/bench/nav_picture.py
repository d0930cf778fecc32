"""A picture of one trial: the path, and the route and histogram at its most crowded moment."""

import math
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Polygon

from shadowhound.budgets import ControlBudgets
from shadowhound.compiled import Floats
from shadowhound.geometry import Pose, Velocity
from shadowhound.navigation.histogram import BIN, BINS
from shadowhound.pilot.events import Event, Progress
from shadowhound.pilot.pilot import Pilot
from shadowhound.simulation import go2
from shadowhound.simulation.engine import RATE_HZ
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Box
from shadowhound_cli.bench.nav_trials import Trial, run

SOLID, PATH, ROUTE, CLOSED, OPEN = "#c9ced6", "#1f5fbf", "#1a9c5b", "#d9534f", "#f0c674"


class _Recording:
    def __init__(self) -> None:
        self.poses: list[Pose] = []
        self.moment: Progress | None = None
        self.route: Floats = np.empty((0, 2))
        self.points: Floats = np.empty((0, 2))

    def watch(self, engine: PlanarEngine, pilot: Pilot, command: Velocity, events: list[Event]) -> None:
        self.poses.append(engine.pose)
        for event in events:
            if isinstance(event, Progress) and (
                not self.moment or event.obstacle_density > self.moment.obstacle_density
            ):
                self.moment, self.route = event, pilot.navigator.route
                self.points = pilot.surroundings.known()


def draw(trial: Trial, budgets: ControlBudgets, path: Path) -> None:
    recording = _Recording()
    result = run(trial, budgets, recording.watch)
    figure = Figure(figsize=(12, 5.2), layout="constrained")
    columns = figure.add_gridspec(1, 2, width_ratios=(2, 1))
    plan = figure.add_subplot(columns[0])
    _draw_plan(plan, trial, recording)
    plan.set_title(
        f"{result.name}, seed {result.seed}: {result.reason} after {result.seconds:.0f} s", parse_math=False
    )
    if recording.moment:
        _draw_histogram(figure.add_subplot(columns[1], projection="polar"), recording.moment)
    figure.legend(loc="outside lower center", ncols=7, frameon=False)
    figure.savefig(path, dpi=100, format="png", bbox_inches="tight")


def _rectangle(pose: Pose, length: float, width: float) -> list[tuple[float, float]]:
    return [pose.offset(x * length / 2, y * width / 2) for x, y in ((1, 1), (-1, 1), (-1, -1), (1, -1))]


def _draw_plan(axes: Axes, trial: Trial, recording: _Recording) -> None:
    for shape in trial.scene.shapes():
        if isinstance(shape, Box):
            axes.add_patch(Polygon(_rectangle(Pose(*shape.at, shape.yaw), *shape.size), color=SOLID))
        else:
            axes.add_patch(Circle(shape.at, shape.radius, color=SOLID))
    for zone in trial.fence.keep_out:
        axes.add_patch(Polygon(zone, fill=False, hatch="//", color=CLOSED))
    for pose in recording.poses[:: 2 * RATE_HZ]:
        axes.add_patch(Polygon(_rectangle(pose, go2.LENGTH, go2.WIDTH), fill=False, color=PATH, alpha=0.35))
    axes.plot(*recording.points.T, ".", color="black", markersize=1.5, label="map")
    axes.plot(*np.array(recording.poses).T[:2], color=PATH, label="path")
    axes.plot(*recording.route.T, "--", color=ROUTE, label="route")
    if recording.moment:
        axes.add_patch(Polygon(_rectangle(recording.moment.pose, go2.LENGTH, go2.WIDTH), color=PATH))
    axes.set(aspect="equal", xlabel="x (m)", ylabel="y (m)")


def _draw_histogram(axes: Axes, moment: Progress) -> None:
    assert moment.histogram is not None
    angles = -math.pi + (np.arange(BINS) + 0.5) * BIN
    closed = moment.histogram > moment.safety_threshold
    for bins, colour, label in ((~closed, OPEN, "open"), (closed, CLOSED, "closed")):
        if bins.any():
            axes.bar(angles[bins], moment.histogram[bins], width=BIN, color=colour, label=label)
    axes.plot(angles, np.full(BINS, moment.safety_threshold), ":", color="black", label="threshold")
    axes.plot([moment.selected_direction] * 2, [0, 1], color=ROUTE, linewidth=3, label="chosen direction")
    axes.set(ylim=(0, 1), yticks=[], title="Obstacle density round the solid robot")
