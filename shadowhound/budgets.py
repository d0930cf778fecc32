"""The typed view of `budgets.yaml`, which holds the values and says what each is for."""

from functools import cache
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct, ValidationError, convert

from shadowhound.errors import UserError
from shadowhound.yaml_files import read_yaml

DEFAULTS = Path(__file__).with_name("budgets.yaml")

_PLAIN_KINDS = {"float": "a number", "str": "text", "null": "nothing", "object": "lines like 'name: value'"}

Positive = Annotated[float, Meta(gt=0, le=86_400)]


class _Section(Struct, forbid_unknown_fields=True, frozen=True):
    """msgspec and not pydantic, whose import would double the time that `shadowhound stop` takes."""


class ControlBudgets(_Section, frozen=True):
    rate_hz: Annotated[float, Meta(ge=50, le=200)]
    navigation_log_hz: Positive
    heartbeat_s: Positive
    heartbeat_timeout_s: Positive
    odometry_timeout_s: Positive
    scan_timeout_s: Positive
    blocked_timeout_s: Positive
    senses_grace_s: Positive
    not_moving_timeout_s: Positive
    stuck_timeout_s: Positive
    behaviour_start_s: Positive
    behaviour_timeout_s: Positive
    stop_ack_timeout_s: Positive


class BodyBudgets(_Section, frozen=True):
    senses_hz: Positive
    command_expiry_s: Positive
    silence_timeout_s: Positive


class BridgeBudgets(_Section, frozen=True):
    command_hz: Positive
    stop_repeat_s: Positive
    silent_s: Positive
    check_s: Positive
    camera_hz: Positive
    camera_hung_s: Positive
    driver_silent_s: Positive
    driver_start_s: Positive
    driver_pause_s: Positive


class DeliberationBudgets(_Section, frozen=True):
    deadline_s: Positive
    patient_deadline_s: Positive
    retry_pause_s: Positive
    probe_interval_s: Positive


class MissionBudgets(_Section, frozen=True):
    timeout_s: Positive
    unattended_timeout_s: Positive
    reply_timeout_s: Positive
    search_timeout_s: Positive


class PerceptionBudgets(_Section, frozen=True):
    rate_hz: Positive
    keyframe_s: Positive
    embedding_s: Positive
    frame_timeout_s: Positive
    first_frame_s: Positive
    look_timeout_s: Positive
    verify_deadline_s: Positive
    restart_s: Positive


class VoiceBudgets(_Section, frozen=True):
    listen_timeout_s: Positive
    pause_s: Positive
    utterance_s: Annotated[float, Meta(gt=0, le=30)]


class MemoryBudgets(_Section, frozen=True):
    recall_timeout_s: Positive
    cloud_recall_timeout_s: Positive
    retry_interval_s: Positive
    catch_up_interval_s: Positive


class LogBudgets(_Section, frozen=True):
    ack_timeout_s: Positive
    spool_flush_s: Positive
    segment_age_s: Positive


class NightlyBudgets(_Section, frozen=True):
    activation_check_s: Positive
    dock_check_s: Positive
    stage_timeout_s: Positive
    gate_timeout_s: Positive
    resume_within_s: Positive


class ConsoleBudgets(_Section, frozen=True):
    refresh_hz: Positive
    camera_hz: Positive
    hold_s: Positive
    teleop_hz: Positive
    silence_s: Positive
    idle_s: Positive


class RpcBudgets(_Section, frozen=True):
    reconnect_s: Positive
    call_timeout_s: Positive
    keepalive_s: Positive
    round_trip_s: Positive
    shutdown_grace_s: Positive
    start_timeout_s: Positive


class Budgets(_Section, frozen=True):
    control: ControlBudgets
    body: BodyBudgets
    bridge: BridgeBudgets
    deliberation: DeliberationBudgets
    mission: MissionBudgets
    perception: PerceptionBudgets
    voice: VoiceBudgets
    memory: MemoryBudgets
    log: LogBudgets
    nightly: NightlyBudgets
    console: ConsoleBudgets
    rpc: RpcBudgets


@cache
def load_budgets(overrides: Path | None = None) -> Budgets:
    """The shipped budgets, with the keys of the user's file laid over them."""
    sections = read_yaml(DEFAULTS)
    changes = (overrides and read_yaml(overrides)) or {}
    if not isinstance(changes, dict):
        raise UserError(f"{overrides}: expected sections such as 'control:', as in budgets.yaml")
    for name, keys in changes.items():
        keys_given = {} if keys is None else keys
        sections[name] = sections.get(name, {}) | keys_given if isinstance(keys_given, dict) else keys
    try:
        return convert(sections, Budgets, strict=False)  # since YAML takes 1e-3 for text
    except ValidationError as error:
        raise UserError(f"{overrides or DEFAULTS}: {_key_first(error)}") from None


def _key_first(error: ValidationError) -> str:
    """msgspec says "Expected `float` <= 200.0 - at `$.control.rate_hz`"."""
    message = str(error)
    for kind, plainly in _PLAIN_KINDS.items():
        message = message.replace(f"`{kind}`", plainly)
    why, _, where = message.replace("`", "").partition(" - at ")
    key = where.partition("$")[2]
    if (name := why.removeprefix("Object contains unknown field ")) != why:
        key, why = f"{key}.{name}", "unknown name"
    return f"{key.lstrip('.') or 'a section'}: {why[0].lower()}{why[1:]}"
