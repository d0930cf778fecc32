"""`Deliberate`, over gRPC, against each kind of model server."""

import base64
import json
import socket

import grpc
import pytest
import structlog

from shadowhound.plans import Step
from shadowhound.v1.common_pb2 import SkillSpec
from shadowhound.v1.deliberation_pb2 import DeliberateReply, Turn
from tests import model_servers as servers
from tests.cortex.helpers import SKILLS, TURN, WALK, WALK_AND_TURN, cortex, outcome, request, spec, steps_of
from tests.model_servers import ModelServer, Reply, calls, error, says, user_text
from tests.waiting import eventually

PLAN = calls(WALK, TURN)
KEY = "sk-very-secret-1234"
JPEG = b"\xff\xd8 a picture"
LONG_HISTORY = [outcome(Step("nav.walk", {"forward_m": 1}), f"Walked leg {n} of many.") for n in range(400)]


def pointed_at(server):
    if isinstance(server, servers.Ollama):
        return {"backend": "ollama", "ollama_base_url": server.root, "ollama_model": server.model}
    if isinstance(server, servers.Anthropic):
        return {
            "backend": "anthropic",
            "anthropic_base_url": server.root,
            "anthropic_model": "claude",
            "anthropic_api_key": KEY,
        }
    return {"openai_base_url": server.url, "openai_api_key": KEY}


async def ask(server, asked=None, **fields):
    with server:
        async with cortex(**pointed_at(server), **fields) as deliberate:
            return await deliberate(asked or request())


async def failure(call):
    with pytest.raises(grpc.aio.AioRpcError) as caught:
        await call
    return caught.value.code(), caught.value.details()


EVERY_SERVER = {
    "plain": ModelServer,
    "reasoning model": servers.OpenAIReasoning,
    "vllm": servers.Vllm,
    "vllm without a tool parser": lambda script: servers.Vllm(script, tool_parser=False),
    "llama.cpp": servers.LlamaCpp,
    "llama.cpp behind a proxy": lambda script: servers.LlamaCpp(script, properties=False),
    "ollama": servers.Ollama,
    "ollama without tools": lambda script: servers.Ollama(script, tools=False),
    "anthropic": servers.Anthropic,
}
every_server = pytest.mark.parametrize("kind", EVERY_SERVER.values(), ids=EVERY_SERVER)
both_protocols = pytest.mark.parametrize("kind", [ModelServer, servers.Anthropic])


@every_server
async def test_every_server_plans_and_its_quirks_cost_only_the_first_request(kind):
    with kind([PLAN]) as server:
        async with cortex(**pointed_at(server)) as deliberate:
            first = await deliberate(request(image_jpeg=JPEG))
            server.requests.clear()
            second = await deliberate(request(image_jpeg=JPEG))
    assert steps_of(first) == steps_of(second) == WALK_AND_TURN
    assert not first.untrusted
    assert len(server.requests) == 1
    assert "nav_rotate" in json.dumps(server.requests[0])


@every_server
async def test_a_reply_cut_short_between_two_calls_is_no_plan(kind):
    reply = await ask(kind([Reply(calls=(WALK,), cut_short=True)]))
    assert not reply.valid
    assert not reply.HasField("subgoal")
    assert "cut short" in reply.text


async def test_a_reply_that_used_every_token_is_no_plan_whatever_its_finish_reason():
    reply = await ask(ModelServer([Reply("word " * 20, calls=(WALK,))]), reply_tokens=16)
    assert not reply.valid


@pytest.mark.parametrize("kind", [ModelServer, servers.Ollama, servers.Anthropic])
async def test_prose_from_a_model_that_saw_the_tools_is_an_answer(kind):
    skills = [*SKILLS, *(spec(f"body.trick{n}", "A trick.") for n in range(10))]
    reply = await ask(kind([says("I see a chair.")]), request(skills=skills))
    assert (reply.kind, reply.text, reply.valid) == (DeliberateReply.ANSWER, "I see a chair.", True)


@pytest.mark.parametrize("properties", [True, False])
async def test_prose_from_a_server_that_drops_tools_is_not_an_answer(properties):
    server = servers.LlamaCpp([says("Sure, I walked there.")], properties=properties)
    assert not (await ask(server)).valid
    assert any("tools" in body for body in server.requests) != properties
    assert server.requests[-1]["response_format"]["type"] == "json_schema"


