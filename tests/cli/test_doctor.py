import asyncio
import json
import socket

import pytest
from msgspec.structs import replace

from shadowhound.budgets import load_budgets
from shadowhound.rpc.server import listening
from shadowhound.security.authority import Authority
from shadowhound.security.identity import Role
from shadowhound.settings import Settings, load_settings
from shadowhound.v1.brainstem_pb2 import Status
from shadowhound.v1.brainstem_pb2_grpc import BrainstemServicer, add_BrainstemServicer_to_server
from shadowhound_cli.doctor import examine
from shadowhound_cli.doctor.findings import with_margin
from shadowhound_cli.doctor.machine import judge_free_space
from shadowhound_cli.doctor.model import judge_speed
from shadowhound_cli.doctor.robot import judge_robot
from shadowhound_console.service import running
from shadowhound_console.settings import ConsoleSettings
from tests.model_servers import ModelServer, calls, error, hung, instant, says
from tests.stacks import patient_stack, run
from tests.waiting import status_when

BRAINSTEM = {
    "shadowhound.v1.Brainstem": lambda server: add_BrainstemServicer_to_server(BrainstemServicer(), server)
}
KEY = "sk-test-0123456789abcdef"


@pytest.fixture
def doctor(tmp_path):
    """The findings on some subjects, on a machine whose .env holds these settings."""

    async def findings(*subjects, budgets="", **settings):
        budgets_file = tmp_path / f"budgets{hash(budgets)}.yaml"
        budgets_file.write_text(f"rpc: {{call_timeout_s: 60, round_trip_s: 60}}\n{budgets}")
        settings = {"budgets": budgets_file, "cortex_addresses": "none"} | settings
        names = [name if name.isupper() else f"SHADOWHOUND_{name.upper()}" for name in settings]
        (tmp_path / ".env").touch(0o600)
        (tmp_path / ".env").write_text("".join(map("{}={}\n".format, names, settings.values())))
        return [finding async for _, finding in examine(subjects)]

    return findings


@pytest.fixture
def issue(tmp_path):
    def folder(name, by="ours", **options):
        return Authority(tmp_path / by).issue(name, [Role.SERVICE], **options).folder

    return folder


def said(findings, level):
    return " ".join(f"{finding.message} -> {finding.fix}" for finding in findings if finding.level == level)


async def test_a_console_that_may_give_no_orders_is_a_warning(doctor, issue, tmp_path):
    certs, away = issue("thor"), patient_stack(tmp_path).settings.brainstem_address
    flags = {"certs_dir": certs, "listen": "127.0.0.1:0", "brainstem_address": away}
    async with running(load_settings(ConsoleSettings, **flags)) as url:
        up, role = await doctor("console", certs_dir=certs, WEB_PORT=url.rstrip("/").rpartition(":")[2])
    assert (up.level, role.level) == ("ok", "warning")
    assert "--role operate" in role.fix


async def test_a_healthy_stack_passes_and_a_latched_one_says_how_to_release_it(tmp_path):
    with instant() as model, patient_stack(tmp_path, OPENAI_BASE_URL=model.url) as stack:
        stack.start("brainstem", "avatar", "cortex", "logger", "console")
        await stack.ready()
        async with stack.client() as client:
            await status_when(client, lambda status: status.ready and status.loop.ticks)
            healthy = await asyncio.to_thread(run, "doctor", "--json", stack=stack)
            status = await client.status()
            await client.emergency_stop()
        latched = await asyncio.to_thread(run, "doctor", "robot", stack=stack)
    report = json.loads(healthy.stdout)
    assert (healthy.returncode, report["success"]) == (0, True), report
    measured = {(found["subject"], name) for found in report["findings"] for name in found["measured"]}
    assert measured >= {
        *((service, "round_trip_s") for service in ("brainstem", "body", "cortex", "logger")),
        ("robot", "odometry_age_max_s"),
        ("robot", "scan_age_max_s"),
        ("robot", "rate_hz"),
        ("model", "tool_call_s"),
        ("disk", "free_gb"),
    }
    assert "tools" in model.requests[0]
    assert status.body.pose.x == pytest.approx(0, abs=0.05), "the model's plan must not be run"
    assert latched.returncode == 1
    assert "shadowhound release" in latched.stdout


@pytest.mark.parametrize(
    ("server", "client", "why"),
    [
        ({}, None, "it needs TLS -> Name this machine's credentials"),
        (None, {}, "does not speak TLS"),
        ({"by": "theirs"}, {}, "from another authority"),
        ({"days": -1}, {}, "its certificate has expired"),
        ({}, {"days": -1}, "turned this machine's certificate down"),
    ],
)
async def test_each_way_for_tls_to_fail_is_told_apart(doctor, issue, server, client, why):
    serving = load_settings(Settings, certs_dir="none" if server is None else issue("thor", **server))
    own = "none" if client is None else issue("spark", **client)
    async with listening("127.0.0.1:0", serving, BRAINSTEM) as address:
        assert why in said(await doctor("brainstem", brainstem_address=address, certs_dir=own), "problem")


async def test_an_address_that_is_not_in_the_certificate_is_named(doctor, issue):
    async with listening(
        "127.0.0.2:0", load_settings(Settings, certs_dir=issue("thor")), BRAINSTEM
    ) as address:
        findings = await doctor("brainstem", brainstem_address=address, certs_dir=issue("spark"))
    assert "--host 127.0.0.2" in said(findings, "problem")


