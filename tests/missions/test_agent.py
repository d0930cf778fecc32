"""The agent loop, in lock-step, against cortexes whose replies and delays are scripted."""

import asyncio
import math

import pytest

from shadowhound.missions.bounds import MAX_DELIBERATIONS, MAX_PLANS_WITH_A_CALL
from shadowhound.missions.cortexes import NoAnswer
from shadowhound.plans import Step
from shadowhound.simulation.conditions import Conditions, Spell
from shadowhound.simulation.scene import Box, Scene
from shadowhound.step_messages import step_message
from shadowhound.v1.common_pb2 import Constraints, SkillResult
from shadowhound.v1.deliberation_pb2 import DeliberateReply as Reply
from shadowhound.v1.deliberation_pb2 import DeliberateRequest

BEYOND_THE_GRAMMAR = "do something useful"
WALK = Step("nav.walk", {"forward_m": 1})
TURN = Step("nav.rotate", {"degrees": 90})
WALL_AHEAD = Scene(boxes=[Box(at=(1.0, 0), size=(0.2, 4))])
HANG = object()


def plan(first, *rest, **fields):
    steps = {"subgoal": step_message(first), "remaining_steps": map(step_message, rest)}
    return Reply(kind=Reply.PLAN, valid=True, model="scripted", **steps, **fields)


def words(kind, text):
    return Reply(kind=kind, valid=True, text=text)


DONE = words(Reply.ANSWER, "All done.")


class Scripted:
    """The last reply repeats."""

    def __init__(self, *replies, name="spark", delay=0.1, up=True):
        self.replies, self.name, self.delay, self.up = list(replies), name, delay, up
        self.requests, self.cancelled = [], False

    async def deliberate(self, request):
        self.requests.append(DeliberateRequest.FromString(request.SerializeToString()))
        reply = self.replies.pop(0) if len(self.replies) > 1 else self.replies[0]
        try:
            await asyncio.sleep(math.inf if reply is HANG else self.delay)
        except asyncio.CancelledError:
            self.cancelled = True
            raise
        if isinstance(reply, Exception):
            raise reply
        return reply


def deliberations(robot):
    return [record.deliberation for record in robot.records if record.HasField("deliberation")]


def top_speed(robot):
    return max(record.navigation.action.vx for record in robot.records)


def skills_of(result):
    return [step.call.skill for step in result.steps]


def test_a_hung_cortex_costs_only_the_deadline_and_the_grammar_takes_over(avatar):
    cortex = Scripted(HANG)
    robot = avatar(cortexes=[cortex])
    result = robot.do("Move forward 2 meters")
    assert (result.success, result.reasoner) == (True, "local")
    assert robot.engine.pose.x == pytest.approx(2, abs=0.1)
    [decided] = deliberations(robot)
    assert decided.duration_seconds == pytest.approx(2, abs=0.001)
    assert "deadline" in decided.fallback_reason
    assert cortex.cancelled


def test_with_nothing_to_fall_back_on_a_slow_cortex_is_waited_for(avatar):
    result = avatar(cortexes=[Scripted(plan(TURN), DONE, delay=20)]).do(BEYOND_THE_GRAMMAR)
    assert (result.success, result.reasoner, result.message) == (True, "cortex", "All done.")


def test_when_nobody_can_plan_nothing_moves_and_the_result_names_the_words(avatar):
    robot = avatar(cortexes=[Scripted(HANG)])
    result = robot.do("walk 1 m and open the door")
    assert (result.success, result.reason) == (False, "not_understood")
    assert "open the door" in result.message
    assert result.duration_seconds == pytest.approx(30, abs=0.01)
    assert robot.engine.distance_walked == 0


def test_a_hung_cortex_leaves_the_next_its_share_of_the_time(avatar):
    robot = avatar(cortexes=[Scripted(HANG), Scripted(plan(WALK), name="thor", delay=0.5)])
    assert robot.do("walk forward 1 m").reasoner == "cortex"
    assert deliberations(robot)[0].duration_seconds == pytest.approx(1.5, abs=0.01)


