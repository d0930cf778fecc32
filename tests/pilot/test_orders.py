import itertools
import math
import subprocess
import sys

import numpy as np
import pytest
from msgspec.structs import replace

from shadowhound.geometry import STILL, Point, Velocity, wrap
from shadowhound.navigation.gait import COMMAND_ACCEL, COMMAND_TURN_ACCEL
from shadowhound.navigation.parameters import Tuning
from shadowhound.pilot.orders import Fence, GoTo, Halt, Limits, Move, Rotate, SetEmergencyStop, Walk
from shadowhound.pilot.pilot import Pilot
from shadowhound.simulation.conditions import STOCK, Spell
from shadowhound.simulation.scene import Disc, Person, Scene, Wall
from tests.pilot.rig import BUDGETS, Rig, room

BODIES = {
    "nominal": {},
    "stock": {"conditions": STOCK},
    "eager": {"conditions": STOCK, "deadband": 0.2, "linear_gain": 1.3, "turn_gain": 2.45},
    "sluggish": {"deadband": 0.2, "linear_gain": 0.7, "turn_gain": 0.7, "linear_lag": 0.8, "turn_lag": 1.1},
    "at 200 Hz": {"rate": 200, "deadband": 0.2, "linear_gain": 0.92, "turn_gain": 2.45},
}
bodies = pytest.mark.parametrize("body", BODIES.values(), ids=BODIES)
PATIENT = replace(BUDGETS, not_moving_timeout_s=10)
IMPATIENT = replace(BUDGETS, blocked_timeout_s=0.5)
WALL_AHEAD = room(walls=(Wall(points=((1.5, -1), (1.5, 1))),))


@bodies
@pytest.mark.parametrize(("forward", "left"), [(2, 0), (-0.5, 0.7), (0.12, 0)])
def test_a_walk_ends_within_ten_centimetres_and_at_rest(body, forward, left):
    rig = Rig(**body)
    assert rig.do(Walk(forward, left)).success
    assert math.hypot(*rig.engine.velocity) < 0.05
    rig.wait(3)
    assert math.dist(rig.engine.pose.position, (forward, left)) < 0.1
    assert abs(rig.engine.pose.yaw) < math.radians(5)


@bodies
@pytest.mark.parametrize("degrees", [10, -90, 400])
def test_a_rotation_turns_the_whole_way_to_within_five_degrees(body, degrees):
    rig = Rig(**body)
    assert rig.do(Rotate(math.radians(degrees))).success
    rig.wait(3)
    assert abs(wrap(rig.engine.pose.yaw - math.radians(degrees))) < math.radians(5)
    turned = sum(command.wz for command in rig.commands) * rig.dt * body.get("turn_gain", 1)
    assert turned == pytest.approx(math.radians(degrees), abs=0.3)


@bodies
def test_a_goto_arrives_without_circling(body):
    rig = Rig(room(discs=(Disc(at=(1.2, 0.5), radius=0.3),)), **body)
    assert rig.do(GoTo(Point(2.5, 1.0), yaw=-1.0)).success
    rig.wait(3)
    assert math.dist(rig.engine.pose.position, (2.5, 1.0)) < 0.15
    assert abs(rig.engine.pose.yaw + 1) < math.radians(5)
    assert rig.engine.distance_walked < 4


def test_a_goto_turns_round_and_walks_head_first_with_bounded_acceleration():
    rig = Rig(conditions=STOCK)
    assert rig.do(GoTo(Point(-3, 0.5))).success
    commands = np.array(rig.commands)
    assert commands[:, 0].min() > -0.1
    assert commands[:, 0].max() == pytest.approx(0.6, abs=0.02)
    most = np.array([COMMAND_ACCEL, COMMAND_ACCEL, COMMAND_TURN_ACCEL]) * rig.dt
    assert (np.abs(np.diff(commands, axis=0)) <= most + 1e-9).all()


@pytest.mark.parametrize(("body", "turn_limit"), [("nominal", 1), ("stock", 0.3), ("sluggish", 1)])
def test_turning_round_on_open_floor_is_not_being_stuck(body, turn_limit):
    rig = Rig(**BODIES[body])
    assert rig.do(GoTo(Point(-1, 0.2)), limits=Limits(turn=turn_limit)).success
    assert not any(sample.stuck for sample in rig.progress())
    assert not rig.notices("recovery")


