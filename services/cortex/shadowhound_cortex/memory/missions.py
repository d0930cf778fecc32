"""A finished mission as a memory."""

from shadowhound.step_messages import step_from
from shadowhound.v1.common_pb2 import DOMAIN_REAL
from shadowhound.v1.logger_pb2 import FinishedMission
from shadowhound_cortex.memory.store import MAX_TEXT_CHARACTERS, Entry

_MAX_PART_CHARACTERS = 150


def is_worth_remembering(mission: FinishedMission) -> bool:
    """Driving by hand is no skill that a model can call, so it would only be a bad example."""
    return bool(mission.text.strip()) and all(
        step.call.skill != "nav.teleop" for step in mission.result.steps
    )


def mission_entry(mission: FinishedMission) -> Entry:
    """An order keeps its newest success and its newest failure: repeats would crowd out all else."""
    result = mission.result
    order = " ".join(mission.text.split())
    verdict = "succeeded" if result.success else "failed"
    where = "" if mission.domain == DOMAIN_REAL else " in simulation"
    steps = ", ".join(str(step_from(step.call)) for step in result.steps)
    short_order, message = (_clipped(part, _MAX_PART_CHARACTERS) for part in (order, result.message))
    text = f"An earlier order, '{short_order}', {verdict}{where}. {message}" + (steps and f" Steps: {steps}")
    return Entry(
        kind="mission",
        subject=f"{mission.robot_id} {verdict}{where} {order.casefold()}",
        text=_clipped(text, MAX_TEXT_CHARACTERS),
        gist=f"{short_order}. {message}",  # the rest would only dilute its likeness to an order
        wall_time_ns=mission.wall_time_ns,
    )


def _clipped(text: str, limit: int) -> str:
    text = " ".join(text.split())
    return text if len(text) <= limit else f"{text[: limit - 3]}..."
