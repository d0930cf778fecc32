"""From what a model wrote to a `DeliberateReply`. A reply is read whole or not at all."""

import json
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from shadowhound.language.tools import ANSWER, ASK, LIMIT_SPEED, MAX_CALLS, REFUSE, Toolbox
from shadowhound.plans import Step
from shadowhound.step_messages import step_message
from shadowhound.v1.common_pb2 import Constraints
from shadowhound.v1.deliberation_pb2 import DeliberateReply

MAX_REPLY_CHARACTERS = 200_000
MAX_TEXT_CHARACTERS = 2_000
MAX_NESTING = 8

_SAYINGS = {REFUSE: DeliberateReply.REFUSAL, ASK: DeliberateReply.QUESTION, ANSWER: DeliberateReply.ANSWER}
_WRAPPERS = re.compile(r"```(?:json)?|</?(?:tool_call|tools|function_call)>|\[TOOL_CALLS\]|<\|python_tag\|>")
_JSON_START = re.compile(r'\{\s*(?:["\']|\Z)|\[\s*(?:\{|\Z)')
_OTHER_CALL_SYNTAX = re.compile(r"<function|<tool_call|\b[a-z]+[._][a-z_]+\(")


@dataclass(frozen=True)
class Completion:
    """A model's output, whatever the wire format was."""

    model: str
    text: str = ""
    calls: Sequence[tuple[str, Any]] = ()  # each name, and its arguments as an object or as JSON text
    reasoning: str = ""
    cut_short: bool = False
    saw_tools: bool = False  # so prose was the model's choice, and not for want of them


class ModelError(Exception):
    """The model cannot be reached, or refused the request."""


class UnreadableError(Exception):
    """The message goes back to the model, so it says what to do."""


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a repeated key would hide a call or an argument")
    return dict(pairs)


_DECODER = json.JSONDecoder(object_pairs_hook=_without_repeats)


def read_reply(completion: Completion, toolbox: Toolbox) -> DeliberateReply:
    thoughts = ""
    try:
        if completion.cut_short:
            raise UnreadableError("the reply was cut short: be brief")
        if len(completion.text) > MAX_REPLY_CHARACTERS:
            raise UnreadableError("the reply is too long: be brief")
        thoughts, text = _split_thinking(completion.text)
        written, prose = _calls_in_text(text)
        calls = [_call(name, arguments) for name, arguments in completion.calls]
        if calls and written and calls != written:
            raise UnreadableError("some calls were made as tools and others as text: use one way")
        if calls or written:
            thoughts = f"{thoughts}\n{prose}"
            reply = _decision(calls or written, toolbox)
        elif prose and completion.saw_tools:
            reply = DeliberateReply(kind=DeliberateReply.ANSWER, text=_clipped(prose), valid=True)
        else:
            raise UnreadableError("the reply has no call")
    except UnreadableError as error:
        reply, thoughts = DeliberateReply(valid=False, text=str(error)), completion.text
    reply.model = _clipped(completion.model)
    reply.reasoning = _clipped(f"{completion.reasoning}\n{thoughts}")
    return reply


def _clipped(text: str) -> str:
    """JSON can spell half a surrogate pair, which protobuf refuses."""
    return text.strip()[:MAX_TEXT_CHARACTERS].encode(errors="replace").decode()


def _split_thinking(text: str) -> tuple[str, str]:
    """Some templates open the block in the prompt, so that only its closing tag is in the reply."""
    thoughts, _, rest = text.rpartition("</think>")
    if "<think>" in rest:
        raise UnreadableError("the reply ended while thinking: be brief")
    return thoughts.replace("<think>", ""), rest


def _calls_in_text(text: str) -> tuple[list[Step], str]:
    """The calls that are written as JSON, bare, fenced or tagged, and the prose around them."""
    calls, prose, position = [], [], 0
    while start := _JSON_START.search(text, position):
        before = _WRAPPERS.sub("\n", text[position : start.start()])
        if before.rpartition("\n")[2].strip(" \t,;"):
            # As in 'I must not call {...}'.
            raise UnreadableError("a call is inside a sentence: reply with calls alone")
        try:
            value, position = _DECODER.raw_decode(text, start.start())
        except (ValueError, RecursionError):
            raise UnreadableError("the reply's JSON is broken") from None
        calls += _calls_in_json(value)
        prose.append(before.strip(" \t\r\n,;"))
    if "<tool_call>" in text[position:]:
        raise UnreadableError("a call was begun and not written")
    words = " ".join([*prose, _WRAPPERS.sub("\n", text[position:])]).strip()
    if _OTHER_CALL_SYNTAX.search(words):
        raise UnreadableError("a call is not written as JSON")
    return calls, words


