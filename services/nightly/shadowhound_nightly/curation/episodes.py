"""An episode is what is kept of one mission, so that its records are read only once."""

import re
from collections.abc import Sequence
from itertools import takewhile

from shadowhound.awareness.objects import names
from shadowhound.grammar import is_stop, is_yes, understand
from shadowhound.plans import Step
from shadowhound.step_messages import step_from
from shadowhound.trajectory import Mission
from shadowhound.v1.common_pb2 import RobotState, SkillResult
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound_nightly.curation.legs import came_near
from shadowhound_nightly.results import Sighted
from shadowhound_nightly.stored import Stored

LONGEST_ORDER = 300  # characters; a small model learns nothing from an essay
LEAST_STEPS = 10  # of navigation, for a mission to say anything about the body
NOVEL_BELOW = 0.7  # cosine similarity to the nearest earlier mission
SENSING = ("perception.", "voice.listen")


class Episode(Stored):
    id: str
    text: str
    started_ns: int
    reason: str  # how it ended
    success: bool
    seconds: float
    events: list[str] = []  # any of collision, near miss, recovery and slow
    plan: list[Step] = []  # what its words meant, if it succeeded or the operator confirmed that
    moved: bool = False  # enough to fit the body to
    verdicts: list[Sighted] = []  # second opinions
    found: list[Sighted] = []  # what a search announced, taken as true
    searched: bool = False
    verified: bool = False  # verification was on
    cases: list[str] = []  # the scenes that were rebuilt from it
    held_out: bool = False
    words: bytes = b""  # the order's embedding, and...
    view: bytes = b""  # ...the mean of its camera embeddings, as little-endian float32
    familiarity: float = 1.0  # see NOVEL_BELOW
    judgement: bool | None = None  # a model's

    def score(self, rating: float | None) -> tuple[float, str]:
        """And who gave it. A model only tempers the result, and the operator overrules both."""
        if rating is not None:
            return rating, "operator"
        if self.judgement is not None:
            return (self.success + self.judgement) / 2, "model"
        return float(self.success), "result"

    def is_faulted(self, rating: float | None) -> bool:
        """Whether someone has said that the robot did the wrong thing."""
        return self.judgement is False if rating is None else rating <= 0.5

    def tags(self, rating: float | None) -> list[str]:
        score = self.score(rating)[0]
        named = {
            "failure": score < 0.5,
            "good": score > 0.5 and not self.events,
            "novel": self.familiarity < NOVEL_BELOW,
        }
        return [*(tag for tag, holds in named.items() if holds), *self.events]


def digest(mission: Mission, records: Sequence[Record]) -> Episode:
    steps = [record.navigation for record in records if record.HasField("navigation")]
    collided = any(step.outcome.collision for step in steps)
    events = {
        "collision": collided,
        "near miss": not collided and any(map(came_near, steps)),
        "recovery": any(record.note.name == "recovery" for record in records),
    }
    checks = [record.verification for record in records if record.verification.HasField("confirmed")]
    searches = [record.result for record in records if record.action.skill == "nav.find"]
    finds = [dict(result.data.fields) for result in searches if result.status == SkillResult.SUCCEEDED]
    return Episode(
        id=mission.id,
        text=mission.text,
        started_ns=mission.started_ns,
        reason=mission.result.reason if mission.result else "unfinished",
        success=mission.outcome == "succeeded",
        seconds=mission.result.duration_seconds if mission.result else 0.0,
        events=[event for event, happened in events.items() if happened],
        plan=_meaning(mission, records),
        moved=len(steps) >= LEAST_STEPS and not collided,
        verdicts=[Sighted(c.candidate.label, c.candidate.confidence, c.confirmed) for c in checks],
        found=[
            Sighted(find["label"].string_value, find["confidence"].number_value, True)
            for find in finds
            if {"label", "confidence"} <= find.keys()
        ],
        searched=bool(searches),
    )


def _meaning(mission: Mission, records: Sequence[Record]) -> list[Step]:
    """The steps that the order's words alone stand for. Empty when in doubt."""
    plans = [record.deliberation for record in records if record.deliberation.steps]
    replies = [record.note.message for record in records if record.note.name == "operator"]
    before_plan = takewhile(lambda record: not record.deliberation.steps, records)
    asked = any(record.note.name == "question" for record in before_plan)
    if not (plans and mission.result) or mission.missing or len(mission.text) > LONGEST_ORDER:
        return []
    reading = understand(mission.text)
    limited = reading.slowly or any(plan.constraints.ListFields() for plan in plans)
    if asked or limited or reading.forbids or is_stop(mission.text) or not all(map(is_yes, replies)):
        return []

    ran = mission.result.steps
    if mission.result.success and all(step.result.status == SkillResult.SUCCEEDED for step in ran):
        steps = [step_from(step.call) for step in ran]
        if len(plans) > 1 and any(step.skill.startswith(SENSING) for step in steps[:-1]):
            return []  # the later ones were chosen by what it sensed
    else:
        steps = [step_from(call) for call in plans[0].steps] if replies and len(plans) == 1 else []
    return [] if _read_off_the_scene(steps, mission.text, records[0].context) else steps


def _read_off_the_scene(steps: Sequence[Step], text: str, known: RobotState) -> bool:
    """Whether numbers that were not said may have come from where things stood, and mean nothing tomorrow."""
    said = {0.0, *map(float, re.findall(r"\d+(?:\.\d+)?", text))}
    unsaid = {
        step.skill
        for step in steps
        for value in step.args.values()
        if isinstance(value, float) and abs(value) not in said
    }
    things = (*known.places, *(thing.label for thing in (*known.detections, *known.remembered)))
    mentioned = any(names(word, thing) for word in text.split() for thing in things)
    return "nav.goto" in unsaid or (bool(unsaid) and mentioned)