def test_the_first_cortex_may_still_win_after_the_second_has_started(avatar):
    thor = Scripted(HANG, name="thor")
    robot = avatar(cortexes=[Scripted(plan(WALK), delay=1.5), thor])
    assert robot.do("walk forward 1 m").reasoner == "cortex"
    assert thor.cancelled


@pytest.mark.parametrize("first", [Scripted(HANG, up=False), Scripted(NoAnswer("refused"), delay=0)])
def test_a_cortex_that_is_down_or_fails_costs_no_waiting(avatar, first):
    robot = avatar(cortexes=[first, Scripted(plan(WALK), name="thor", delay=0)])
    assert robot.do("walk forward 1 m").reasoner == "cortex"
    assert deliberations(robot)[0].duration_seconds < 0.01


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (plan(Step("nav.fly")), "nav.fly"),
        (plan(Step("nav.walk", {"forward_m": 90})), "forward_m"),
        (plan(Step("nav.walk", {"forward_m": math.nan})), "forward_m"),
        (plan(Step("nav.walk", {"forward_m": True})), "forward_m"),
        (plan(WALK, Step("nav.rotate", {"radians": 1})), "radians"),
        (plan(Step("memory.forget", {"name": "stairs"})), "memory.forget"),
        (plan(WALK, constraints=Constraints(max_speed=-1)), "max_speed"),
        (Reply(valid=False, text="broken JSON"), "broken JSON"),
    ],
)
def test_an_invalid_plan_goes_back_to_the_model_once_and_is_never_clamped(avatar, bad, named):
    cortex = Scripted(bad)
    robot = avatar(cortexes=[cortex])
    result = robot.do(BEYOND_THE_GRAMMAR)
    assert not result.success
    assert named in result.message
    assert len(cortex.requests) == 2
    assert named in cortex.requests[1].history[-1].rejection
    assert robot.engine.distance_walked == 0


def test_a_corrected_plan_is_run(avatar):
    result = avatar(cortexes=[Scripted(plan(Step("nav.fly")), plan(TURN), DONE)]).do(BEYOND_THE_GRAMMAR)
    assert (result.success, skills_of(result)) == (True, ["nav.rotate"])


def test_a_model_that_only_says_it_is_moving_does_not_pass_for_having_moved(avatar):
    robot = avatar(cortexes=[Scripted(words(Reply.ANSWER, "Sure, walking!"))])
    assert robot.do("walk forward 1 m").reasoner == "local"
    assert robot.engine.pose.x == pytest.approx(1, abs=0.1)


def test_what_a_step_found_goes_back_to_the_model(avatar):
    cortex = Scripted(plan(Step("perception.describe")), plan(TURN), DONE)
    result = avatar("living_room", cortexes=[cortex]).do("Analyze the environment and decide what to do next")
    assert (result.success, skills_of(result)) == (True, ["perception.describe", "nav.rotate"])
    assert cortex.requests[1].state.mission_state == "plan_done"
    assert "in view" in cortex.requests[1].history[-1].outcome.result.message.lower()


def test_a_failure_goes_back_to_the_model_which_replans(avatar):
    cortex = Scripted(plan(WALK, WALK), plan(Step("nav.walk", {"left_m": 0.5})), DONE)
    result = avatar(WALL_AHEAD, cortexes=[cortex]).do(BEYOND_THE_GRAMMAR)
    assert [step.result.status for step in result.steps] == [SkillResult.FAILED, SkillResult.SUCCEEDED]
    assert cortex.requests[1].state.mission_state == "step_failed"
    assert result.success


def test_a_model_cannot_call_a_failed_step_a_success(avatar):
    result = avatar(WALL_AHEAD, cortexes=[Scripted(plan(WALK), DONE)]).do(BEYOND_THE_GRAMMAR)
    assert (result.success, result.reason) == (False, "blocked")


