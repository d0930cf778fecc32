"""Records in words."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from google.protobuf.struct_pb2 import Struct

from shadowhound.trajectory.entries import counted
from shadowhound.trajectory.plain import plain
from shadowhound.trajectory.reader import Logged
from shadowhound.v1.common_pb2 import MissionResult, SkillResult
from shadowhound.v1.trajectory_pb2 import DeliberationRecord, NavigationStep, Record


class Line(NamedTuple):
    topic: str
    text: str
    trouble: bool = False


def describe_call(skill: str, args: Struct) -> str:
    shown = (
        f"{k}={v:g}" if isinstance(v, float) else f"{k}={v!r}"
        for k, v in plain(args).items()
        if v is not None
    )
    return " ".join((skill, *shown))


def describe_result(result: MissionResult) -> str:
    parts = [f"{result.duration_seconds:.1f} s", f"{result.distance_traveled:.1f} m walked"]
    if result.HasField("goal_accuracy"):
        parts.append(f"{result.goal_accuracy:.2f} m from the goal")
    return ", ".join(parts)


def describe_rating(record: Record) -> str:
    return ": ".join(filter(None, (f"{record.outcome_score:.2g} of 1", record.rating.comment)))


def tell(record: Record) -> Line | None:
    """None for the records that say little alone, such as a navigation step."""
    match record.WhichOneof("kind"):
        case "session":
            return Line("session", f"{record.session_id} began")
        case "mission":
            return Line("order", record.mission.text)
        case "deliberation":
            return _tell_deliberation(record.deliberation)
        case "skill":
            result = record.result
            ending = f"{plain(result)['status']} after {record.skill.duration_seconds:.1f} s"
            call = describe_call(record.action.skill, record.action.args)
            text = ": ".join(filter(None, (f"{call} {ending}", result.message or result.reason)))
            return Line("skill", text, result.status != SkillResult.SUCCEEDED)
        case "note":
            return Line(record.note.name, record.note.message)
        case "verification":
            check = record.verification
            verdict = ("yes" if check.confirmed else "no") if check.HasField("confirmed") else check.problem
            return Line("check", f"is the {check.candidate.label} a {check.target}? {check.model}: {verdict}")
        case "mission_result":
            end = record.mission_result
            text = f"{end.message or end.reason} ({describe_result(end)})"
            return Line("succeeded" if end.success else "failed", text, not end.success)
        case "rating":
            return Line("rating", f"mission {record.rating.mission_id} scores {describe_rating(record)}")
        case "gap":
            return Line("gap", f"{counted(record.gap.count)} missing: {record.gap.reason}", trouble=True)
    return None


def story(records: Iterable[Logged]) -> Iterator[tuple[int, Line]]:
    """A mission's lines with their Unix times in ns. Navigation appears only where something changed."""
    seen: set[str] = set()
    before: set[Line] = set()
    for record, wall_ns in records:
        if line := tell(record):
            yield wall_ns, line
        if not record.HasField("navigation"):
            continue
        step = record.navigation
        for detection in step.perception.detections:
            if detection.label not in seen:
                seen.add(detection.label)
                place = f"({detection.position.x:.1f}, {detection.position.y:.1f})"
                yield wall_ns, Line("saw", f"{detection.label} at {place}")
        troubles = _troubles(step)
        yield from ((wall_ns, line) for line in sorted(troubles - before))
        before = troubles


def _troubles(step: NavigationStep) -> set[Line]:
    present = {"collision": step.outcome.collision, "stuck": step.outcome.stuck}
    return {Line("motion", name, trouble=True) for name, now in present.items() if now}


def _tell_deliberation(plan: DeliberationRecord) -> Line:
    who = " ".join(filter(None, (plan.reasoner or "nobody", plan.model and f"({plan.model})")))
    steps = ", then ".join(describe_call(step.skill, step.args) for step in plan.steps)
    parts = [f"{who} in {plan.duration_seconds:.2f} s: {steps or plan.message or 'no steps'}"]
    if plan.reasoning:
        parts.append(f"because: {plan.reasoning}")
    if plan.fallback_reason:
        parts.append(f"no cortex plan: {plan.fallback_reason}")
    return Line("plan", "; ".join(parts), trouble=not plan.reasoner)
