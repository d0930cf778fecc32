import math

import numpy as np
import pytest

from shadowhound.geometry import Point, Pose, Velocity
from shadowhound.navigation.obstacle_map import CAPACITY, ObstacleMap, Sight
from shadowhound.navigation.sweep import Sweep
from shadowhound.pilot.orders import GoTo, Move
from shadowhound.senses import Scan
from shadowhound.simulation.conditions import STOCK
from shadowhound.simulation.scene import Disc, Person
from tests.pilot.rig import Rig, room

NOTHING = np.empty((0, 2))
HERE = Pose(0.0, 0.0, 0.0)


def sweep(distance):
    return Sweep(0.0, np.full(360, distance), -math.pi, math.tau / 360, 0.0)


def test_a_scan_gives_a_point_only_for_each_ray_that_measured_something():
    ranges = np.array([1, math.inf, 2, math.nan, 0, 0.05, 11, -math.inf], np.float32)
    scan = Scan(0.0, ranges, 0.0, math.tau / 8, range_min=0.1, range_max=10)
    np.testing.assert_allclose(scan.points(), [(1, 0), (0, 2)], atol=1e-9)
    np.testing.assert_allclose(scan.points(Pose(5, 5, math.pi / 2)), [(5, 6), (3, 5)], atol=1e-9)


def test_the_gait_is_learnt_from_a_few_seconds_of_walking():
    truth = {"linear_gain": 0.8, "turn_gain": 2.45, "linear_lag": 0.65, "turn_lag": 0.45}
    rig = Rig(conditions=STOCK, command_delay=0.22, **truth)
    rig.do(Move(Velocity(0.4, 0, 0.6), 2))
    gait = rig.pilot.odometer.gait
    assert {name: getattr(gait.likely, name) for name in truth} == pytest.approx(truth, rel=0.12)
    assert gait.likely.delay == pytest.approx(0.22, abs=0.05)
    assert (gait.cautious.linear_gain, gait.cautious.turn_lag) == (1, 0.6)  # never below the defaults


@pytest.mark.parametrize(
    ("faults", "skew"),
    [
        ({}, 0),
        ({"odometry_delay": 0.3}, 0),
        ({"odometry_delay": 0.3, "stamped_on_arrival": ("odometry",)}, 0.3),
        ({"sense_delay": 0.3, "stamped_on_arrival": ("scan",)}, -0.3),
    ],
)
def test_the_true_skew_between_odometry_and_scans_is_found(faults, skew):
    rig = Rig(room(2.5), **faults)
    assert rig.do(GoTo(Point(-1, 1))).success
    assert rig.pilot.surroundings.skew.seconds == skew


def test_a_walker_is_tracked_and_furniture_is_not():
    person = Person(waypoints=((2, -2), (2, 2)), speed=1.0)
    rig = Rig(room(3, people=(person,), discs=(Disc(at=(-1, 1), radius=0.25),)), STOCK)
    rig.begin(Move(Velocity(0.2, 0, 0.5), 3))
    rig.wait(2.5)
    (mover,) = rig.pilot.surroundings.movers.tracked
    assert math.dist(mover.centre, rig.engine.people[0]) < 0.35
    assert mover.velocity == pytest.approx((0, 1), abs=0.25)


@pytest.mark.parametrize(
    ("robot_x", "rays", "remembered"),
    [
        (0.0, 5.0, False),
        (0.0, math.inf, False),
        (0.0, 1.0, True),
        (1.4, math.inf, True),
        (-2, math.inf, True),
    ],
    ids=["seen through", "gone", "hidden", "too near to see", "too far to see"],
)
def test_a_point_is_forgotten_only_when_it_would_have_been_seen(robot_x, rays, remembered):
    memory, sight = ObstacleMap(), Sight(near=0.7, far=4.0)
    memory.add(sweep(2.0), HERE, np.array([[2.0, 0.0]]), sight, 0.1)
    for _ in range(12):
        memory.add(sweep(rays), Pose(float(robot_x), 0.0, 0.0), NOTHING, sight, 0.1)
    assert len(memory.points) == remembered


def test_a_full_map_gives_up_its_farthest_points_for_near_ones():
    memory, chance = ObstacleMap(), np.random.default_rng(0)
    for _ in range(200):
        memory.add(sweep(0.2), HERE, chance.uniform(-5.5, 5.5, (360, 2)), Sight(0.2, 8.0), 0.1)
        assert len(memory.points) <= CAPACITY
    memory.add(sweep(0.2), HERE, np.array([[0.5, 0.5]]), Sight(0.2, 8.0), 0.1)
    assert np.hypot(*(memory.points[:, :2] - 0.5).T).min() < 0.07
