"""Whole missions in lock-step: one at a time, bounded, and all on the record."""

import asyncio
import contextlib
import sys

import pytest

from shadowhound.budgets import load_budgets
from shadowhound.missions.desk import Busy
from shadowhound.pilot.orders import Walk
from shadowhound.skills import Done, Skill
from shadowhound.skills.catalogue import InvalidPlan
from shadowhound.v1.brainstem_pb2 import MissionRequest
from shadowhound.v1.common_pb2 import DOMAIN_SIM, SkillResult


def budgets_with(tmp_path, text):
    (tmp_path / "budgets.yaml").write_text(text)
    return load_budgets(tmp_path / "budgets.yaml")


def test_a_mission_is_logged_from_its_words_to_its_result(avatar):
    robot = avatar()
    robot.do("walk forward 1 m")
    session, *records = robot.records
    kinds = [record.WhichOneof("kind") for record in records]
    assert session.session.wall_time_ns > 0
    assert kinds[:2] + kinds[-2:] == ["mission", "deliberation", "skill", "mission_result"]
    assert [record.seq_id for record in robot.records] == list(range(1, len(robot.records) + 1))
    assert {(record.domain, record.task_id) for record in records} == {(DOMAIN_SIM, records[0].task_id)}

    call, result = records[-2], records[-1].mission_result
    assert (call.action.type, call.action.skill, call.action.args["forward_m"]) == ("nav", "nav.walk", 1)
    assert (call.skill_available, call.outcome_score) == (True, 1)
    assert call.context.pose.x == pytest.approx(0, abs=0.01)
    assert result.distance_traveled == pytest.approx(1, abs=0.1)
    assert result.goal_accuracy < 0.1

    steps = [record.navigation for record in records if record.HasField("navigation")]
    assert len(steps) == pytest.approx(10 * result.duration_seconds, rel=0.1)
    assert len(steps[0].vfh_state.histogram) == 144
    assert any(step.scan.ranges for step in steps)


def test_the_same_seed_gives_the_same_mission(avatar):
    first, second = avatar("living_room", seed=3), avatar("living_room", seed=3)
    assert first.do("find the red ball") == second.do("find the red ball")
    assert first.engine.pose == second.engine.pose


def test_a_second_mission_is_refused_and_the_first_goes_on(avatar):
    robot, refusals = avatar(), []

    def interrupt():
        with pytest.raises(Busy) as refusal:
            robot.desk.start(MissionRequest(text="turn left 90 degrees"), print)
        refusals.append(refusal)

    robot.after(1, interrupt)
    assert robot.do("walk forward 2 m").success
    assert refusals


def test_a_mission_that_asks_to_replace_the_first_does(avatar):
    robot, second = avatar(), []
    robot.after(
        1, lambda: robot.desk.start(MissionRequest(text="turn left 90 degrees", replace=True), second.append)
    )
    first = robot.do("walk forward 5 m")
    robot.wait(10)
    assert (first.reason, first.steps[0].result.status) == ("replaced", SkillResult.CANCELLED)
    assert second[-1].result.success
    assert robot.engine.pose.x < 1


def test_an_invalid_request_does_not_replace_a_running_mission(avatar):
    robot = avatar()

    def interrupt():
        with pytest.raises(InvalidPlan, match="2,000"):
            robot.desk.start(MissionRequest(text="walk " * 1000, replace=True), print)

    robot.after(1, interrupt)
    assert robot.do("walk forward 1 m").success


def test_a_typed_stop_stops_a_busy_robot(avatar):
    robot, stop = avatar(), []
    robot.after(2, lambda: robot.desk.start(MissionRequest(text="please stop"), stop.append))
    assert robot.do("walk forward 5 m, then turn left 90 degrees").reason == "stopped"
    robot.wait(5)
    assert stop[-1].result.success
    assert robot.engine.pose.x < 1.5
    assert robot.engine.velocity == pytest.approx((0, 0, 0), abs=0.01)


def test_a_mission_has_a_time_limit(avatar, tmp_path):
    result = avatar(budgets=budgets_with(tmp_path, "mission: {timeout_s: 3}")).do("wait two minutes")
    assert (result.reason, round(result.duration_seconds)) == ("timeout", 3)


@pytest.mark.parametrize(("order", "reason"), [("patrol", "unattended"), ("wait 10 seconds", "done")])
def test_without_an_operator_only_open_ended_missions_are_cut_short(avatar, tmp_path, order, reason):
    robot = avatar(budgets=budgets_with(tmp_path, "mission: {unattended_timeout_s: 4}"))
    robot.skill("memory.mark_place", name="dock")

    def walk_away():
        robot.desk.current.operator.leave()

    robot.after(1, walk_away)
    assert robot.do(order).reason == reason


@pytest.mark.parametrize("crash", [lambda: 1 / 0, sys.exit])
def test_a_skill_that_crashes_mid_stride_stops_the_robot(avatar, crash):
    class Stumble(Skill):
        """Walk, then crash."""

        skill = "test.stumble"
        moves = True

        async def run(self, robot):
            robot.begin(Walk(5, 0))
            await asyncio.sleep(1)
            crash()

    robot = avatar(skills=[Stumble])
    assert robot.skill("test.stumble").reason == "skill_error"
    robot.wait(5)
    assert 0.1 < robot.engine.pose.x < 1


def test_a_skill_that_returns_nothing_is_told_what_to_return(avatar):
    class Mute(Skill):
        """Forget to return."""

        skill = "test.mute"

        async def run(self, robot):
            pass

    assert "must return Done" in avatar(skills=[Mute]).skill("test.mute").message


def test_a_skill_that_ignores_a_stop_cannot_move_the_robot_again(avatar):
    class Stubborn(Skill):
        """Keep walking."""

        skill = "test.stubborn"
        moves = True

        async def run(self, robot):
            for _ in range(5):
                with contextlib.suppress(asyncio.CancelledError):
                    await robot.drive(Walk(3, 0))
            return Done("Walked.")

    robot = avatar(skills=[Stubborn])
    robot.after(1, lambda: robot.desk.stop("stopped", "Stopped."))
    assert robot.skill("test.stubborn").reason == "stopped"
    robot.wait(10)
    assert robot.engine.pose.x < 1


def test_a_blocked_skill_is_logged_as_unavailable(avatar):
    class Fly(Skill):
        """Take off."""

        skill = "test.fly"

        @classmethod
        def blocked_reason(cls, body):
            return "it has no wings"

        async def run(self, robot):
            return Done("Flew.")

    robot = avatar(skills=[Fly])
    result = robot.skill("test.fly")
    [call] = [record for record in robot.records if record.HasField("skill")]
    assert "no wings" in result.message
    assert call.result.status == SkillResult.BLOCKED
    assert call.HasField("skill_available")
    assert not call.skill_available
