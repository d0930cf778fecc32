import gc
import io
import math
import os
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from shadowhound.body.behaviour import Behaviour
from shadowhound.errors import UserError
from shadowhound.geometry import STILL, Point, Velocity
from shadowhound.senses import BodyState, Posture
from shadowhound.simulation.conditions import Conditions, Jump, Spell
from shadowhound.simulation.physics import legs
from shadowhound.simulation.physics.engine import MujocoEngine
from shadowhound.simulation.physics.model import MAX_SHAPES, OUR_GO2
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scene import Box, Disc, Light, Person, Scene, SceneObject, Wall
from shadowhound.simulation.scenes import furnished_room

FORWARD = Velocity(0.5, 0.0, 0.0)
OPEN_FLOOR = Scene()
WALL_AHEAD = Scene(walls=[Wall(points=[(2.05, -5), (2.05, 5)])])  # its face is at x = 2
OURS = mujoco.MjModel.from_xml_path(str(OUR_GO2))


def blind(scene=OPEN_FLOOR, **options):
    return MujocoEngine(scene, camera=False, **options)


def run(engine, command, seconds):
    return [engine.step(command, 0.02) for _ in range(round(seconds / 0.02))]


def pixels(engine):
    return np.asarray(Image.open(io.BytesIO(engine.photograph()().jpeg))).astype(int)


def red_centre(picture):
    rows, columns = np.nonzero(picture[..., 0] > 2.5 * picture[..., 1:].max(axis=2))
    return columns.mean(), rows.mean()


@pytest.fixture(params=["ours", "Unitree's"])
def model_file(request):
    return None if request.param == "ours" else request.getfixturevalue("shared") / "models/unitree_go2.xml"


@pytest.mark.parametrize(
    "command", [(0.15, 0, 0), (1.5, 0, 0), (-0.4, 0, 0), (0, 0.3, 0), (0, 0, -1.5), (0.6, 0.2, 1)]
)
def test_it_trots_at_the_commanded_velocity(model_file, command):
    engine = blind(model_file=model_file)
    run(engine, Velocity(*command), 4)
    velocities = [(engine.step(Velocity(*command), 0.01), engine.velocity)[1] for _ in range(204)]
    assert np.mean(velocities, axis=0) == pytest.approx(command, abs=0.03)


def test_it_stops_as_the_planar_body_does_and_then_stands_on_four_still_feet(model_file):
    physics, planar = blind(model_file=model_file), PlanarEngine(Scene())
    for engine in (physics, planar):
        run(engine, FORWARD, 3)
        run(engine, STILL, 3)
    assert physics.pose == pytest.approx(planar.pose, abs=0.05)
    rest = physics.data.qpos.copy()
    run(physics, STILL, 30)
    assert physics.data.qpos[:3] == pytest.approx(rest[:3], abs=0.005)
    assert physics.data.ncon == 4


def test_random_commands_neither_topple_it_nor_exceed_a_motors_torque(model_file):
    engine, chance, peak = blind(model_file=model_file), random.Random(1), np.zeros(12)
    for _ in range(40):
        command = Velocity(chance.uniform(-0.5, 1), chance.uniform(-0.4, 0.4), chance.uniform(-1.5, 1.5))
        for _ in range(chance.randint(5, 120)):
            engine.step(command, 0.02)
            peak = np.maximum(peak, np.abs(engine.data.actuator_force))
    assert not engine.falls
    assert (peak <= [23.7, 23.7, 45.43] * 4).all()


def test_with_feeble_motors_it_collapses(tmp_path):
    (weak := tmp_path / "weak.xml").write_text(OUR_GO2.read_text().replace("-45.4 45.4", "-1 1"))
    engine = blind(model_file=weak)
    assert run(engine, STILL, 3)[-1].state.posture is Posture.FALLEN


@pytest.mark.parametrize(("newtons", "falls"), [(50, 0), (600, 1)])
def test_a_shove_is_ridden_out_or_ends_in_a_fall(newtons, falls):
    engine = blind()
    run(engine, FORWARD, 2)
    engine.data.xfrc_applied[1, 1] = newtons
    run(engine, FORWARD, 0.2)
    engine.data.xfrc_applied[:] = 0
    posture = run(engine, FORWARD, 3)[-1].state.posture
    assert (engine.falls, posture) == (falls, Posture.FALLEN if falls else Posture.STANDING)


