import contextlib
import math
from pathlib import Path

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from shadowhound.errors import UserError
from shadowhound.geometry import STILL, Pose
from shadowhound.simulation.conditions import Conditions
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scenes import load_scene
from shadowhound.simulation.solids import rectangle_gap, solids_of

FREE, OCCUPIED, UNKNOWN = 254, 0, 205
KEYS = {"resolution": 0.1, "origin": [-2, -1, 0], "negate": 0, "occupied_thresh": 0.65, "free_thresh": 0.25}
AROUND = [2, 1, 2.5, 1.5]  # behind, right, ahead and left of the start
reusing_the_folder = settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)


def room():
    """5 m by 3 m, with a wall along the top and unknown space on the right."""
    pixels = np.full((30, 50), FREE, np.uint8)
    pixels[:5], pixels[:, 45:] = OCCUPIED, UNKNOWN
    return pixels


def saved(pixels, name="map.pgm", mode_of_picture=None, **keys):
    Path("maps").mkdir(exist_ok=True)
    Image.fromarray(pixels).convert(mode_of_picture).save(f"maps/{name}")
    Path("maps/map.yaml").write_text(yaml.safe_dump({"image": name} | KEYS | keys))
    return "maps/map.yaml"


def ranges_around(path):
    return PlanarEngine(load_scene(path), 0, Conditions(scan_noise=0)).step(STILL, 0.02).scan.ranges[::90]


@pytest.mark.parametrize(
    ("pixels", "keys"),
    [
        (room(), {}),
        (room(), {"origin": [-2, -1, "-nan"]}),
        (room(), {"name": "map.png", "mode_of_picture": "RGB", "mode": "Trinary"}),
        (room(), {"name": "map.png", "mode_of_picture": "LA", "free_thresh": 0.196}),
        (room(), {"name": "map.bmp", "mode_of_picture": "P"}),
        (room().astype(np.uint16) * 257, {"name": "map.png"}),
        (255 - room(), {"negate": True, "free_thresh": 0.196}),
        (np.select([room() == FREE, room() == OCCUPIED], [0, 100], 255).astype(np.uint8), {"mode": "raw"}),
        (np.dstack([room(), np.uint8(255) * (room() != UNKNOWN)]), {"name": "map.png", "mode": "scale"}),
    ],
)
def test_walls_unknown_cells_and_the_edge_are_solid_however_the_map_was_saved(pixels, keys):
    assert ranges_around(saved(pixels, **keys)) == pytest.approx(AROUND)


def test_a_turned_origin_turns_the_map():
    assert ranges_around(saved(room(), origin=[1, -2, math.pi / 2])) == pytest.approx(np.roll(AROUND, 1))


@pytest.mark.parametrize("origin", [[10, 10, 0], [-4.8, -1, 0], [-0.1, -1, 0]])
def test_the_robot_starts_in_free_space_when_zero_is_not(origin):
    engine = PlanarEngine(load_scene(saved(room(), origin=origin)))
    assert engine.least_clearance > 0.2
    assert 0 < engine.pose.x - origin[0] < 4.5
    assert 0 < engine.pose.y - origin[1] < 2.5


@reusing_the_folder
@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11), st.integers(1, 4), st.integers(1, 4))))
def test_the_outline_covers_no_free_cell_and_every_solid_one_beside_it(blocks):
    free = np.ones((12, 20), bool)
    for row, column, rows, columns in blocks:
        free[row : row + rows, column : column + columns] = False
    path = saved(free[::-1] * np.uint8(FREE), resolution=1, origin=[0, 0, 0])
    solids = solids_of(load_scene(path).shapes())
    for row, column in np.ndindex(free.shape):
        gap, _ = rectangle_gap(solids, *Pose(column + 0.5, row + 0.5, 0.0), 0.1, 0.1)
        if free[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2].any():
            assert (gap > 0) == free[row, column]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"image": "gone.pgm"}, "gone.pgm: No such file"),
        ({"image": "map.yaml"}, "not a PGM, PNG or BMP"),
        ({"resolution": 0}, "resolution"),
        ({"origin": [0, 0]}, "origin"),
        ({"free_thresh": 0.9}, "free_thresh is above"),
        ({"free_thresh": 0}, "no free space"),
        ({"resolution": 0.005}, "no free space"),
    ],
)
def test_a_bad_map_names_the_cause(keys, cause):
    with pytest.raises(UserError, match=cause):
        load_scene(saved(room(), **keys))


@pytest.mark.parametrize("side", [5000, 12_000, 100_000])
def test_a_huge_picture_is_refused_from_its_header(side):
    path = saved(room())
    Path("maps/map.pgm").write_text(f"P5 {side} {side} 255 ")
    with pytest.raises(UserError, match="limit of 16,777,216 pixels"):
        load_scene(path)


def test_a_map_of_noise_is_refused():
    with pytest.raises(UserError, match="over 50000 pieces"):
        load_scene(saved(np.random.default_rng(0).integers(0, 256, (700, 700), np.uint8)))


@reusing_the_folder
@given(st.sampled_from(["map.pgm", "map.png", "map.bmp"]), st.integers(0, 90), st.binary(max_size=3))
def test_a_damaged_picture_is_refused_or_gives_a_scene_that_starts_clear(name, at, damage):
    path, picture = saved(room(), name), Path("maps", name)
    content = picture.read_bytes()
    picture.write_bytes(content[:at] + damage + content[at + 2 :])
    with contextlib.suppress(UserError):
        assert PlanarEngine(load_scene(path)).least_clearance > 0
