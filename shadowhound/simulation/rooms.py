"""Seeded furnished rooms, each with a red ball that the robot must walk to see."""

import colorsys
import math
import random
from collections.abc import Iterable, Iterator
from typing import TypeVar

from shadowhound.geometry import Point
from shadowhound.simulation import go2
from shadowhound.simulation.scene import Box, Disc, Light, Scene, SceneObject, Wall
from shadowhound.simulation.sensors import Subject, unobstructed
from shadowhound.simulation.solids import Solids, flood, rectangle_gap, solids_of

TARGET = "red ball"
# Name, length, depth and height.
FURNITURE = (
    ("sofa", 2.0, 0.9, 0.85),
    ("armchair", 0.8, 0.8, 0.9),
    ("bookcase", 1.4, 0.35, 1.9),
    ("coffee table", 1.0, 0.55, 0.45),
    ("sideboard", 1.6, 0.45, 0.75),
    ("chest", 0.9, 0.5, 0.55),
    ("desk", 1.3, 0.65, 0.75),
)
DECOYS = (
    SceneObject(label="orange ball", at=(0, 0)),
    SceneObject(label="blue ball", at=(0, 0)),
    SceneObject(label="red box", at=(0, 0), shape="box", size=0.3),
)
# The least and most hue in degrees, saturation and value.
SHADES = {
    "red": ((-8, 6), (0.75, 0.95), (0.65, 0.95)),
    "orange": ((22, 34), (0.8, 0.95), (0.85, 1.0)),
    "blue": ((205, 230), (0.7, 0.95), (0.6, 0.9)),
    "wall": ((0, 360), (0.0, 0.15), (0.8, 0.97)),
    "floor": ((18, 42), (0.1, 0.55), (0.45, 0.85)),
    "wood": ((16, 38), (0.3, 0.65), (0.35, 0.8)),
    "fabric": ((0, 360), (0.1, 0.55), (0.35, 0.7)),
}
UPHOLSTERED = ("sofa", "armchair")
LAMPS = ("#ffd6aa", "#ffebd2", "#ffffff", "#dfe8ff")  # from tungsten to a cloudy sky
AISLE = 0.5  # m free on every side of the way to the ball: room for the robot to turn round
BESIDE = 0.9  # m from the ball, where the way to it ends
CELL = 0.2  # m, of the grid on which that way is looked for
TRIES = 30

Painted = TypeVar("Painted", Wall, Box, SceneObject)


def furnished_room(seed: int) -> Scene:
    chance = random.Random(f"room {seed}")
    while True:
        if scene := _attempt(chance, f"room-{seed}"):
            return _decorated(scene, random.Random(f"decor {seed}"))


def _decorated(scene: Scene, chance: random.Random) -> Scene:
    def shade(kind: str) -> str:
        hue, saturation, value = (chance.uniform(*limits) for limits in SHADES[kind])
        red, green, blue = (round(255 * c) for c in colorsys.hsv_to_rgb(hue / 360 % 1, saturation, value))
        return f"#{red:02x}{green:02x}{blue:02x}"

    def painted(part: Painted, kind: str) -> Painted:
        return part.model_copy(update={"colour": shade(kind)})

    light = Light(
        brightness=chance.uniform(0.45, 1.3),
        colour=chance.choice(LAMPS),
        bearing=chance.uniform(-math.pi, math.pi),
        elevation=chance.uniform(0.9, 1.45),
    )
    looks = {
        "walls": tuple(painted(wall, "wall") for wall in scene.walls),
        "boxes": tuple(painted(box, "fabric" if box.name in UPHOLSTERED else "wood") for box in scene.boxes),
        "objects": tuple(painted(thing, thing.label.split()[0]) for thing in scene.objects),
    }
    return scene.model_copy(update=looks | {"floor": shade("floor"), "light": light})