async def test_a_server_that_refuses_tools_and_schemas_is_asked_for_plain_json():
    def script(body):
        refused = body.keys() & {"tools", "response_format"}
        return error(400, f"{refused.pop()} is not supported") if refused else PLAN

    assert steps_of(await ask(ModelServer(script))) == WALK_AND_TURN


async def test_an_optional_field_that_is_refused_without_being_named_is_dropped():
    def script(body):
        return error(400, 'invalid think value: "none"') if "reasoning_effort" in body else PLAN

    assert steps_of(await ask(servers.Ollama(script))) == WALK_AND_TURN


async def test_calls_written_as_text_after_thinking_are_a_plan():
    text = 'Two moves.</think>```json\n{"name": "nav_walk", "arguments": {"forward_m": 2}}\n```'
    reply = await ask(servers.Vllm([says(text)]))
    assert steps_of(reply) == WALK_AND_TURN[:1]
    assert reply.reasoning == "Two moves."


@pytest.mark.parametrize("field", ["reasoning", "reasoning_content"])
async def test_parsed_reasoning_is_passed_on(field):
    reply = await ask(ModelServer([Reply(calls=(WALK,), fields={field: "It is clear."})]))
    assert reply.reasoning == "It is clear."


async def test_anthropic_thinks_within_its_budget_and_caches_the_prefix():
    server = servers.Anthropic([Reply(calls=(WALK, TURN), fields={"thinking": "Two moves."})])
    reply = await ask(server, thinking_tokens=8000)
    assert (steps_of(reply), reply.reasoning) == (WALK_AND_TURN, "Two moves.")
    assert server.requests[0]["thinking"] == {"type": "enabled", "budget_tokens": 8000}
    assert server.requests[0]["system"][-1]["cache_control"] == {"type": "ephemeral"}


@both_protocols
@pytest.mark.parametrize("send", [True, False])
async def test_the_camera_image_is_sent_unless_turned_off(kind, send):
    server = kind([PLAN])
    await ask(server, request(image_jpeg=JPEG), send_images=send)
    assert (base64.b64encode(JPEG).decode() in json.dumps(server.requests)) == send


async def test_a_long_mission_fits_ollamas_window_and_keeps_the_order_and_the_news():
    server = servers.Ollama([PLAN])
    history = [Turn(operator_said="but not the kitchen"), *LONG_HISTORY]
    await ask(server, request("patrol the house", history=history))
    assert not server.overflowed
    for words in ("patrol the house", "but not the kitchen", "leg 399 ", "left out"):
        assert words in user_text(server.requests[0])


@pytest.mark.parametrize("kind", [servers.Vllm, servers.LlamaCpp, servers.Anthropic])
async def test_a_window_smaller_than_the_setting_says_is_found_from_the_refusal(kind):
    server = kind([PLAN], window=2048)
    reply = await ask(server, request(history=LONG_HISTORY), context_tokens=16_000)
    assert steps_of(reply) == WALK_AND_TURN
    assert len(server.requests) > 1


@pytest.mark.parametrize("kind", [servers.Vllm, servers.LlamaCpp])
async def test_a_window_that_the_server_states_is_never_overrun(kind):
    server = kind([PLAN], window=2048)
    await ask(server, request(history=LONG_HISTORY))
    assert len(server.requests) == 1


async def test_an_order_that_cannot_fit_is_refused_rather_than_cut():
    server = servers.Ollama([PLAN])
    code, why = await failure(ask(server, request("walk 1 m, " * 2000)))
    assert code == grpc.StatusCode.UNAVAILABLE
    assert "SHADOWHOUND_CONTEXT_TOKENS" in why
    assert not server.requests


@pytest.mark.parametrize("kind", [servers.Vllm, servers.LlamaCpp])
async def test_only_the_last_message_changes_between_requests(kind):
    with kind([PLAN]) as server:
        async with cortex(server) as deliberate:
            await deliberate(request("one thing"))
            await deliberate(request("another", history=LONG_HISTORY[:3], state={"places": ["sofa"]}))
    assert server.requests[0]["messages"].pop() != server.requests[1]["messages"].pop()
    assert server.requests[0] == server.requests[1]


async def test_a_plan_at_five_tokens_a_second_arrives_within_the_patient_deadline():
    server = servers.Vllm([calls(("nav_stop", {}))], tokens_per_s=5)
    assert steps_of(await ask(server, request(deadline_ms=30_000))) == [Step("nav.stop")]
    assert server.requests[0]["chat_template_kwargs"] == {"enable_thinking": False}


