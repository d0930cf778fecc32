"""`shadowhound bench film`: one room of the missions benchmark, as an animation."""

import io
import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path
from typing import NamedTuple

import click
import matplotlib
from PIL import Image, ImageChops, ImageDraw, ImageFont

from shadowhound.durable import write_durably
from shadowhound.geometry import Point
from shadowhound.perception.views import View
from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.physics.engine import MujocoEngine
from shadowhound.simulation.physics.overview import Overview
from shadowhound.simulation.physics.rendering import Moment
from shadowhound.simulation.rooms import TARGET, furnished_room
from shadowhound.step_messages import step_from
from shadowhound.v1.brainstem_pb2 import MissionEvent
from shadowhound_cli.bench.missions import ORDER, describe, judge, quieten
from shadowhound_cli.rich_console import console

FRAME_S, SPEED_UP, LAST_FRAME_MS = 0.1, 2, 2500
SIZE, ROOM, CAMERA, GAP = (880, 440), (544, 440), (312, 176), 12
LEFT = ROOM[0] + GAP
TRAIL_STEP_M = 0.08
PAPER, INK, DIM, BLUE, GREEN, RED = "#14171c", "#f0f3f6", "#8b949e", "#4cc9f0", "#56d364", "#ff7b72"


class Take(NamedTuple):
    """What one frame shows."""

    seconds: float
    moment: Moment
    position: Point
    view: View | None
    events: int  # how many there have been


def _shoot(simulation: Simulation[MujocoEngine], takes: list[Take]) -> None:
    engine, view = simulation.engine, simulation.world.eyes.view
    takes.append(
        Take(len(takes) * FRAME_S, engine.moment(), engine.pose.position, view, len(simulation.events))
    )
    simulation.after(FRAME_S, lambda: _shoot(simulation, takes))


def _frames(
    overview: Overview, takes: Sequence[Take], events: Sequence[MissionEvent]
) -> Iterator[Image.Image]:
    trail = [takes[0].position]
    for take in takes:
        if math.dist(trail[-1], take.position) > TRAIL_STEP_M:
            trail.append(take.position)
        frame = Image.new("RGB", SIZE, PAPER)
        frame.paste(ImageChops.lighter(overview.picture(take.moment, trail), Image.new("RGB", ROOM, PAPER)))
        if take.view:
            frame.paste(_what_it_sees(take.view), (LEFT, 34))
        pen = ImageDraw.Draw(frame)
        pen.text((LEFT, GAP), "Front camera", DIM, _font(13))
        pen.text((SIZE[0] - GAP, GAP), f"{take.seconds:.0f} s, at {SPEED_UP}× speed", DIM, _font(13), "ra")
        _transcribe(pen, events[: take.events], 34 + CAMERA[1] + 18)
        yield frame


def _what_it_sees(view: View) -> Image.Image:
    picture = Image.open(io.BytesIO(view.jpeg)).resize(CAMERA, Image.Resampling.BOX)
    pen = ImageDraw.Draw(picture)
    for seen in sorted(view.seen, key=lambda seen: seen.detection.label == TARGET):
        label = seen.detection.label
        left, top, right, bottom = seen.box.scaled(*CAMERA)
        colour = GREEN if label == TARGET else INK
        pen.rectangle((left - 3, top - 3, right + 3, bottom + 3), outline=colour, width=2)
        width = pen.textlength(label, _font(11)) + 6
        x = min(max(left - 3, 0), CAMERA[0] - width)
        pen.rectangle((x, top - 17, x + width, top - 3), colour)
        pen.text((x + 3, top - 17), label, PAPER, _font(11))
    return picture


def _transcribe(pen: ImageDraw.ImageDraw, events: Sequence[MissionEvent], y: int) -> None:
    pen.text((LEFT, y), f"“{ORDER.capitalize()}.”", INK, _font(22, "-Bold"))
    lines = [(line, colour) for text, colour in _story(events) for line in ["", *textwrap.wrap(text, 36)]]
    y += 32
    for line, colour in lines[-10:]:
        pen.text((LEFT, y), line, colour, _font(14, "Mono"))
        y += 19 if line else 9


def _story(events: Sequence[MissionEvent]) -> Iterator[tuple[str, str]]:
    for event in events:
        if event.HasField("step_started"):
            yield str(step_from(event.step_started)), BLUE
        elif event.HasField("note"):
            yield event.note, INK
        elif event.HasField("result"):
            yield event.result.message, GREEN if event.result.success else RED


@cache
def _font(size: int, style: str = "") -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf", f"DejaVuSans{style}.ttf"), size)


def _gif(frames: Sequence[Image.Image]) -> bytes:
    """With one palette and no dither, what stays still costs nothing after the first frame."""
    samples = [*frames[:: max(len(frames) // 12, 1)], frames[-1]]
    sheet = Image.new("RGB", (SIZE[0], SIZE[1] * len(samples)))
    for row, sample in enumerate(samples):
        sheet.paste(sample, (0, row * SIZE[1]))
    palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=3)
    first, *rest = (frame.quantize(palette=palette, dither=Image.Dither.NONE) for frame in frames)
    durations = [1000 * FRAME_S / SPEED_UP] * len(rest) + [LAST_FRAME_MS]
    file = io.BytesIO()
    first.save(file, "GIF", save_all=True, append_images=rest, duration=durations, loop=0, optimize=True)
    return file.getvalue()


def _gif_path(_context: click.Context, _parameter: click.Parameter, path: Path) -> Path:
    if path.suffix.lower() != ".gif":
        raise click.BadParameter("the name must end in .gif")
    return path


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), callback=_gif_path)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True, help="Of the room.")
@click.option(
    "--azimuth",
    type=click.IntRange(-360, 360),
    default=60,
    show_default=True,
    help="Of the view, in degrees.",
)
def command(file: Path, seed: int, azimuth: int) -> None:
    """Film the search of one room in MuJoCo, and save it as the GIF FILE."""
    quieten()
    scene = furnished_room(seed)
    takes: list[Take] = []
    with closing(Simulation(MujocoEngine(scene, seed))) as simulation:
        _shoot(simulation, takes)
        result = simulation.do(ORDER)
        simulation.wait(3 * FRAME_S)
    console.print(
        describe(judge(seed, simulation.engine, simulation.world.pose, result, 0.0)), soft_wrap=True
    )
    route = [take.position for take in takes] + [scene.position_of(TARGET)]
    overview = Overview(scene, route, ROOM, math.radians(azimuth))
    write_durably(file, _gif(list(_frames(overview, takes, simulation.events))))
    console.print(f"{file}: {len(takes)} frames, {file.stat().st_size / 1e6:.1f} MB", soft_wrap=True)