def _calls_in_json(value: Any) -> list[Step]:
    if isinstance(value, dict) and len(value) == 1:
        value = next((value[key] for key in ("calls", "tool_calls", "steps") if key in value), value)
    return [_call_in_json(item) for item in (value if isinstance(value, list) else [value])]


def _call_in_json(value: Any) -> Step:
    match value:
        case (
            {"function": {"name": name, "arguments": arguments}}
            | {"name": name, "arguments": arguments}
            | {"name": name, "parameters": arguments}
            | {"skill": name, "args": arguments}
        ):
            return _call(name, arguments)
        case {"name": name, **rest} if not rest:
            return _call(name, {})
        case dict() if len(value) == 1:
            return _call(*value.popitem())
    raise UnreadableError("the reply's JSON is not a list of calls")


def _call(name: Any, arguments: Any) -> Step:
    if isinstance(arguments, str):
        try:
            arguments = _DECODER.decode(arguments or "{}")
        except (ValueError, RecursionError):
            raise UnreadableError("a call's arguments are broken JSON") from None
    arguments = {} if arguments is None else arguments
    if not (isinstance(name, str) and name and isinstance(arguments, dict)):
        raise UnreadableError("a call needs a name and an object of arguments")
    if not _can_travel([name, arguments], MAX_NESTING):
        raise UnreadableError("a call's arguments are too deep, too large or not text")
    return Step(name, arguments)


def _can_travel(value: Any, depth: int) -> bool:
    """Whether a protobuf Struct can hold it."""
    if isinstance(value, dict):
        value = [*value.keys(), *value.values()]
    if isinstance(value, list):
        return depth > 0 and all(_can_travel(item, depth - 1) for item in value)
    if isinstance(value, str):
        return len(value) <= MAX_REPLY_CHARACTERS and value.encode(errors="replace").decode() == value
    return not isinstance(value, int) or value.bit_length() < 1000


def _decision(calls: list[Step], toolbox: Toolbox) -> DeliberateReply:
    if len(calls) > MAX_CALLS:
        raise UnreadableError(f"a reply may have at most {MAX_CALLS} calls")
    steps = [
        step_message(Step(toolbox.skill(call.skill), call.args))
        for call in calls
        if call.skill not in (*_SAYINGS, LIMIT_SPEED)
    ]
    # A refusal or a doubt outranks any steps beside it. An answer beside steps is premature.
    for name, kind in _SAYINGS.items():
        said = [call.args.get("text") for call in calls if call.skill == name]
        if said and not (name == ANSWER and steps):
            if not (isinstance(said[0], str) and said[0].strip()):
                raise UnreadableError(f"{name} needs its text")
            return DeliberateReply(kind=kind, text=_clipped(said[0]), valid=True)
    if not steps:
        raise UnreadableError(f"{LIMIT_SPEED} must come in one reply with the steps that it slows")
    return DeliberateReply(
        kind=DeliberateReply.PLAN,
        subgoal=steps[0],
        remaining_steps=steps[1:],
        constraints=_constraints([call for call in calls if call.skill == LIMIT_SPEED]),
        valid=True,
    )


def _constraints(calls: list[Step]) -> Constraints | None:
    limits: dict[str, float] = {}
    for call in calls:
        given = {name: value for name, value in call.args.items() if value is not None}
        known = given and given.keys() <= set(Constraints.DESCRIPTOR.fields_by_name)
        if not (known and all(type(v) in (int, float) and 0 < v < math.inf for v in given.values())):
            raise UnreadableError(f"{LIMIT_SPEED} takes max_speed or max_turn_rate, as numbers above 0")
        limits |= {name: min(value, limits.get(name, math.inf)) for name, value in given.items()}
    return Constraints(**limits) if limits else None