@pytest.mark.parametrize("excuse", [Step("util.report", {"text": "I am blocked."}), Step("nav.stop")])
def test_standing_still_does_not_make_up_for_a_walk_that_failed(avatar, excuse):
    result = avatar(WALL_AHEAD, cortexes=[Scripted(plan(WALK), plan(excuse), DONE)]).do(BEYOND_THE_GRAMMAR)
    assert (result.success, result.reason) == (False, "blocked")
    assert skills_of(result) == ["nav.walk", excuse.skill]


def test_after_a_fault_the_model_is_not_asked_to_resume(avatar):
    cortex = Scripted(plan(Step("nav.walk", {"forward_m": 4})))
    blind = Conditions(silences=(Spell(2, 5, ("scan",)),))
    result = avatar(conditions=blind, cortexes=[cortex]).do(BEYOND_THE_GRAMMAR)
    assert result.reason == "stale_scan"
    assert len(cortex.requests) == 1


def test_an_accepted_plan_goes_on_when_the_cortex_is_lost(avatar):
    result = avatar(cortexes=[Scripted(plan(WALK, TURN), NoAnswer("gone"))]).do(BEYOND_THE_GRAMMAR)
    assert (result.success, result.reasoner) == (True, "cortex")
    assert skills_of(result) == ["nav.walk", "nav.rotate"]


def test_the_grammar_finishes_what_a_lost_cortex_began(avatar):
    result = avatar(cortexes=[Scripted(plan(WALK), HANG)]).do("walk forward 1 m, then turn left 90 degrees")
    assert (result.success, skills_of(result)) == (True, ["nav.walk", "nav.rotate"])


def test_a_model_that_repeats_itself_moves_the_robot_once(avatar):
    robot = avatar(cortexes=[Scripted(plan(WALK))])
    assert "not repeated" in robot.do(BEYOND_THE_GRAMMAR).message
    assert robot.engine.pose.x == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("again", [plan(WALK), plan(WALK, TURN)])
def test_a_model_that_starts_the_order_over_does_not_walk_twice(avatar, again):
    result = avatar(cortexes=[Scripted(plan(WALK), again)]).do("walk forward 1 m, then turn left")
    assert (result.success, skills_of(result)) == (True, ["nav.walk", "nav.rotate"])


def test_an_order_may_itself_repeat_a_call_that_the_model_makes_one_at_a_time(avatar):
    result = avatar(cortexes=[Scripted(plan(TURN))]).do("turn left four times")
    assert (result.success, skills_of(result)) == (True, ["nav.rotate"] * 4)


def test_a_failing_call_is_tried_a_bounded_number_of_times(avatar):
    result = avatar(cortexes=[Scripted(plan(Step("nav.goto", {"place": "moon"})))]).do(BEYOND_THE_GRAMMAR)
    assert (result.reason, len(result.steps)) == ("unknown_place", MAX_PLANS_WITH_A_CALL)


def test_a_model_that_never_finishes_is_cut_off(avatar):
    waits = [plan(Step("util.wait", {"seconds": n / 100})) for n in range(1, 100)]
    result = avatar(cortexes=[Scripted(*waits)]).do(BEYOND_THE_GRAMMAR)
    assert (result.reason, len(result.steps)) == ("too_many_deliberations", MAX_DELIBERATIONS)


def test_the_operators_answer_reaches_the_model(avatar):
    cortex = Scripted(words(Reply.QUESTION, "Which way?"), plan(TURN), DONE)
    assert avatar(cortexes=[cortex]).do(BEYOND_THE_GRAMMAR, answers=["left"]).success
    asked, said = cortex.requests[1].history
    assert (asked.robot_asked, said.operator_said) == ("Which way?", "left")


