import math

import pytest

from shadowhound.simulation.conditions import STOCK, WIRED
from shadowhound.simulation.scene import Box, Scene

WALL_AHEAD = Scene(boxes=[Box(at=(1.5, 0), size=(0.2, 2))])


@pytest.mark.parametrize("link", [WIRED, STOCK])
def test_move_forward_two_meters_ends_within_ten_centimetres(avatar, link):
    robot = avatar(conditions=link)
    assert robot.do("Move forward 2 meters").success
    robot.wait(3)
    assert math.dist(robot.engine.pose.position, (2, 0)) < 0.1


def test_steps_follow_on_from_each_other_and_left_is_positive(avatar):
    robot = avatar()
    assert robot.do("forward 1 m, turn left 90 degrees, then forward 1 m").success
    assert robot.engine.pose == pytest.approx((1, 1, math.pi / 2), abs=0.12)


def test_goto_goes_round_what_stops_a_walk(avatar):
    robot = avatar(WALL_AHEAD)
    assert robot.skill("nav.walk", forward_m=3).reason == "blocked"
    assert robot.skill("nav.goto", x=3, y=0, yaw=1).success
    assert robot.engine.pose == pytest.approx((3, 0, 1), abs=0.15)
    assert robot.engine.contacts == 0


def test_a_held_velocity_is_guarded(avatar):
    robot = avatar(WALL_AHEAD)
    assert not robot.skill("nav.move", x=0.6, duration=30).success
    assert robot.engine.contacts == 0


def test_a_velocity_over_the_limit_is_refused_and_not_clamped(avatar):
    robot = avatar()
    assert robot.skill("nav.move", x=2, duration=1).reason == "over_speed_limit"
    assert robot.engine.distance_walked == 0


@pytest.mark.parametrize(("way", "top"), [("forward", 0.3), ("back", 0.2), ("left", 0.2)])
def test_slowly_halves_the_speed_but_keeps_the_robot_walking(avatar, way, top):
    robot = avatar()
    assert robot.do(f"slowly walk {way} 1 m").success
    commands = [record.navigation.action for record in robot.records]
    assert max(max(abs(command.vx), abs(command.vy)) for command in commands) == pytest.approx(top, abs=0.01)


def test_a_place_is_reached_by_the_name_that_it_was_given(avatar):
    robot = avatar()
    assert robot.do("mark this spot as the garden grotto").success
    assert robot.do("go to the garden grotto").success


def test_a_mission_stays_within_its_radius(avatar):
    robot = avatar(mission_radius=2)
    assert robot.do("walk forward 1.5 m, then walk forward 1.5 m").reason == "fenced"
    assert robot.engine.pose.x < 2
