"""The whole path against a real llama-server. `make test-llama` fetches it."""

import contextlib
import json
import subprocess

import grpc
import httpx2
import pytest
import structlog

from shadowhound.language.prompt import json_system, json_system_tokens
from shadowhound.language.tools import Toolbox
from shadowhound.plans import Step
from shadowhound.skills.catalogue import load_catalogue
from shadowhound.step_messages import step_from
from shadowhound.v1.deliberation_pb2 import DeliberateReply
from shadowhound_cli.stack import free_address
from tests.cortex.helpers import SKILLS, cortex, outcome, request
from tests.cortex.llama_tools import GGUF, llama_server
from tests.waiting import until

pytestmark = pytest.mark.llama

WINDOW = 1536


def is_healthy(root):
    with contextlib.suppress(httpx2.ConnectError):
        return httpx2.get(f"{root}/health", timeout=None).is_success
    return False


@pytest.fixture(scope="module")
def llama():
    assert llama_server(), "run make test-llama"
    assert GGUF.exists(), "run make test-llama"
    host, port = free_address().split(":")
    options = f"--host {host} --port {port} -t 1 -tb 1 -c {WINDOW} -np 1 --jinja --offline"
    process = subprocess.Popen([llama_server(), "-m", GGUF, *options.split()], stderr=subprocess.DEVNULL)
    root = f"http://{host}:{port}"
    try:
        until(lambda: process.poll() is not None or is_healthy(root))
        assert process.poll() is None
        yield root
    finally:
        process.kill()
        process.wait()


async def test_a_model_whose_template_drops_tools_still_replies_with_calls(llama):
    with structlog.testing.capture_logs() as lines:
        async with cortex(openai_base_url=llama) as deliberate:
            reply = await deliberate(request("Walk forward 2 metres", image_jpeg=b"\xff\xd8"), timeout=200)
    assert (reply.valid, reply.kind, reply.model) == (True, DeliberateReply.PLAN, GGUF.name)
    assert step_from(reply.subgoal).skill in {skill.name for skill in SKILLS}
    assert [line["event"] for line in lines if "server" in line["event"]] == []  # no trial and error


async def test_the_whole_catalogue_makes_a_grammar_that_the_server_accepts(llama):
    async with cortex(openai_base_url=llama) as deliberate:
        reply = await deliberate(request("Find the ball", skills=load_catalogue().offered()), timeout=200)
    assert reply.valid or "cut short" in reply.text


async def test_a_reply_that_hits_the_cap_is_no_plan(llama):
    rambling = request("Walk forward 2.125 metres, turn 90 degrees, and walk again", skills=SKILLS[:1])
    async with cortex(openai_base_url=llama, reply_tokens=16) as deliberate:
        reply = await deliberate(rambling, timeout=200)
    assert not reply.valid
    assert not reply.HasField("subgoal")


async def test_a_late_reply_costs_the_deadline_and_leaves_the_server_usable(llama):
    async with cortex(openai_base_url=llama) as deliberate:
        with pytest.raises(grpc.aio.AioRpcError) as caught:
            await deliberate(request("Turn left, slowly and with care", deadline_ms=20))
        assert caught.value.code() == grpc.StatusCode.DEADLINE_EXCEEDED
        assert (await deliberate(request("Walk forward 2 metres"), timeout=200)).valid


@pytest.mark.parametrize("told", [None, 8192])
async def test_a_long_history_is_fitted_to_the_real_window(llama, told):
    history = [outcome(Step("nav.walk", {"forward_m": n / 7}), f"Walked leg {n}.") for n in range(300)]
    with structlog.testing.capture_logs() as lines:
        async with cortex(openai_base_url=llama, context_tokens=told, reply_tokens=32) as deliberate:
            reply = await deliberate(request(history=history), timeout=250)
    assert reply.model == GGUF.name
    assert ("exceeds the available context" in json.dumps(lines)) == bool(told)


def test_the_token_estimate_errs_high(llama):
    toolbox = Toolbox.of(load_catalogue().offered())
    counted = len(httpx2.post(f"{llama}/tokenize", json={"content": json_system(toolbox)}).json()["tokens"])
    assert counted <= json_system_tokens(toolbox) <= counted * 1.3
