"""The loop of a mission: perceive, decide, act, and tell the model what came of it."""

from collections import Counter
from dataclasses import replace

from shadowhound.awareness.world import now
from shadowhound.grammar import is_no, is_yes, understand
from shadowhound.missions.bounds import MAX_DELIBERATIONS, MAX_PLANS_WITH_A_CALL, MAX_STEPS
from shadowhound.missions.context import Context
from shadowhound.missions.decision import Decision
from shadowhound.missions.journal import Journal
from shadowhound.missions.local import decide_locally
from shadowhound.missions.operator import Operator
from shadowhound.missions.steps import StepRunner
from shadowhound.skills.catalogue import step_of
from shadowhound.skills.robot import SkillFailed
from shadowhound.skills.skill import Skill
from shadowhound.v1.brainstem_pb2 import Question
from shadowhound.v1.deliberation_pb2 import Steps, Turn

_SUPERSEDED = Decision("undecided", "local", message="The local grammar cannot follow a conversation.")


class Agent:
    """`pursue` and `carry_out` return the mission's last word, or raise SkillFailed."""

    def __init__(self, context: Context, journal: Journal, operator: Operator, steps: StepRunner) -> None:
        self._context, self._journal, self._operator, self._steps = context, journal, operator, steps
        self._history: list[Turn] = []
        self._done: tuple[Skill, ...] = ()  # every step that has succeeded
        self._last_plan: tuple[Skill, ...] = ()
        self._failure: SkillFailed | None = None  # of the last plan
        self._fell_short: SkillFailed | None = None  # of the last plan that was to move the robot
        self._plans_with_call: Counter[str] = Counter()
        self._slowly = False  # once the operator has asked for care, it holds for every later plan
        self._forbidden = False  # the operator has said not to do something
        self.reasoner = "local"  # who is credited with the result

    async def carry_out(self, decision: Decision) -> str:
        self.reasoner = decision.reasoner
        self._journal.accepted(decision)
        self._history.append(Turn(proposed=Steps(steps=decision.calls())))
        limits = decision.tighten(self._context.limits, slowly=self._slowly)
        for skill in decision.skills:
            try:
                await self._steps.run(skill, limits)
            finally:
                self._history.append(Turn(outcome=self._steps.outcomes[-1]))
            self._done += (skill,)
        return self._last_word()

    async def pursue(self, text: str, mission_id: str, confirm: bool) -> str:
        last_word = await self._loop(text, mission_id, confirm)
        if failure := self._fell_short:
            # Reporting that the way is blocked succeeds, and the robot has still not arrived.
            raise SkillFailed(failure.reason, f"{failure.message} The model adds: {last_word}")
        return last_word

    async def _loop(self, text: str, mission_id: str, confirm: bool) -> str:
        understood = self._hear(text)  # the grammar's plan for the whole order
        for _ in range(MAX_DELIBERATIONS):
            local = self._fallback(understood)  # what is done now if no model answers
            decision = await self._decide(text, mission_id, local)
            if decision.kind == "question":
                await self._ask(decision)
                understood = _SUPERSEDED
                continue
            if decision.kind != "plan":
                return self._conclude(decision)
            if decision.skills == self._last_plan and not self._failure and local.kind != "plan":
                return f"{self._last_word()} The model asked for the same again, which was not repeated."
            self._check_bounds(decision, local)

            if (confirm or self._needs_approval(decision)) and (change := await self._propose(decision)):
                # Without a model the change can only be read as a whole new order, so it is proposed too.
                redone, confirm = self._hear(change), True
                understood = redone if decision.reasoner == "local" and not self._last_plan else _SUPERSEDED
                continue

            await self._act(decision)
            if self._failure and decision.reasoner == "local":
                raise self._failure
            if not self._failure and (decision.reasoner == "local" or self._done == understood.skills):
                return self._last_word()
        raise SkillFailed("too_many_deliberations", f"Not done after {MAX_DELIBERATIONS} decisions.")

    def _hear(self, text: str) -> Decision:
        """Note any wish for care or prohibition in the operator's words, and give the grammar's plan."""
        reading = understand(text)
        self._slowly |= reading.slowly
        self._forbidden |= reading.forbids
        return decide_locally(reading, self._context.catalogue)

    def _needs_approval(self, decision: Decision) -> bool:
        # Small models walk to the kitchen on "never go to the kitchen".
        return decision.needs_confirmation or (self._forbidden and _moves(decision.skills))

    async def _ask(self, question: Decision) -> None:
        self.reasoner = question.reasoner
        said = await self._operator.ask(Question(text=question.message))
        self._hear(said)
        self._history += [Turn(robot_asked=question.message), Turn(operator_said=said)]

    def _fallback(self, understood: Decision) -> Decision:
        """What is left of the grammar's plan, if the robot has so far done just what that plan says."""
        if not self._steps.outcomes:
            return understood
        done = len(self._done)
        if not self._failure and understood.skills[:done] == self._done and understood.skills[done:]:
            return replace(understood, skills=understood.skills[done:], notes=())
        # An order that the grammar understood is not worth a long wait for the model's last word.
        return Decision("answer" if understood.skills else "undecided", "local")

    async def _decide(self, text: str, mission_id: str, local: Decision) -> Decision:
        state = "step_failed" if self._failure else "plan_done" if self._last_plan else "planning"
        request = self._context.deliberate_request(text, state)
        request.mission_id = mission_id
        request.history.extend(self._history)
        began, reasoner = now(), self._context.reasoner
        decision = await reasoner.decide(request, local)
        if self._starts_over(decision, local):
            decision = replace(local, fallback_reason=f"{decision.model} asked again for steps that are done")
        self._journal.deliberated(decision, request.state, now() - began, reasoner.deadline(local))
        return decision

    def _starts_over(self, decision: Decision, local: Decision) -> bool:
        """Whether a model, part of the way through the grammar's plan, goes back instead of on."""
        if not (self._done and local.kind == decision.kind == "plan") or _begins_with(local, decision.skills):
            return False
        return _begins_with(decision, self._last_plan) or _begins_with(decision, self._done)

    async def _propose(self, decision: Decision) -> str | None:
        """None if the operator approves the plan, or else what they want changed."""
        self.reasoner = decision.reasoner
        listed = ", then ".join(str(step_of(skill)) for skill in decision.skills)
        said = await self._operator.ask(Question(text=f"Run {listed}?", plan=decision.as_message()))
        if is_yes(said):
            return None
        if is_no(said):
            raise SkillFailed("declined", "The operator declined the plan.")
        self._history += [Turn(proposed=Steps(steps=decision.calls())), Turn(operator_said=said)]
        return said

    async def _act(self, decision: Decision) -> None:
        self._last_plan, self._failure = decision.skills, None
        self._plans_with_call.update({str(step_of(skill)) for skill in decision.skills})
        done_before = len(self._done)
        try:
            await self.carry_out(decision)
        except SkillFailed as failure:
            if failure.fatal:
                raise
            self._failure = failure
        if _moves(decision.skills):
            undone = decision.skills[len(self._done) - done_before :]
            self._fell_short = self._failure if _moves(undone) else None

    def _check_bounds(self, decision: Decision, local: Decision) -> None:
        if len(self._steps.outcomes) + len(decision.skills) > MAX_STEPS:
            raise SkillFailed("too_many_steps", f"A mission is limited to {MAX_STEPS} steps.")
        if _begins_with(local, decision.skills):
            return  # the operator's own order has these steps, however alike they are
        for step in map(step_of, decision.skills):
            if self._plans_with_call[str(step)] >= MAX_PLANS_WITH_A_CALL:
                raise self._failure or SkillFailed("repeating", f"The model keeps asking for {step}.")

    def _conclude(self, decision: Decision) -> str:
        by_model = decision.reasoner == "cortex"
        if not self._last_plan:
            self.reasoner = decision.reasoner
        if self._failure:
            # Whatever the model says, the senses said that the step failed.
            said = f" The model adds: {decision.message}" if by_model and decision.message else ""
            raise SkillFailed(self._failure.reason, self._failure.message + said)
        if decision.kind == "refusal":
            raise SkillFailed("refused", decision.message)
        if by_model:
            return decision.message or self._last_word()
        if self._last_plan and not self._history[-1].operator_said:
            return f"{self._last_word()} The plan is done; no model could be asked whether more was needed."
        raise SkillFailed(
            "not_understood", f"{decision.message} No model helped: {decision.fallback_reason}."
        )

    def _last_word(self) -> str:
        return self._steps.outcomes[-1].result.message if self._steps.outcomes else "Nothing to do."


def _begins_with(plan: Decision, skills: tuple[Skill, ...]) -> bool:
    return plan.skills[: len(skills)] == skills


def _moves(skills: tuple[Skill, ...]) -> bool:
    return any(skill.moves for skill in skills)
