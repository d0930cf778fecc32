"""A plan's steps, and their free-form arguments, as protobuf messages and back."""

from collections.abc import Mapping
from typing import Any

from google.protobuf.struct_pb2 import Struct, Value

from shadowhound.plans import Step
from shadowhound.v1 import common_pb2


def struct_message(values: Mapping[str, Any]) -> Struct:
    message = Struct()
    message.update(values)
    return message


def struct_values(message: Struct) -> dict[str, Any]:
    """Unlike json_format, this lets NaN through, for validation to refuse by name."""
    return {key: _value(message.fields[key]) for key in sorted(message.fields)}


def _value(value: Value) -> Any:
    match value.WhichOneof("kind"):
        case "struct_value":
            return struct_values(value.struct_value)
        case "list_value":
            return [_value(item) for item in value.list_value.values]
        case "null_value" | None:
            return None
        case scalar:
            return getattr(value, scalar)


def step_message(step: Step) -> common_pb2.SkillCall:
    return common_pb2.SkillCall(skill=step.skill, args=struct_message(step.args))


def step_from(message: common_pb2.SkillCall) -> Step:
    return Step(message.skill, struct_values(message.args))