def test_a_robot_that_makes_no_headway_is_stuck_until_it_moves_again():
    rig = Rig(ignores_commands=(Spell(0, 5),), pilot=Pilot(PATIENT))
    assert rig.do(GoTo(Point(2, 0))).success
    assert [stuck for stuck, _ in itertools.groupby(s.stuck for s in rig.progress())] == [False, True, False]
    assert rig.notices("recovery")


def square(x, y, half):
    return tuple(Point(x + dx * half, y + dy * half) for dx, dy in ((-1, -1), (1, -1), (1, 1), (-1, 1)))


@pytest.mark.parametrize(
    ("contents", "fence", "reason"),
    [
        ({"discs": (Disc(at=(2.5, 0), radius=0.15),)}, Fence(centre=Point(0, 0), radius=20), "goal_blocked"),
        ({"walls": (Wall(points=square(0, 0, 1), closed=True),)}, Fence((), Point(0, 0), 3.5), "enclosed"),
        ({}, Fence(keep_out=((Point(1, -5), Point(1.5, -5), Point(1.5, 5), Point(1, 5)),)), "fenced"),
    ],
)
def test_the_fence_is_blamed_for_the_lack_of_a_route_only_if_it_is_the_cause(contents, fence, reason):
    scene = Scene(**contents) if contents else room()
    finished = Rig(scene, pilot=Pilot(IMPATIENT)).do(GoTo(Point(2.5, 0)), fence=fence)
    assert finished.reason == reason
    assert ("keep-out zone" in finished.message) == (reason == "fenced")


def test_a_tuned_pace_slows_a_goto():
    rig = Rig(pilot=Pilot(BUDGETS, tuning=Tuning(pace=0.5)))
    assert rig.do(GoTo(Point(2, 0))).success
    assert max(command.vx for command in rig.commands[:150]) == pytest.approx(0.3, abs=0.02)


def test_a_stand_off_is_not_taken_up_behind_a_wall():
    wall = Wall(points=((1.5, -1.5), (1.5, 1.5)))
    rig = Rig(room(walls=(wall,), discs=(Disc(at=(2.2, 0), radius=0.11),)))
    assert rig.do(GoTo(Point(2.2, 0), stand_off=1.3)).success
    pose = rig.engine.pose
    assert pose.x > 1.5
    assert math.dist(pose.position, (2.2, 0)) == pytest.approx(1.3, abs=0.15)
    assert abs(pose.bearing(Point(2.2, 0))) < 0.15


def test_following_a_person_with_a_stream_of_goals_is_smooth():
    leader = Person(waypoints=((2, 0), (6, 0), (6, 5)), speed=0.45)
    rig = Rig(room(8, people=(leader,)), STOCK)
    for _ in range(60):
        rig.begin(GoTo(rig.engine.people[0], stand_off=1.2))
        rig.wait(0.25)
    cruising = np.array(rig.commands[150:])
    assert np.hypot(cruising[:, 0], cruising[:, 1]).min() > 0.1
    assert np.abs(cruising[:250, 2]).max() < 0.1  # no weaving while the leader goes straight
    assert np.abs(np.diff(cruising, axis=0)).sum() / (len(cruising) * rig.dt) < 1.5
    assert 1 < math.dist(rig.engine.pose.position, rig.engine.people[0]) < 2.3
    assert {finished.reason for finished in rig.finished()} == {"replaced"}


def test_a_walk_waits_at_a_wall_then_fails_without_a_detour_or_a_stutter():
    rig = Rig(WALL_AHEAD, STOCK)
    finished = rig.do(Walk(3, 0))
    assert (finished.success, finished.reason) == (False, "blocked")
    assert finished.error == pytest.approx(3 - rig.engine.pose.x, abs=0.02)
    assert abs(rig.engine.pose.y) < 0.05
    assert set(rig.commands[-200:]) == {STILL}
    assert rig.notices("guard_holding")


def test_a_move_goes_at_its_velocity_for_its_time():
    rig = Rig()
    assert rig.do(Move(Velocity(0.4, 0, 0), 3)).success
    assert rig.engine.pose.x == pytest.approx(1.2, abs=0.05)


