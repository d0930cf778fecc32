"""From pixels to positions in odom."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from shadowhound.budgets import load_budgets
from shadowhound.geometry import Pose, Velocity
from shadowhound.perception import optics
from shadowhound.perception.box import Box
from shadowhound.perception.colour import ColourDetector
from shadowhound.perception.detector import BadFrame
from shadowhound.perception.perceiver import Perceiver
from shadowhound.perception.ranging import place
from shadowhound.senses import Frame, Mounting
from shadowhound.simulation.conditions import Conditions
from shadowhound.simulation.go2 import CAMERA_LENS
from shadowhound.simulation.physics.engine import MujocoEngine
from tests.perception.pictures import Held, SlowColours, errors, frame_of, room, thing

BUDGETS = load_budgets().perception


def detections(frame):
    return [seen.detection for seen in Perceiver([ColourDetector()], BUDGETS).see(frame).seen]


def turning(engine, rate, frames):
    """A frame every tenth of a second."""
    for _ in range(frames):
        engine.step(Velocity(0, 0, rate), 0.1)
        yield engine.photograph()()


@given(st.floats(0, 1280), st.floats(0, 720))
def test_undistorting_a_pixel_and_projecting_it_again_gives_it_back(x, y):
    assert optics.pixels(CAMERA_LENS, optics.rays(CAMERA_LENS, (x, y))) == pytest.approx((x, y), abs=0.1)


@given(st.floats(1.2, 4), st.floats(-0.5, 0.5), st.floats(-3, 3), st.floats(-0.1, 0.2))
def test_the_floor_alone_places_a_ball_whatever_the_pose_and_the_cameras_pitch(far, bearing, yaw, pitch):
    pose, mounting = Pose(5, -2, yaw), Mounting(0.33, 0.05, 0.36, pitch=pitch)
    middle = np.array([far * math.cos(bearing), far * math.sin(bearing), 0.11 - 0.36])
    surface = np.random.default_rng(0).normal(size=(2000, 3))
    surface *= 0.11 / np.linalg.norm(surface, axis=1, keepdims=True)
    pixels = optics.pixels(CAMERA_LENS, (middle + surface) @ optics.rotation(mounting)) / (1280, 720)
    box = Box(*pixels.min(axis=0), *pixels.max(axis=0))
    placed = place(Frame(0, b"", CAMERA_LENS, mounting, pose), box, is_ball=True)
    assert math.dist(placed.position, pose.offset(0.33 + middle[0], 0.05 + middle[1])) < 0.04
    assert placed.width == pytest.approx(0.22, abs=0.03)


def test_what_is_above_the_horizon_and_unseen_by_the_lidar_is_not_placed():
    frame = Frame(0, b"", CAMERA_LENS, Mounting(0.33, 0, 0.36), Pose(0, 0, 0))
    assert place(frame, Box(0.4, 0.1, 0.5, 0.2)) is None


def test_the_lidar_corrects_a_camera_that_has_nodded():
    frame = frame_of(thing("red ball", 3.5, 0.5))
    nodded = replace(frame, mounting=replace(frame.mounting, pitch=math.radians(1.2)))
    assert max(errors(detections(nodded), (3.5, 0.5))) < 0.1
    assert min(errors(detections(replace(nodded, scan=None)), (3.5, 0.5))) > 0.4


def test_a_ball_under_the_lidar_is_not_placed_on_the_wall_behind_it():
    engine = MujocoEngine(room(thing("red ball", 2.5, 0)), conditions=Conditions(scan_floor=0.39))
    (error,) = errors(detections(engine.photograph()()), (2.5, 0))
    assert error < 0.15


def test_a_ball_stays_put_while_the_robot_turns_past_it_and_its_scans_lag():
    scene = room(thing("red ball", 0, 3), start=(0, 0, -0.2))
    engine = MujocoEngine(scene, conditions=Conditions(scan_hz=3))
    found = [detection for frame in turning(engine, 1.5, 24) for detection in detections(frame)]
    assert len(found) >= 6
    assert max(errors(found, (0, 3))) < 0.15  # a tenth of a second's turn would be 0.45 m


def test_tracking_carries_a_slow_detectors_find_through_a_turn():
    engine, held = MujocoEngine(room(thing("red ball", 2.5, 0.8))), Held()
    perceiver = Perceiver([SlowColours()], BUDGETS, submit=held)
    assert not any(perceiver.see(frame).seen for frame in turning(engine, 0.8, 4))
    assert len(held.jobs) == 1
    held.finish()
    views = [perceiver.see(frame) for frame in turning(engine, 0.8, 10)]
    assert [len(view.seen) for view in views] == [1] * 10
    assert max(errors([view.seen[0].detection for view in views], (2.5, 0.8))) < 0.15
    assert views[-1].seen[0].box.left - views[0].seen[0].box.left > 0.2


def test_a_slow_detectors_find_is_placed_by_its_keyframes_pose_though_the_robot_has_turned_away():
    engine, held = MujocoEngine(room(thing("red ball", 2.5, 0))), Held()
    perceiver = Perceiver([SlowColours()], BUDGETS, submit=held)
    *frames, last = turning(engine, 2, 14)
    for frame in frames:
        perceiver.see(frame)
    held.finish()
    view = perceiver.see(last)
    assert not view.seen
    assert (view.late[0].stamp, view.examined.pose) == (frames[0].stamp, frames[0].pose)
    assert max(errors(view.late[0].detections, (2.5, 0))) < 0.15


def test_a_track_ends_when_its_thing_has_gone():
    perceiver = Perceiver([SlowColours()], BUDGETS)
    there, gone = frame_of(thing("red ball", 2, 0)), frame_of()
    frames = [replace(frame, stamp=index / 10) for index, frame in enumerate((there, there, gone))]
    assert [len(perceiver.see(frame).seen) for frame in frames] == [0, 1, 0]


def test_a_broken_frame_is_named_as_such():
    frame = frame_of()
    for broken in (
        replace(frame, jpeg=frame.jpeg[:900]),
        replace(frame, jpeg=b""),
        replace(frame, lens=replace(frame.lens, fx=0)),
        replace(frame, pose=Pose(math.nan, 0, 0)),
    ):
        with pytest.raises(BadFrame):
            detections(broken)