def _attempt(chance: random.Random, name: str) -> Scene | None:
    """A room with furniture, decoys and a hidden ball, or None if chance left no place for them."""
    width, depth = chance.uniform(6, 8.5), chance.uniform(5, 7)
    west, south = -chance.uniform(1, width - 1), -chance.uniform(1, depth - 1)  # the robot starts at 0, 0
    east, north = west + width, south + depth
    wall = Wall(points=((west, south), (east, south), (east, north), (west, north)), closed=True)
    placed: list[Box | Disc] = [*wall.pieces(), Disc(at=(0, 0), radius=AISLE + 0.2)]

    def free_spot(half_x: float, half_y: float, yaw: float, margin: float) -> Point | None:
        solids = solids_of(placed)
        for _ in range(TRIES):
            spot = Point(round(chance.uniform(west, east), 2), round(chance.uniform(south, north), 2))
            if rectangle_gap(solids, *spot, yaw, half_x, half_y)[0] > margin:
                return spot
        return None

    boxes = []
    for kind, length, breadth, height in chance.sample(FURNITURE, chance.randint(4, 6)):
        yaw = chance.choice((0.0, math.pi / 2, chance.uniform(0, math.pi)))
        if spot := free_spot(length / 2, breadth / 2, yaw, 0.02):
            boxes.append(Box(name=kind, at=spot, size=(length, breadth), yaw=yaw, height=height))
            placed.append(boxes[-1])
    objects = []
    for decoy in DECOYS:
        if not (spot := free_spot(decoy.size / 2, decoy.size / 2, 0.0, 0.1)):
            return None
        objects.append(decoy.model_copy(update={"at": tuple(spot)}))
        placed.append(objects[-1].solid())

    start = (0.0, 0.0, chance.uniform(-math.pi, math.pi))
    furniture = solids_of(boxes)
    for _ in range(TRIES):
        if (spot := free_spot(0.11, 0.11, 0.0, 0.25)) and _hidden(spot, furniture):
            ball = SceneObject(label=TARGET, at=spot)
            scene = Scene(name=name, start=start, walls=(wall,), boxes=tuple(boxes), objects=(ball, *objects))
            return scene if _reachable(spot, solids_of(scene.shapes())) else None
    return None


def _ring(centre: Point, radius: float, count: int) -> Iterable[Point]:
    for angle in (index * math.tau / count for index in range(count)):
        yield Point(centre.x + radius * math.cos(angle), centre.y + radius * math.sin(angle))


def _hidden(spot: Point, furniture: Solids) -> bool:
    """Whether the whole ball stays out of view while the robot turns round at the start."""
    return not any(
        unobstructed(lens, Subject(TARGET, edge, 0.0, 0.22), [furniture])
        for lens in _ring(Point(0.0, 0.0), go2.CAMERA_FORWARD + 0.05, 24)
        for edge in _ring(spot, 0.12, 6)
    )


def _reachable(spot: Point, solids: Solids) -> bool:
    """Whether an aisle leads from the start to a place beside the ball, with a view of it."""
    ball = Subject(TARGET, spot, 0.11, 0.22)
    return any(
        math.dist(here, spot) < BESIDE and unobstructed(here, ball, [solids]) for here in _aisles(solids)
    )


def errands(room: Scene, count: int) -> list[Point]:
    """Goals to walk to in turn from the start of a furnished room, each a fair way from the last."""
    chance, places = random.Random(f"errands {room.name}"), list(_aisles(solids_of(room.shapes())))
    goals = [Point(0.0, 0.0)]
    for _ in range(count):
        by_distance = sorted(places, key=lambda place: math.dist(place, goals[-1]))
        x, y = chance.choice(by_distance[len(by_distance) // 2 :])
        goals.append(Point(round(x, 2), round(y, 2)))
    return goals[1:]


def _aisles(solids: Solids) -> Iterator[Point]:
    """The places that an aisle leads to from the start, nearest first."""
    return (place for place, _ in flood(solids, Point(0.0, 0.0), CELL, lambda _, gap: gap >= AISLE))
