import json
import math
from contextlib import closing

import numpy as np
import pytest
from click.testing import CliRunner
from msgspec.structs import replace
from PIL import Image

from shadowhound.awareness.coverage import Coverage, Sight
from shadowhound.geometry import Point, Pose
from shadowhound.pilot.orders import Fence
from shadowhound.senses import Detection, Sighting
from shadowhound.simulation.conditions import STOCK, WIRED
from shadowhound.simulation.lockstep import Simulation
from shadowhound.simulation.physics.engine import MujocoEngine
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Box, Disc, Scene, SceneObject, Wall
from shadowhound.simulation.scenes import furnished_room
from shadowhound.simulation.sensors import Lidar
from shadowhound.simulation.solids import solids_of
from shadowhound.v1.common_pb2 import MissionResult
from shadowhound_cli.bench import missions
from shadowhound_cli.main import cli

ROOM = Wall(points=[(-2, -2), (4, -2), (4, 2), (-2, 2)], closed=True)


def imagine(simulation, label, x, y):
    for earlier in (0.2, 0.1):
        seen = Detection(label, Point(x, y), 0.9)
        simulation.world.objects.observe(Sighting(simulation.engine.now - earlier, (seen,)))


@pytest.mark.parametrize("seed", range(3))
def test_the_demos_ball_is_found_in_half_a_minute(avatar, seed):
    robot = avatar("living_room", seed)
    result = robot.do("find the red ball")
    ball = robot.engine.scene.position_of("red ball")
    assert result.success
    assert result.duration_seconds < 30
    assert 0.9 < math.dist(robot.engine.pose.position, ball) < 1.4
    assert not robot.engine.contacts


@pytest.mark.parametrize("link", [WIRED, STOCK], ids=["wired", "stock"])
def test_a_search_for_what_is_not_there_ends_once_the_room_has_been_seen(avatar, link):
    robot = avatar("living_room", conditions=link)
    result = robot.do("find the cat")
    assert (result.success, result.reason) == (False, "not_found")
    assert result.duration_seconds < 100
    assert {known.label for known in robot.world.objects.believed()} == {
        thing.label for thing in robot.engine.scene.objects
    }


def test_a_search_goes_through_a_door_to_the_next_room(avatar):
    partition = Wall(points=[(1.5, -2), (1.5, 0.8)])
    robot = avatar(Scene(walls=[ROOM, partition], objects=[SceneObject(label="red ball", at=(2.2, -1.5))]))
    assert robot.do("find the red ball").success
    assert robot.engine.pose.x > 1.5


def test_going_back_to_the_ball_means_the_one_that_was_found_and_not_the_nearest(avatar):
    balls = [SceneObject(label="red ball", at=(3, 0)), SceneObject(label="blue ball", at=(2, 1.2))]
    robot = avatar(Scene(objects=balls))
    assert robot.do("find the red ball").success
    assert robot.skill("nav.goto", x=0, y=1.2).success
    assert robot.do("go back to the ball").message.startswith("Found the red ball")


def test_a_ball_too_near_to_be_in_the_picture_is_found_from_further_off(avatar):
    robot = avatar(Scene(walls=[ROOM], objects=[SceneObject(label="red ball", at=(0.62, 0))]))
    assert robot.do("find the red ball").success
    assert not robot.engine.contacts


@pytest.mark.parametrize("where", [(2.5, -1), (7, 0)], ids=["in the open", "out of reach"])
def test_a_false_sighting_does_not_end_the_search(avatar, where):
    robot = avatar(
        Scene(walls=[ROOM], objects=[SceneObject(label="red ball", at=(-1.5, 1.5))]),
        conditions=replace(WIRED, detection_range=2),
    )
    imagine(robot, "red ball", *where)
    assert robot.do("find the red ball").success
    assert math.dist(robot.engine.pose.position, (-1.5, 1.5)) < 1.4


