"""The control process's rules, with time as a number."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shadowhound import pipes
from shadowhound.budgets import load_budgets
from shadowhound.geometry import STILL
from shadowhound.messages import senses_message, velocity_from
from shadowhound.pilot.events import Finished
from shadowhound.pilot.orders import Begin, Halt, SetEmergencyStop, Walk
from shadowhound.pilot.pilot import Pilot
from shadowhound.senses import Scan, Senses
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scenes import load_scene
from shadowhound_brainstem.control import wire
from shadowhound_brainstem.control.controller import Controller
from shadowhound_brainstem.control.pacing import Pacer

BUDGETS = load_budgets()
DT = 0.02
OUR_CLOCK_AHEAD_S = 5000  # of the body's, as on two machines


class Bench:
    def __init__(self):
        self.engine, self.commands, self.reports = PlanarEngine(load_scene("empty")), [], []
        self.controller = Controller(
            lambda body, tuning: Pilot(BUDGETS.control, body=body, tuning=tuning),
            BUDGETS,
            self.commands.append,
            self.reports.append,
            self.now,
        )
        self.controller.body_connected(self.now, self.engine.describe())
        self.say(SetEmergencyStop(latched=False))
        self.run(0.5)

    @property
    def now(self):
        return self.engine.now + OUR_CLOCK_AHEAD_S

    @property
    def command(self):
        return velocity_from(self.commands[-1].velocity) if self.commands else STILL

    def say(self, message):
        self.controller.hear_missions(self.now, message)

    def run(self, seconds, *, heartbeat=True, held_back=None, **fields):
        for _ in range(round(seconds / DT)):
            senses = senses_message(self.engine.step(self.command, DT), self.engine.now)
            senses.MergeFrom(type(senses)(**fields))
            if held_back is not None:
                held_back.append(senses)
                senses = held_back.pop(0)
            self.controller.hear_body(self.now, senses)
            if heartbeat:
                self.say(wire.Heartbeat())
            self.controller.tick(self.now)

    def reported(self, kind):
        return [report for report in self.reports if isinstance(report, kind)]


@pytest.fixture
def walking():
    bench = Bench()
    bench.say(Begin(1, Walk(5, 0)))
    bench.run(1)
    assert bench.command.vx > 0.2
    return bench


def test_a_halt_goes_out_before_the_next_tick_and_counts_once_the_body_has_heard_it(walking):
    walking.say(Halt("stopped"))
    assert walking.command == STILL
    zero = walking.commands[-1].seq
    walking.run(0.1, heard_seq=zero - 1)
    assert not walking.reported(wire.HaltsHeard)
    walking.run(0.1, heard_seq=zero)
    assert walking.reported(wire.HaltsHeard) == [wire.HaltsHeard(1)]


def test_after_a_lapsed_heartbeat_orders_are_void_until_it_is_acknowledged(walking):
    walking.run(0.3, heartbeat=False)
    assert walking.command == STILL
    assert [fault.reason for fault in walking.reported(wire.Fault)] == ["heartbeat_lost"]
    walking.say(Begin(2, Walk(1, 0)))
    walking.run(1)
    assert walking.command == STILL
    walking.say(wire.Acknowledge())
    walking.say(Begin(3, Walk(1, 0)))
    walking.run(1)
    assert walking.command.vx > 0


def test_a_body_that_stopped_itself_is_not_started_again(walking):
    walking.run(DT, expired=True)
    walking.run(1)
    assert walking.command == STILL
    assert [fault.reason for fault in walking.reported(wire.Fault)] == ["command_expired"]


def test_senses_that_sat_in_a_stalled_stream_do_not_look_fresh(walking):
    a_second_of_backlog = [senses_message(Senses(), walking.engine.now)] * 50
    walking.run(3, held_back=a_second_of_backlog)
    endings = [
        event
        for tick in walking.reported(wire.Ticked)
        for event in tick.events
        if isinstance(event, Finished)
    ]
    assert endings[0].reason == "stale_odometry"
    assert walking.now - walking.reported(wire.Ticked)[-1].senses.odometry.stamp > 0.9


def test_missed_ticks_are_not_made_up_and_lateness_does_not_add_up():
    pacer = Pacer(100, now=0)
    assert pacer.begin_tick(0.014) == pytest.approx(0.004)
    assert pacer.deadline == pytest.approx(0.02)
    pacer.begin_tick(0.075)
    assert pacer.deadline == pytest.approx(0.08)


@given(st.integers(1, 2000))
def test_messages_survive_being_cut_anywhere(size):
    ranges = np.array([1.5, np.inf] * 180, np.float32)
    messages = wire.Ticked(Senses(scan=Scan(1.0, ranges, -3.0, 0.1)), [], STILL), wire.BodyAway("é")
    sent, reader = b"".join(map(pipes.encode, messages)), pipes.Reader(wire.FromControl)
    ticked, away = [
        message for at in range(0, len(sent), size) for message in reader.feed(sent[at : at + size])
    ]
    assert np.array_equal(ticked.senses.scan.ranges, ranges)
    assert away == wire.BodyAway("é")