def test_it_sits_lies_and_rises_and_walks_only_when_standing(model_file):
    engine = blind(model_file=model_file)
    run(engine, FORWARD, 2)
    for name, posture, height in [("sit", Posture.SITTING, 0.24), ("lie", Posture.LYING, 0.125)]:
        engine.perform(Behaviour(name))
        states = [senses.state for senses in run(engine, FORWARD, 4)]
        assert states[0].busy
        assert states[0].posture is not posture
        assert states[-1] == BodyState(posture)
        assert engine.data.qpos[2] == pytest.approx(height, abs=0.015)
        assert abs(engine.velocity.vx) < 0.01
    engine.perform(Behaviour("stand"))
    assert run(engine, FORWARD, 4)[-1].state == BodyState(Posture.STANDING)
    assert engine.velocity.vx == pytest.approx(0.5, abs=0.1)
    assert not engine.falls


def test_a_wall_stops_it_and_the_touch_is_reported():
    engine = blind(WALL_AHEAD)
    touching = [senses.contact for senses in run(engine, Velocity(0.3, 0, 0), 7)]
    assert (touching[0], touching[-1]) == (False, True)
    assert [(touch.what, touch.moving_into) for touch in engine.touches] == [("wall", True)]
    assert 1.6 < engine.pose.x < 1.8


def test_a_thing_under_the_lidar_is_felt_by_the_feet():
    engine = blind(Scene(boxes=[Box(name="shoe", at=(1, 0), size=(0.1, 0.6), height=0.1)]))
    scans = [senses.scan for senses in run(engine, FORWARD, 3) if senses.scan]
    assert all(np.isinf(scan.ranges).all() for scan in scans)
    assert engine.touches[0].what == "shoe"


def test_someone_who_walks_into_a_standing_robot_is_not_its_doing():
    engine = blind(Scene(people=[Person(waypoints=[(0, 2), (0, 0.3)])]))
    run(engine, STILL, 3)
    assert (engine.touches[0].what, engine.touches[0].moving_into) == ("person", False)


def test_the_senses_hold_no_detections_and_suffer_the_links_faults():
    scene = WALL_AHEAD.model_copy(update={"objects": (SceneObject(label="red ball", at=(1.5, 1)),)})
    faults = Conditions(silences=(Spell(1, 9, ("scan",)),), jumps=(Jump(time=1, x=0.5),))
    engine = MujocoEngine(scene, conditions=faults)
    early, late = run(engine, STILL, 1), run(engine, STILL, 1)
    assert not any(senses.sighting for senses in early + late)
    assert not engine.describe().detection_fov
    assert next(s.scan for s in early if s.scan).ranges[180] == pytest.approx(2, abs=0.05)
    assert not any(senses.scan for senses in late)
    assert late[-1].odometry.pose.x == pytest.approx(0.5, abs=0.01)
    assert engine.photograph()().pose.x == pytest.approx(0.5, abs=0.01)


def test_a_run_repeats_exactly_however_its_time_is_divided():
    whole, divided = blind(furnished_room(1)), blind(furnished_room(1))
    whole.step(Velocity(0.2, 0, 1), 2.1)
    for _ in range(700):
        divided.step(Velocity(0.2, 0, 1), 0.003)
    assert (whole.data.qpos == divided.data.qpos).all()


@given(st.floats(-0.15, 0.15), st.floats(-0.05, 0.15), st.floats(-0.34, -0.15), st.sampled_from(legs.LEGS))
def test_the_legs_angles_put_the_foot_where_it_was_asked(x, out, z, leg):
    side, data = 1 if leg[1] == "L" else -1, mujoco.MjData(OURS)
    for joint, angle in zip(("hip", "thigh", "calf"), legs.reach(x, side * out, z, side), strict=True):
        data.joint(f"{leg}_{joint}_joint").qpos = angle
    mujoco.mj_kinematics(OURS, data)
    assert data.geom(leg).xpos - data.body(f"{leg}_hip").xpos == pytest.approx((x, side * out, z))


def test_our_model_agrees_with_unitrees(shared):
    ours, theirs = blind(), blind(model_file=shared / "models/unitree_go2.xml")
    for engine in (ours, theirs):
        mujoco.mj_forward(engine.model, engine.data)
    for joint in legs.JOINTS:
        body = joint.removesuffix("_joint")
        assert ours.model.joint(joint).range == pytest.approx(theirs.model.joint(joint).range, abs=0.001)
        assert ours.model.body(body).mass == pytest.approx(theirs.model.body(body).mass, abs=0.001)
        assert ours.data.body(body).xpos == pytest.approx(theirs.data.body(body).xpos)
        assert ours.data.body(body).xipos == pytest.approx(theirs.data.body(body).xipos, abs=0.02)
    assert ours.model.actuator_forcerange == pytest.approx(theirs.model.actuator_forcerange, abs=0.05)
    assert ours.model.body_subtreemass[1] == pytest.approx(theirs.model.body_subtreemass[1], abs=0.01)
    assert ours.data.subtree_com[1] == pytest.approx(theirs.data.subtree_com[1], abs=0.005)
    assert ours.data.crb[1, :3] == pytest.approx(theirs.data.crb[1, :3], rel=0.12)  # the whole inertia