async def test_the_wrong_service_and_no_service_are_told_apart(doctor):
    async with listening("127.0.0.1:0", Settings(), BRAINSTEM) as address:
        assert "is no logger" in said(await doctor("logger", logger_address=address), "problem")
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        findings = await doctor("logger", logger_address=f"127.0.0.1:{reserved.getsockname()[1]}")
    assert "nothing is listening -> Run `shadowhound up` or `shadowhound serve logger`" in said(
        findings, "problem"
    )


async def test_a_laptop_does_not_look_for_the_robots_own_services_on_itself(doctor):
    findings = await doctor("body", "logger", brainstem_address="thor.invalid:50051")
    assert [finding.level for finding in findings] == ["skipped", "skipped"]


@pytest.mark.parametrize(
    ("settings", "level", "why"),
    [
        ({"max_forwrd": 0.3}, "problem", "did you mean SHADOWHOUND_MAX_FORWARD"),
        ({"max_forward": "fast"}, "problem", "SHADOWHOUND_MAX_FORWARD"),
        ({"ROBOT_TYPE": "spot"}, "problem", "ROBOT_TYPE"),
        ({"body_address": "tower.invalid:50053"}, "problem", "tower.invalid:50053 -> Make credentials"),
        ({"certs_dir": "missing"}, "problem", "ca.pem: No such file"),
        ({"data_dir": ".env/data"}, "problem", "nothing can be written"),
        ({"ROBOT_TYPE": "real", "ros_network": True}, "warning", "anyone can publish cmd_vel"),
        ({"ROBOT_TYPE": "real", "CONN_TYPE": "cyclonedds"}, "warning", "CONN_TYPE=webrtc"),
        ({"OPENAI_BASE_URL": "http://spark.invalid:8000", "OPENAI_API_KEY": KEY}, "warning", "unencrypted"),
    ],
)
async def test_a_bad_setting_is_found_and_no_key_is_shown(doctor, settings, level, why):
    findings = await doctor("settings", "certificates", "disk", **settings)
    assert why in said(findings, level)
    assert KEY not in repr(findings)


async def test_keys_that_others_can_read_are_found(doctor, issue, tmp_path):
    (tmp_path / ".env").touch()
    folder = issue("thor", days=10)
    for path in (tmp_path / ".env", folder / "key.pem"):
        path.chmod(0o644)
    findings = await doctor("settings", "certificates", OPENAI_API_KEY=KEY, certs_dir=folder)
    assert "OPENAI_API_KEY in .env -> Run chmod 600 .env" in said(findings, "warning")
    assert "thor (watch, service) expires on" in said(findings, "warning")
    assert f"chmod 600 {folder}/key.pem" in said(findings, "problem")


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (says("Sure! I am on my way."), "gave no plan"),
        (calls(("nav_walk", {"forward_m": 5})), "gave the plan nav.walk"),
        (error(401, f"Incorrect API key provided: {KEY}"), "its key is missing, wrong"),
        (error(400, f"Bad header: {KEY}"), "Bad header: [key]"),
    ],
)
async def test_a_model_that_cannot_plan_is_a_problem(doctor, reply, why):
    with ModelServer([reply]) as model:
        findings = await doctor("model", OPENAI_BASE_URL=model.url, OPENAI_API_KEY=KEY)
    assert why in said(findings, "problem")
    assert KEY not in repr(findings)


async def test_a_hung_model_is_given_up_on(doctor):
    with hung() as model:
        findings = await doctor(
            "model", OPENAI_BASE_URL=model.url, budgets="deliberation: {patient_deadline_s: 0.2}"
        )
    assert "did not answer in 0.2 s" in said(findings, "problem")


def test_the_recommended_deadlines_satisfy_the_doctor(tmp_path):
    usual = load_budgets().deliberation
    assert judge_speed("it", 1.0, usual).budgets == {}
    slow = judge_speed("it", 6.1, usual)
    assert slow.budgets == {"deliberation.deadline_s": 9.2, "deliberation.patient_deadline_s": 37}
    followed = replace(usual, **{name.split(".")[1]: value for name, value in slow.budgets.items()})
    assert judge_speed("it", 6.1, followed).level == "ok"
    assert [with_margin(seconds, 2) for seconds in (0, 0.1, 0.123, 61)] == [0.1, 0.2, 0.25, 130]


def test_the_robots_troubles_each_get_a_fix():
    status = Status(problems=["no fresh scan"], cortexes=[{"address": "spark:50052"}], log={"dropped": 3})
    status.body.state.problems.append("/cmd_vel has 2 publishers")
    status.adapters.problem = "bundle 3 is not signed by a trusted key"
    status.body.odometry_age, status.body.scan_age = 0.55, 9
    status.loop.MergeFrom(type(status.loop)(ticks=1, rate_hz=70))
    findings = list(judge_robot([status], load_budgets().control))
    assert "no fresh scan -> Close the Unitree app" in said(findings, "problem")
    assert "3 were dropped" in said(findings, "problem")
    for words in (
        "own Nav2",
        "odometry is at most 0.55 s old",
        "70 of 100 Hz",
        "rtprio",
        "spark:50052",
        "key -> Read",
    ):
        assert words in said(findings, "warning")
    assert not said(findings, "ok")


def test_a_filling_disk_is_a_warning_and_then_a_problem(tmp_path):
    assert [judge_free_space(free, tmp_path).level for free in (50, 2, 0.1)] == ["ok", "warning", "problem"]
