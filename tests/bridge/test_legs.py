import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadowhound.body.behaviour import HALT, Behaviour
from shadowhound.body.sport import BALANCE_STAND, RISE_SIT, SPORTS, STOP_MOVE
from shadowhound.budgets import load_budgets
from shadowhound.geometry import STILL, Velocity
from shadowhound_bridge.go2_state import LOCKED, SITTING, WALKING
from shadowhound_bridge.legs import DRIVER_STOP, Legs

WALK = Velocity(0.4, 0.0, 0.0)


class Wire:
    def __init__(self, mode=1):
        self.mode, self.now, self.velocities, self.requests = mode, 0.0, [], []
        ids = {name: sport.old_id for name, sport in SPORTS.items()}
        self.legs = Legs(self, ids, DRIVER_STOP, load_budgets().bridge, lambda: self.now)

    def send_velocity(self, velocity):
        self.velocities.append(velocity)

    def send_request(self, api_id, parameter=""):
        self.requests.append((api_id, parameter) if parameter else api_id)

    def wait(self, seconds):
        for _ in range(round(seconds * 10)):
            self.now += 0.1
            self.legs.beat()


@given(st.builds(Velocity, st.floats(), st.floats(), st.floats()))
def test_whatever_is_asked_what_goes_out_is_bounded_and_never_all_zero(velocity):
    wire = Wire()
    wire.legs.actuate(velocity)
    (sent,) = wire.velocities
    assert sent != STILL
    assert all(abs(part) <= 1.5 for part in sent)
    assert sent == DRIVER_STOP or all(map(math.isfinite, velocity))


def test_a_stop_is_repeated_for_a_while_and_then_the_wire_is_left_alone():
    wire = Wire()
    wire.legs.actuate(WALK)
    wire.legs.actuate(STILL)
    wire.wait(5)
    assert wire.requests[-1] == STOP_MOVE
    assert set(wire.velocities[1:]) == {DRIVER_STOP}
    assert len(wire.velocities[1:]) in (10, 11)


def test_a_locked_robot_is_unlocked_again_and_again_until_it_walks():
    wire = Wire(LOCKED)
    wire.legs.actuate(WALK)
    wire.wait(1)
    wire.mode = WALKING
    wire.wait(1)
    assert wire.requests == [BALANCE_STAND] * 2


def test_a_robot_that_is_locked_from_its_remote_mid_walk_stays_locked_until_a_new_walk():
    wire = Wire(WALKING)
    wire.legs.actuate(WALK)
    wire.mode, wire.requests = LOCKED, []
    for velocity in (WALK, STILL, WALK, STILL):  # as the guard or a recovery might ask
        wire.legs.actuate(velocity)
        wire.wait(0.8)
    assert BALANCE_STAND not in wire.requests
    wire.wait(1)
    wire.legs.actuate(WALK)
    assert wire.requests[-1] == BALANCE_STAND


def test_a_robot_that_reports_no_mode_is_unlocked_after_each_behaviour():
    wire = Wire(None)
    wire.legs.perform(Behaviour("stand"))
    wire.legs.actuate(WALK)
    wire.wait(2)
    assert wire.requests == [1004, BALANCE_STAND]


@pytest.mark.parametrize(
    ("mode", "behaviour", "sent"),
    [
        (SITTING, Behaviour("stand"), RISE_SIT),
        (1, HALT, STOP_MOVE),
        (1, Behaviour("switch_gait", (2.0,)), (1011, '{"data": 2}')),
        (1, Behaviour("euler", (0.1, 0.2, 0.3)), (1007, '{"x": 0.1, "y": 0.2, "z": 0.3}')),
    ],
)
def test_a_behaviour_is_sent_as_the_driver_expects_it(mode, behaviour, sent):
    wire = Wire(mode)
    wire.legs.perform(behaviour)
    assert wire.requests == [sent]
