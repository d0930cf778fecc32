"""What a reasoner decided, after the brainstem has checked it."""

import math
from dataclasses import dataclass, field
from functools import partial
from typing import Literal

from msgspec.structs import replace

from shadowhound.pilot.orders import Limits
from shadowhound.skills.catalogue import Catalogue, InvalidPlan, step_of
from shadowhound.skills.skill import Skill
from shadowhound.step_messages import step_from, step_message
from shadowhound.v1.brainstem_pb2 import Plan
from shadowhound.v1.common_pb2 import Constraints, SkillCall
from shadowhound.v1.deliberation_pb2 import DeliberateReply, DeliberateRequest

MAX_TEXT = 2000  # characters of a model's words that are passed on
SLOWEST = 0.2  # m/s and rad/s; a Go2 may not move at all below this

Kind = Literal["plan", "question", "answer", "refusal", "undecided"]
_SPOKEN: dict[int, Kind] = {
    DeliberateReply.QUESTION: "question",
    DeliberateReply.ANSWER: "answer",
    DeliberateReply.REFUSAL: "refusal",
}


@dataclass(frozen=True)
class Decision:
    kind: Kind
    reasoner: str  # cortex, local or operator
    skills: tuple[Skill, ...] = ()
    message: str = ""  # the question, the answer, or why there is no plan
    model: str = ""
    reasoning: str = ""
    fallback_reason: str = ""
    notes: tuple[str, ...] = ()
    constraints: Constraints = field(default_factory=Constraints)
    untrusted: bool = False  # from a model that the grammar outranks, and whose plans need a yes

    @property
    def needs_confirmation(self) -> bool:
        return self.untrusted and self.kind == "plan"

    def calls(self) -> list[SkillCall]:
        return [step_message(step_of(skill)) for skill in self.skills]

    def as_message(self) -> Plan:
        return Plan(
            steps=self.calls(),
            reasoner=self.reasoner,
            model=self.model,
            reasoning=self.reasoning,
            fallback_reason=self.fallback_reason,
            notes=self.notes,
            constraints=self.constraints if self.constraints.ListFields() else None,
            needs_confirmation=self.needs_confirmation,
            message=self.message,
        )

    def tighten(self, limits: Limits, *, slowly: bool) -> Limits:
        """By the plan's constraints, and by half if the operator asked for care."""
        speed = self.constraints.max_speed or math.inf
        turn = self.constraints.max_turn_rate or math.inf

        def tightened(limit: float, constraint: float) -> float:
            return min(limit, constraint, max(limit / 2, SLOWEST) if slowly else math.inf)

        return replace(
            limits,
            forward=tightened(limits.forward, speed),
            reverse=tightened(limits.reverse, speed),
            sideways=tightened(limits.sideways, speed),
            turn=tightened(limits.turn, turn),
        )


def check_reply(reply: DeliberateReply, request: DeliberateRequest, catalogue: Catalogue) -> Decision:
    """The reply as a decision, or InvalidPlan saying, for the model, what is wrong with it."""
    if not reply.valid:
        raise InvalidPlan(reply.text[:MAX_TEXT] or "the reply could not be read")
    decided = partial(
        Decision,
        reasoner="cortex",
        model=reply.model[:200],
        reasoning=reply.reasoning[:MAX_TEXT],
        untrusted=reply.untrusted or reply.needs_confirmation,
    )
    if reply.kind in _SPOKEN:
        return decided(_SPOKEN[reply.kind], message=reply.text[:MAX_TEXT])
    if not reply.HasField("subgoal"):
        raise InvalidPlan("the reply holds neither a step nor an answer")

    steps = [step_from(call) for call in (reply.subgoal, *reply.remaining_steps)]
    skills = catalogue.check_plan(steps)
    offered = {spec.name for spec in request.available_skills}
    for step in steps:
        if step.skill not in offered:
            raise InvalidPlan(f"{step.skill} is not among the available skills")
    for descriptor, value in reply.constraints.ListFields():
        if not SLOWEST <= value < math.inf:
            raise InvalidPlan(f"{descriptor.name} must be at least {SLOWEST}")
    return decided("plan", skills=skills, constraints=reply.constraints)