def test_a_ball_that_is_seen_but_cannot_be_reached_is_reported_as_such(avatar):
    railing = [Disc(at=(1.2, y), radius=0.03) for y in np.arange(-1.8, 2, 0.4)]
    robot = avatar(Scene(walls=[ROOM], discs=railing, objects=[SceneObject(label="red ball", at=(3.5, 0))]))
    result = robot.do("find the red ball")
    assert not result.success
    assert result.reason not in ("not_found", "timeout")
    assert "Saw the red ball" in result.message


def test_floor_that_someone_hid_can_be_seen_once_they_have_left():
    pose, lidar = Pose(0, 0, 0), Lidar(WIRED, 0)
    coverage = Coverage(pose.position, Sight(1.0, 3.5), Fence())
    areas = []
    for shapes in ([*ROOM.pieces(), Box(at=(1, 0), size=(0.3, 1.5))], ROOM.pieces()):
        coverage.add(lidar.scan(0, pose, [solids_of(shapes)]), pose)
        coverage.look(pose)
        areas.append(coverage.seen_m2)
    assert areas[0] < 1
    assert areas[1] == pytest.approx(3.5**2 / 2, rel=0.15)


def test_the_legged_robot_finds_the_ball_from_pixels_and_passes_over_the_decoys():
    things = [
        SceneObject(label="orange ball", at=(2, 0.6)),
        SceneObject(label="red box", at=(2, -0.6), shape="box"),
        SceneObject(label="red ball", at=(0.8, 1.6)),
    ]
    with closing(Simulation(MujocoEngine(Scene(walls=[ROOM], objects=things)))) as robot:
        result = robot.do("find the red ball")
        run = missions.judge(0, robot.engine, robot.world.pose, result, 1.0)
    assert (run.succeeded, run.contacts, run.falls) == (True, 0, 0)
    assert run.error_m < 0.15


@pytest.mark.parametrize(
    ("claimed", "start", "succeeded", "wrong"),
    [
        ((3, 0), (2, 0, 0), True, False),
        ((3, 0.6), (2, 0, 0), False, True),
        ((3, 0), (0, 0, 0), False, False),
        ((3, 0), (2, 0, 2), False, False),
    ],
    ids=["right", "a decoy beside it", "far off", "facing away"],
)
def test_the_benchmark_judges_a_claim_by_the_truth(claimed, start, succeeded, wrong):
    engine = PlanarEngine(Scene(start=start, objects=[SceneObject(label="red ball", at=(3, 0))]))
    result = MissionResult(success=True)
    result.steps.add().result.data.update(dict(zip("xy", claimed, strict=True)))
    run = missions.judge(0, engine, engine.pose, result, 1.0)
    assert (run.succeeded, run.wrong_object) == (succeeded, wrong)


def bench(*arguments):
    return CliRunner().invoke(cli, ["bench", *arguments], catch_exceptions=False)


def test_the_benchmark_prints_one_json_object():
    done = bench("missions", "--rooms", "2", "--json")
    report = json.loads(done.stdout)
    assert done.exit_code == 0
    expected = {"missions": 2, "succeeded": 2, "wrong_object": 0, "contacts": 0, "falls": 0}
    assert {key: report[key] for key in expected} == expected


def test_the_benchmark_fails_when_the_ball_is_not_found(monkeypatch):
    monkeypatch.setattr(missions, "ORDER", "find the cat")
    done = bench("missions", "--rooms", "1")
    assert done.exit_code == 1
    assert "FAILED: Found no cat" in done.stdout


def test_the_rooms_differ_in_light_and_shade():
    rooms = [furnished_room(seed) for seed in range(12)]
    brightness = [room.light.brightness for room in rooms]
    assert max(brightness) > 2 * min(brightness)
    assert len({room.objects[0].colour for room in rooms}) == len(rooms)


@pytest.mark.long
@pytest.mark.timeout(1800)
def test_the_legged_robot_finds_the_ball_in_fifty_rooms():
    assert bench("missions", "--engine", "mujoco").exit_code == 0


@pytest.mark.long
def test_a_search_is_filmed(tmp_path):
    assert bench("film", "run.gif", "--seed", "3").exit_code == 0
    with Image.open(tmp_path / "run.gif") as film:
        assert film.n_frames > 100