def test_a_move_that_the_guard_holds_back_fails():
    assert Rig(WALL_AHEAD).do(Move(Velocity(0.5, 0, 0), 8)).reason == "blocked"


@pytest.mark.parametrize(
    "order", [Move(Velocity(0.4, 0, 0), 1), Walk(0.3, 0), Rotate(0.2), GoTo(Point(2, 0))]
)
def test_a_body_that_ignores_commands_is_never_reported_as_a_success(order):
    finished = Rig(ignores_commands=(Spell(),)).do(order)
    assert (finished.success, finished.reason) == (False, "not_moving")


def test_every_order_finishes_once_and_a_replacement_does_not_pause():
    rig = Rig()
    rig.begin(Walk(3, 0))
    rig.wait(2)
    rig.begin(Rotate(1))
    rig.begin(Walk(2, 0))
    assert min(command.vx for command in rig.wait(0.5)) > 0.5
    rig.pilot.request(Halt("stopped"))
    rig.pilot.request(Halt("stopped"))
    assert set(rig.wait(2)) == {STILL}
    endings = [(finished.order_id, finished.reason) for finished in rig.finished()]
    assert endings == [(1, "replaced"), (2, "replaced"), (3, "stopped")]


def test_the_emergency_stop_refuses_orders_until_released_and_nothing_resumes():
    rig = Rig()
    rig.begin(Walk(3, 0))
    rig.wait(1)
    rig.pilot.request(SetEmergencyStop(latched=True))
    rig.begin(Walk(1, 0))
    assert set(rig.wait(1)) == {STILL}
    rig.pilot.request(SetEmergencyStop(latched=False))
    assert set(rig.wait(1)) == {STILL}
    assert [finished.reason for finished in rig.finished()] == ["emergency_stop"] * 2
    assert rig.do(Walk(0.5, 0)).success


def test_an_order_can_tighten_the_limits_but_not_loosen_them():
    rig = Rig()
    rig.do(Move(Velocity(9, 9, 9), 1), limits=Limits(forward=0.25, sideways=5, turn=5))
    assert np.max(rig.commands, axis=0) == pytest.approx([0.25, 0.3, 1.0], abs=0.01)


@pytest.mark.parametrize(
    ("order", "options"),
    [
        (Walk(math.nan, 0), {}),
        (Rotate(math.inf), {}),
        (Move(Velocity(0.1, math.nan, 0), 1), {}),
        (Move(Velocity(0.1, 0, 0), -1), {}),
        (GoTo(Point(1e300, 0)), {}),
        (GoTo(Point(1, 0), yaw=math.nan), {}),
        (Walk(1, 0), {"limits": Limits(forward=math.nan)}),
        (Walk(1, 0), {"fence": Fence(centre=Point(0, 0), radius=math.nan)}),
        (Walk(1, 0), {"fence": Fence(keep_out=((Point(math.nan, 0), Point(1, 1), Point(0, 1)),))}),
    ],
)
def test_an_order_with_a_senseless_number_moves_nothing(order, options):
    rig = Rig()
    assert rig.do(order, **options).reason == "invalid_order"
    assert set(rig.commands) == {STILL}


def test_progress_comes_at_the_log_rate_with_a_histogram_in_odom():
    rig = Rig(room(start=(0, 0, 1.0), discs=(Disc(at=(0, -0.7), radius=0.1),)), rate=200)
    rig.wait(0.5)
    rig.begin(GoTo(Point(3, 3)))
    rig.wait(1)
    samples = rig.progress()
    assert len(samples) == 10
    first = samples[0]
    assert first.histogram.shape == (144,)
    assert first.histogram[36] > first.safety_threshold > first.histogram[108]
    assert samples[-1].selected_direction == pytest.approx(math.pi / 4, abs=0.3)


def test_the_same_seed_gives_the_same_commands():
    first, second = (Rig(WALL_AHEAD, STOCK, seed=3) for _ in range(2))
    for rig in (first, second):
        rig.begin(GoTo(Point(3, 0)))
        rig.wait(4)
    assert first.commands == second.commands


def test_orders_and_events_load_no_compiler():
    code = "import sys, shadowhound.pilot.orders, shadowhound.pilot.events; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
