"""A real cortex on a free port, and requests for it."""

import contextlib
import json

from shadowhound.plans import Step
from shadowhound.rpc.channels import open_channel
from shadowhound.settings import load_settings
from shadowhound.step_messages import step_from, step_message
from shadowhound.v1 import deliberation_pb2_grpc
from shadowhound.v1.common_pb2 import RobotState, SkillResult, SkillSpec, StepOutcome
from shadowhound.v1.deliberation_pb2 import DeliberateReply, DeliberateRequest, Turn
from shadowhound_cortex.service import running
from shadowhound_cortex.settings import CortexSettings


def spec(name, description, **properties):
    schema = {"type": "object", "title": name, "properties": properties}
    return SkillSpec(name=name, description=description, schema_json=json.dumps(schema))


SKILLS = (
    spec("nav.walk", "Walk a distance.", forward_m={"type": "number", "minimum": -50, "maximum": 50}),
    spec("nav.rotate", "Turn on the spot.", degrees={"type": "number"}),
    spec("nav.stop", "Stand still."),
)
WALK = ("nav_walk", {"forward_m": 2})
TURN = ("nav_rotate", {"degrees": 90})
WALK_AND_TURN = [Step("nav.walk", {"forward_m": 2}), Step("nav.rotate", {"degrees": 90})]


def settings_with(**fields):
    # At the usual address, memory would take in the log of a robot that the developer has running.
    usual = {"listen": "127.0.0.1:0", "memory": False, "logger_address": "127.0.0.1:1"}
    return load_settings(CortexSettings, None, **usual | fields)


@contextlib.asynccontextmanager
async def cortex_channel(**fields):
    settings = settings_with(**fields)
    async with running(settings) as address, open_channel(address, settings) as channel:
        yield channel


@contextlib.asynccontextmanager
async def cortex(server=None, **fields):
    """Yields `Deliberate`."""
    async with cortex_channel(**({"openai_base_url": server.url} if server else {}) | fields) as channel:
        yield deliberation_pb2_grpc.DeliberationStub(channel).Deliberate


def request(text="walk 2 m and turn left", *, skills=SKILLS, state=(), **fields):
    return DeliberateRequest(
        state=RobotState(goal_text=text, **dict(state)), available_skills=skills, **fields
    )


def outcome(step, message, status=SkillResult.SUCCEEDED):
    return Turn(
        outcome=StepOutcome(call=step_message(step), result=SkillResult(status=status, message=message))
    )


def steps_of(reply):
    assert reply.valid, reply.text
    assert reply.kind == DeliberateReply.PLAN
    return [step_from(call) for call in (reply.subgoal, *reply.remaining_steps)]