def test_planning_mode_refines_a_plan_and_runs_only_the_approved_one(avatar):
    robot = avatar(cortexes=[Scripted(plan(WALK), plan(TURN), DONE)])
    result = robot.do("walk forward 1 m", confirm=True, answers=["turn instead", "yes"])
    assert (result.success, skills_of(result)) == (True, ["nav.rotate"])


def test_planning_mode_works_with_the_grammar_alone(avatar):
    result = avatar().do("walk forward 1 m", confirm=True, answers=["turn left 90 degrees", "yes"])
    assert (result.success, skills_of(result)) == (True, ["nav.rotate"])


def test_a_plan_that_the_operator_changed_is_not_fallen_back_on(avatar):
    robot = avatar(cortexes=[Scripted(plan(WALK), NoAnswer("gone"))])
    assert not robot.do("walk forward 1 m", confirm=True, answers=["a bit less", "yes"]).success
    assert robot.engine.distance_walked == 0


@pytest.mark.parametrize(("answers", "reason"), [([], "needs_confirmation"), (["no"], "declined")])
def test_an_untrusted_models_plan_does_not_run_without_a_yes(avatar, answers, reason):
    robot = avatar(cortexes=[Scripted(plan(WALK, needs_confirmation=True))])
    assert robot.do(BEYOND_THE_GRAMMAR, answers=answers).reason == reason
    assert robot.engine.distance_walked == 0


@pytest.mark.parametrize("reply", [plan(WALK), words(Reply.REFUSAL, "I am not sure what that means.")])
def test_the_grammar_outranks_an_untrusted_model(avatar, reply):
    reply.untrusted = True
    result = avatar(cortexes=[Scripted(reply)]).do("turn left 90 degrees")
    assert (result.reasoner, skills_of(result)) == ("local", ["nav.rotate"])


def test_motion_in_reply_to_a_prohibition_needs_a_yes(avatar):
    robot = avatar(cortexes=[Scripted(plan(WALK))])
    assert robot.do("never go to the kitchen").reason == "needs_confirmation"


def test_a_prohibition_counts_in_an_answer_as_it_does_in_the_order(avatar):
    robot = avatar(cortexes=[Scripted(words(Reply.QUESTION, "Where to?"), plan(WALK))])
    assert robot.do(BEYOND_THE_GRAMMAR, answers=["not the kitchen"]).reason == "needs_confirmation"


@pytest.mark.parametrize("order", ["slowly go to the moon", "carefully do something useful"])
def test_a_wish_for_care_holds_for_every_plan_of_the_mission(avatar, order):
    robot = avatar(cortexes=[Scripted(plan(Step("nav.goto", {"place": "moon"})), plan(WALK), DONE)])
    assert robot.do(order).success
    assert top_speed(robot) == pytest.approx(0.3, abs=0.01)


@pytest.mark.parametrize(("asked", "top"), [(0.25, 0.25), (5.0, 0.6)])
def test_constraints_only_tighten_the_limits(avatar, asked, top):
    far = plan(Step("nav.walk", {"forward_m": 3}), constraints=Constraints(max_speed=asked))
    robot = avatar(cortexes=[Scripted(far, DONE)])
    assert robot.do(BEYOND_THE_GRAMMAR).success
    assert 0.85 * top < top_speed(robot) <= top


def test_a_stop_discards_a_plan_that_is_still_on_its_way(avatar):
    robot = avatar(cortexes=[Scripted(plan(WALK), delay=5)])
    robot.after(1, lambda: robot.desk.stop("stopped", "Stopped."))
    assert robot.do(BEYOND_THE_GRAMMAR).reason == "stopped"
    robot.wait(10)
    assert robot.engine.distance_walked == 0


def test_a_typed_stop_never_reaches_a_model(avatar):
    cortex = Scripted(HANG)
    assert avatar(cortexes=[cortex]).do("STOP!").success
    assert not cortex.requests
