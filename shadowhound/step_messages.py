"""A plan's steps, and their free-form arguments, as protobuf messages and back."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct

from shadowhound.plans import Step
from shadowhound.v1 import common_pb2


def struct_message(values: Mapping[str, Any]) -> Struct:
    message = Struct()
    message.update(values)
    return message


def struct_values(message: Struct) -> dict[str, Any]:
    """Unlike json_format, this lets NaN through, for validation to refuse by name."""

    def plain(value: Any) -> Any:
        if isinstance(value, Struct):
            return {key: plain(value[key]) for key in sorted(value.keys())}
        return [plain(item) for item in value] if isinstance(value, Message) else value  # type: ignore[attr-defined]

    values: dict[str, Any] = plain(message)
    return values


def step_message(step: Step) -> common_pb2.SkillCall:
    return common_pb2.SkillCall(skill=step.skill, args=struct_message(step.args))


def step_from(message: common_pb2.SkillCall) -> Step:
    return Step(message.skill, struct_values(message.args))
