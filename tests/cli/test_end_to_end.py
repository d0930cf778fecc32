"""The four services as processes, driven by the command line and grpcurl."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from shadowhound.client import Client, Refused
from shadowhound.trajectory import Log
from shadowhound_cli.stack import SIMULATED
from tests.model_servers import NEVER, ModelServer, calls, says, user_text
from tests.stacks import children_of, is_running, patient_stack, run, shadowhound
from tests.waiting import status_when, until

TOOLS = Path(__file__).parents[2] / ".tools" / "grpcurl" / "bin"


def model(request):
    prompt = user_text(request)
    if "pirouette" not in prompt:
        return NEVER
    if "Turned" in prompt:
        return says("That was it.")
    return calls(("nav_rotate", {"degrees": 5 if "smaller" in prompt else 10}))


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with (
        ModelServer(model) as server,
        patient_stack(
            tmp_path_factory.mktemp("stack"),
            {"deliberation": {"deadline_s": 0.5, "patient_deadline_s": 60}},
            AGENT_BACKEND="openai",
            OPENAI_BASE_URL=server.url,
            OPENAI_API_KEY="unused",
            USE_PLANNING_AGENT=False,
        ) as stack,
    ):
        stack.start(*SIMULATED)
        asyncio.run(stack.ready())
        yield stack


def last_object(finished):
    return json.loads(finished.stdout.splitlines()[-1])


def test_a_model_plans_what_the_grammar_cannot(stack):
    finished = run("do", "do a pirouette", "--json", stack=stack)
    result = last_object(finished)
    assert (finished.returncode, result["success"], result["reasoner"]) == (0, True, "cortex")
    assert [(step["skill"], step["args"]) for step in result["steps"]] == [("nav.rotate", {"degrees": 10})]


def test_a_model_that_never_answers_does_not_fail_the_mission(stack):
    finished = run("do", "turn right 10 degrees", stack=stack)
    assert finished.returncode == 0
    assert "by the local grammar" in finished.stdout


def test_plan_moves_nothing(stack):
    before = last_object(run("status", "--json", stack=stack))["body"]["pose"]
    assert (
        last_object(run("plan", "walk forward 2 m", "--json", stack=stack))["steps"][0]["skill"] == "nav.walk"
    )
    assert last_object(run("status", "--json", stack=stack))["body"]["pose"]["x"] == pytest.approx(
        before["x"], abs=0.02
    )


def test_a_conversation_refines_a_plan_and_runs_it_on_yes(stack):
    finished = run("do", "--json", typed="do a pirouette\nsmaller\nyes\n", stack=stack)
    assert [step["args"] for step in last_object(finished)["steps"]] == [{"degrees": 5}]


def test_ctrl_c_stops_the_robot_and_a_second_mission_is_refused_meanwhile(stack):
    with shadowhound("skill", "nav.move", "yaw=0.5", "duration=60", "--json", stack=stack) as first:
        while "step_started" not in first.stdout.readline():
            assert first.poll() is None
        second = run("skill", "util.wait", "seconds=1", stack=stack)
        first.send_signal(signal.SIGINT)
        assert json.loads(first.stdout.readlines()[-1])["reason"] == "stopped"
    assert first.returncode == 130
    assert (second.returncode, "is running" in second.stderr) == (1, True)
    assert set(last_object(run("status", "--json", stack=stack))["body"]["command"].values()) == {0}


def test_a_bad_argument_is_one_line_that_names_it(stack):
    finished = run("skill", "nav.walk", "forward_m=far", stack=stack)
    assert finished.returncode == 1
    assert finished.stderr.startswith("error: nav.walk: forward_m:")
    assert finished.stderr.count("\n") == 1


@pytest.mark.parametrize("value", ["caf\udce9", f"[{10**400}]", "[" * 300 + "]" * 300], ids=len)
async def test_what_no_message_can_hold_is_refused_before_it_is_sent(value):
    async with Client("127.0.0.1:1") as client:
        with pytest.raises(Refused, match=r"UTF-8|too large"):
            await client.skill("util.report", text=json.loads(value) if value[0] == "[" else value)


async def test_a_comment_that_is_not_text_is_refused_before_it_is_sent():
    async with Client("127.0.0.1:1") as client:
        with pytest.raises(Refused, match="UTF-8"):
            await client.rate("m1", 1, "caf\udce9")


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        ("stop", {"SHADOWHOUND_BRAINSTEM_ADDRESS": "thor"}),
        ("do stop", {"SHADOWHOUND_BRAINSTEM_ADDRESS": "thor"}),
        ("do stop", {"SHADOWHOUND_BRAINSTEM_ADDRESS": "127.0.0.1:1"}),
    ],
)
def test_a_stop_that_never_arrives_says_not_stopped(command, setting):
    finished = run(*command.split(), env=os.environ | setting)
    assert finished.returncode == 1
    assert finished.stderr.startswith("error: NOT STOPPED: ")


@pytest.mark.parametrize("command", ["stop", "do stop"])
def test_a_mistake_in_other_settings_does_not_keep_a_stop_from_being_sent(stack, tmp_path, command):
    (tmp_path / "mine.yaml").write_text("control: {rate: 100}")
    mistakes = {
        "MOCK_ROBOT": "maybe",
        "SHADOWHOUND_CORTEX_ADDRESSES": "spark",
        "SHADOWHOUND_BUDGETS": "mine.yaml",
    }
    finished = run(*command.split(), env=stack.environment | mistakes)
    assert (finished.returncode, finished.stderr) == (0, "")


def test_a_negative_number_is_a_word_and_a_misspelt_option_is_not():
    planned = run("plan", "go", "to", "1,", "-2", "--local", "--json")
    assert [step["args"] for step in last_object(planned)["steps"]] == [{"x": 1, "y": -2}]
    refused = run("do", "turn", "-90", "degrees", "--jsno")
    assert (refused.returncode, "--jsno" in refused.stderr) == (2, True)


def test_words_cannot_carry_escape_sequences_to_the_terminal(stack):
    finished = run("skill", "util.report", "text=\x1b[2J[bold]hello", stack=stack)
    assert "[bold]hello" in finished.stdout
    assert "\x1b" not in finished.stdout


def test_grpcurl_lists_the_services_and_runs_a_mission_without_proto_files(stack):
    grpcurl = shutil.which("grpcurl", path=TOOLS) or shutil.which("grpcurl")
    if not grpcurl and not os.environ.get("CI"):
        pytest.skip("grpcurl is not installed")

    def call(*arguments):
        return subprocess.run(
            [grpcurl, "-plaintext", *arguments], capture_output=True, text=True, check=True
        ).stdout

    for name, service in zip(SIMULATED, ("Brainstem", "Body", "Deliberation", "Logger"), strict=True):
        assert f"shadowhound.v1.{service}" in call(stack.address(name), "list")
        assert "SERVING" in call(stack.address(name), "grpc.health.v1.Health/Check")
    order = '{"text": "turn left 10 degrees"}'
    assert '"success": true' in call(
        "-d", order, stack.address("brainstem"), "shadowhound.v1.Brainstem/RunMission"
    )


async def test_the_brainstem_outlives_the_others_and_the_log_catches_up(stack):
    async with stack.client() as client:
        stack.stop("avatar", "cortex", "logger")
        await status_when(client, lambda status: not status.body.connected and not status.cortexes[0].up)
        assert (await client.skill("util.report", text="written while the logger was away")).success
        stack.start("logger", "cortex", "avatar")
        await stack.ready()
        assert (await client.do("do a pirouette")).reasoner == "cortex"
        await status_when(client, lambda status: status.log.connected and not status.log.pending)
    assert any(
        "while the logger was away" in mission.text for mission in Log(stack.settings.data_dir).missions()
    )


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_up_says_ready_and_leaves_no_process_behind(tmp_path, ending):
    with shadowhound("up", stack=patient_stack(tmp_path)) as up:
        assert up.stdout.readline() == "ready\n"
        services = children_of(up.pid)
        family = services + [child for service in services for child in children_of(service)]
        up.send_signal(ending)
        lines = up.stderr.read().splitlines()  # until the last of them has closed it
    assert len(services) >= 4
    assert up.returncode == (0 if ending == signal.SIGINT else -ending)
    assert all(json.loads(line)["robot"] == "go2" for line in lines)
    until(lambda: not any(map(is_running, family)))


@pytest.mark.long
def test_the_demo_finds_the_ball_on_a_simulated_robot_whatever_the_settings_say(tmp_path):
    (tmp_path / ".env").write_text("MOCK_ROBOT=false\nUSE_PLANNING_AGENT=true\n")
    finished = run("demo", stack=None)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    assert "Found the red ball" in finished.stdout
    assert (tmp_path / "data" / "demo.png").read_bytes().startswith(b"\x89PNG")
    assert Log(tmp_path / "data").mission().result.success