@pytest.mark.parametrize("at", [(2.5, 0), (1.8, 1.2), (3, -2.2)])
def test_a_ball_appears_where_the_real_lens_would_put_it(at):
    picture = pixels(MujocoEngine(Scene(objects=[SceneObject(label="red ball", at=at, size=0.1)])))
    x, y = -at[1] / (at[0] - 0.33), (0.36 - 0.05) / (at[0] - 0.33)
    bend = 1 - 0.3546 * (x * x + y * y) + 0.1021 * (x * x + y * y) ** 2
    full_size = np.array([639.2 + 864.4 * x * bend, 373.3 + 863.7 * y * bend])
    assert red_centre(picture) == pytest.approx((full_size + 0.5) * picture.shape[1] / 1280 - 0.5, abs=0.7)


def test_a_photograph_shows_the_moment_it_was_taken_though_it_is_drawn_later_on_another_thread():
    engine = MujocoEngine(Scene(objects=[SceneObject(label="red ball", at=(2.5, 0))]))
    at_once, later = engine.photograph()(), engine.photograph()
    run(engine, Velocity(0, 0, 1), 1)
    with ThreadPoolExecutor(1) as thread:
        frame = thread.submit(later).result()
    assert (frame.jpeg, frame.pose, frame.stamp) == (at_once.jpeg, at_once.pose, 0)


def test_discarding_one_engine_leaves_anothers_camera_working():
    old, new = MujocoEngine(furnished_room(1)), MujocoEngine(furnished_room(2))
    pixels(old)
    before = pixels(new)
    del old
    gc.collect()
    pixels(MujocoEngine(Scene()))
    assert (pixels(new) == before).all()
    run(new, Velocity(0, 0, 1), 1)
    assert (pixels(new) != before).any()


def test_colours_and_light_show_in_the_picture():
    def wall(paint, **light):
        scene = Scene(walls=[Wall(points=[(2, -5), (2, 5)], colour=paint)], light=Light(**light))
        return pixels(MujocoEngine(scene))[100, 240]

    assert wall("teal")[0] < 5 < wall("teal")[1]
    assert wall("gray", brightness=0.5) == pytest.approx(wall("gray") / 2, abs=3)
    assert wall("gray", colour="red")[1] < 5


def test_a_sitting_robot_says_that_its_camera_looks_up():
    engine = MujocoEngine(Scene())
    engine.perform(Behaviour("sit"))
    run(engine, STILL, 2)
    mounting, lens = engine.photograph()().mounting, engine.data.camera("front_camera")
    assert mounting.height == pytest.approx(lens.xpos[2], abs=0.02)
    assert mounting.forward == pytest.approx(engine.pose.relative(Point(*lens.xpos[:2])).x, abs=0.02)
    assert mounting.pitch == pytest.approx(math.asin(lens.xmat[8]), abs=0.03)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (None, "Error opening"),
        ("<mujoco><worldbody>", "XML"),
        ("<mujoco/>", "no motor with a ctrlrange drives FL_hip_joint"),
        (OUR_GO2.read_text().replace("<freejoint/>", ""), "one free body"),
    ],
    ids=["missing", "malformed", "empty", "fixed"],
)
def test_a_model_file_that_is_no_go2_gets_one_line_that_names_it(tmp_path, text, complaint):
    path = tmp_path / "robot.xml"
    if text:
        path.write_text(text)
    with pytest.raises(UserError, match=complaint) as caught:
        blind(model_file=path)
    assert str(path) in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_scene_too_large_for_the_physics_is_refused():
    with pytest.raises(UserError, match=f"limit of {MAX_SHAPES}"):
        blind(Scene(discs=[Disc(at=(5, 5), radius=0.1)] * (MAX_SHAPES + 1)))


@pytest.mark.parametrize(
    ("preamble", "environment", "remedy"),
    [
        ("sys.modules['mujoco'] = None", {}, "pip install '.[mujoco]'"),
        ("", {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent"}, "apt install libegl1"),
    ],
    ids=["extra", "OpenGL"],
)
def test_what_is_not_installed_gets_one_line_with_the_remedy(preamble, environment, remedy):
    program = f"import sys\n{preamble}\nfrom shadowhound_cli.main import main\nmain()"
    arguments = ["bench", "missions", "--engine", "mujoco", "--rooms", "1"]
    environment = os.environ | {"MUJOCO_GL": ""} | environment
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert remedy in done.stderr
    assert len(done.stderr.splitlines()) == 1
