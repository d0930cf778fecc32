"""Messages as plain Python values, for JSON and Parquet.

Protobuf's own JSON mapping is many times slower on scans, writes 64-bit integers as strings, and
refuses a NaN inside a Struct.
"""

import base64
from collections.abc import Callable
from datetime import datetime, timedelta, timezone
from functools import cache
from typing import Any

import orjson
from google.protobuf.descriptor import Descriptor, FieldDescriptor
from google.protobuf.message import Message
from google.protobuf.struct_pb2 import Struct

from shadowhound.step_messages import struct_values
from shadowhound.trajectory.mission import Mission
from shadowhound.trajectory.reader import Logged

Convert = Callable[[Any], Any]

_EPOCH = datetime.fromtimestamp(0, timezone.utc)


def wall_time(unix_ns: int) -> datetime:
    return _EPOCH + timedelta(microseconds=unix_ns // 1000)


def to_json(value: Any) -> bytes:
    """Infinity and NaN become null, and bytes base64."""
    return orjson.dumps(value, lambda data: base64.b64encode(data).decode(), orjson.OPT_SERIALIZE_NUMPY)


def plain_record(logged: Logged, struct: Convert | None = None) -> dict[str, Any]:
    """The record's fields, after its wall time and the name of its kind."""
    record = logged.record
    fields = _converter(record.DESCRIPTOR, struct or struct_values)(record)
    return {"time": wall_time(logged.wall_time_ns), "kind": record.WhichOneof("kind"), **fields}


def plain_mission(mission: Mission) -> dict[str, Any]:
    return {
        "id": mission.id,
        "robot_id": mission.robot,
        "session_id": mission.session,
        "domain": mission.domain,
        "text": mission.text,
        "started": wall_time(mission.started_ns),
        "outcome": mission.outcome,
        "missing_records": mission.missing,
        "mission_result": None if mission.result is None else plain(mission.result),
    }


def plain(message: Message) -> dict[str, Any]:
    """Zeros and empty lists are present; unset messages and optional fields are not."""
    fields: dict[str, Any] = _converter(message.DESCRIPTOR, struct_values)(message)
    return fields


def struct_text(message: Struct) -> str:
    return to_json(struct_values(message)).decode()


def is_map(field: FieldDescriptor) -> bool:
    return bool(field.message_type and field.message_type.GetOptions().map_entry)


@cache
def _converter(descriptor: Descriptor, struct: Convert) -> Convert:
    if descriptor.full_name == Struct.DESCRIPTOR.full_name:
        return struct
    fields = [
        (field.name, field.has_presence, _field_converter(field, struct)) for field in descriptor.fields
    ]

    def convert(message: Message) -> dict[str, Any]:
        return {
            name: change(getattr(message, name)) if change else getattr(message, name)
            for name, optional, change in fields
            if not optional or message.HasField(name)
        }

    return convert


def _field_converter(field: FieldDescriptor, struct: Convert) -> Convert | None:
    if is_map(field):
        return lambda values: dict(sorted(values.items()))
    if field.type == FieldDescriptor.TYPE_FLOAT:  # as float32, 0.1 prints as 0.1
        import numpy as np  # listing missions meets no float32, and need not wait for it

        return (lambda values: np.array(values, np.float32)) if field.is_repeated else np.float32
    if field.enum_type:
        prefix = f"{field.enum_type.name.upper()}_"
        names = {value.number: value.name.removeprefix(prefix).lower() for value in field.enum_type.values}
        return lambda number: names.get(number, str(number))
    if field.message_type:
        one = _converter(field.message_type, struct)
        return (lambda values: [one(value) for value in values]) if field.is_repeated else one
    return list if field.is_repeated else None