@both_protocols
@pytest.mark.parametrize("how", ["deadline_ms", "grpc deadline", "cancel"])
async def test_a_hung_model_is_hung_up_on(kind, how):
    with kind([PLAN, servers.NEVER]) as server:
        async with cortex(**pointed_at(server)) as deliberate:
            await deliberate(request())
            server.asked.clear()
            if how == "cancel":
                call = deliberate(request())
                await eventually(server.asked.is_set)
                call.cancel()
            else:
                deadline_ms, timeout = (0, 0.4) if "grpc" in how else (400, None)
                late = deliberate(request(deadline_ms=deadline_ms), timeout=timeout)
                assert (await failure(late))[0] == grpc.StatusCode.DEADLINE_EXCEEDED
            # On a busy machine the deadline may pass before the model has been asked.
            await eventually(lambda: server.abandoned.is_set() or not server.asked.is_set())


async def test_a_request_that_its_caller_gives_up_on_is_logged():
    with structlog.testing.capture_logs() as lines, servers.hung() as server:
        async with cortex(server) as deliberate:
            call = deliberate(request())
            await eventually(server.asked.is_set)
            call.cancel()
            await eventually(lambda: "the caller gave up" in str(lines))


@both_protocols
@pytest.mark.parametrize("hiccup", [error(429, "slow down"), error(503, "loading"), servers.DROP])
async def test_a_hiccup_is_retried(kind, hiccup):
    assert steps_of(await ask(kind([hiccup, PLAN]))) == WALK_AND_TURN


@both_protocols
async def test_no_retry_is_made_past_the_deadline(kind):
    server = kind([error(429, "slow down", retry_after="60"), PLAN])
    code, why = await failure(ask(server, request(deadline_ms=30_000)))
    assert (code, len(server.requests)) == (grpc.StatusCode.UNAVAILABLE, 1)
    assert "slow down" in why


@both_protocols
@pytest.mark.parametrize(
    "answer",
    [
        error(401, f"Incorrect API key provided: {KEY[:9]}***{KEY[-4:]}"),
        error(400, f"bad header Bearer {KEY}"),
        servers.Failure(200, {"error": {"message": f"no such thing for {KEY}"}}),
        servers.Failure(200, b"<html>Sign in to the Wi-Fi\xff</html>"),
        servers.Failure(200, {"choices": []}),
    ],
)
async def test_a_refusal_is_one_line_without_the_key(kind, answer):
    with structlog.testing.capture_logs() as lines:
        code, why = await failure(ask(kind([answer])))
    assert code == grpc.StatusCode.UNAVAILABLE
    assert "127.0.0.1" in why
    assert KEY[:9] not in why + str(lines)


async def test_a_server_that_is_down_is_unavailable():
    with socket.socket() as unserved:
        unserved.bind(("127.0.0.1", 0))
        async with cortex(openai_base_url=f"http://127.0.0.1:{unserved.getsockname()[1]}") as deliberate:
            code, why = await failure(deliberate(request()))
    assert code == grpc.StatusCode.UNAVAILABLE
    assert "cannot reach" in why


async def test_ollama_is_never_sent_the_openai_key(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server = servers.Ollama([PLAN])
    await ask(server)
    assert server.headers
    assert KEY not in str(server.headers)


async def test_with_no_model_the_cortex_says_what_to_set():
    async with cortex() as deliberate:
        code, why = await failure(deliberate(request()))
    assert code == grpc.StatusCode.FAILED_PRECONDITION
    assert "OPENAI_BASE_URL" in why


@pytest.mark.parametrize(
    ("bad", "named"),
    [
        (request(" "), "goal_text"),
        (request(history=[Turn(rejection="no")] * 1001), "turns"),
        (request(skills=[SkillSpec(name="nav.odd", schema_json="[1")]), "nav.odd"),
        (request(skills=[spec("nav.odd", "", x={"type": "number", "maximum": "far"})]), "nav.odd"),
        (request(skills=[spec(f"s{n}", "") for n in range(300)]), "skills"),
    ],
)
async def test_a_bad_request_is_named(bad, named):
    code, why = await failure(ask(servers.LlamaCpp([PLAN]), bad))
    assert code == grpc.StatusCode.INVALID_ARGUMENT
    assert named in why
