"""Deciding what to do: a cortex if one answers in time, the local grammar if not."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from shadowhound.budgets import DeliberationBudgets
from shadowhound.missions.cortexes import Cortex, NoAnswer, first_valid
from shadowhound.missions.decision import Decision, check_reply
from shadowhound.skills.catalogue import Catalogue, InvalidPlan
from shadowhound.v1.deliberation_pb2 import DeliberateReply, DeliberateRequest


@dataclass(frozen=True)
class Reasoner:
    cortexes: Sequence[Cortex]
    catalogue: Catalogue
    budgets: DeliberationBudgets
    grammar_first: bool = False  # sentences that the grammar fully understands skip the model

    def deadline(self, local: Decision) -> float:
        """Waiting long is worthwhile only when there is nothing to fall back on."""
        return self.budgets.patient_deadline_s if local.kind == "undecided" else self.budgets.deadline_s

    async def decide(self, request: DeliberateRequest, local: Decision) -> Decision:
        """`local` is what will be done if no cortex has a valid answer in time."""
        if self.grammar_first and local.kind == "plan" and not local.notes:
            return local

        def check(reply: DeliberateReply) -> Decision:
            decision = check_reply(reply, request, self.catalogue)
            if decision.kind == "answer" and local.kind == "plan":
                # "Sure, moving forward!" must not pass for having moved.
                raise InvalidPlan("the order needs a skill call, and the reply has none")
            return decision

        try:
            decision = await first_valid(self.cortexes, request, self.deadline(local), check)
        except NoAnswer as error:
            return replace(local, fallback_reason=str(error))
        if local.kind != "plan":
            return decision
        if decision.skills == local.skills:  # the grammar vouches for it
            return replace(decision, untrusted=False, notes=local.notes)
        if decision.untrusted:
            return replace(local, fallback_reason=f"{decision.model} is not trusted over the grammar")
        return decision
