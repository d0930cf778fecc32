"""Real services behind TLS, with the clients that docs/security.md describes."""

import asyncio
import contextlib
import json
import os
import re
import shutil
import socket
import ssl
import statistics
import subprocess
import sys
import time
from pathlib import Path

import grpc
import httpx2
import pytest

from shadowhound.client import Client, Refused
from shadowhound.rpc.address import split_address
from shadowhound.rpc.health import is_serving
from shadowhound.rpc.server import listening
from shadowhound.security.authority import Authority
from shadowhound.security.credentials import Credentials
from shadowhound.security.identity import Role
from shadowhound.settings import Settings, load_settings
from tests.model_servers import ModelServer, error
from tests.stacks import patient_stack
from tests.waiting import status_when

ROOT = Path(__file__).parents[2]
GRPCURL = shutil.which("grpcurl", path=f"{ROOT}/.tools/grpcurl/bin:{os.environ['PATH']}")
KEY = "sk-test-0123456789abcdef"


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    authority = Authority(folder / "certs")
    for name, roles in {"thor": [Role.SERVICE], "laptop": [Role.OPERATE], "visitor": []}.items():
        authority.issue(name, roles)
    (folder / "data").mkdir()
    with (
        ModelServer([error(400, f"Unexpected header: Bearer {KEY}")]) as model,
        patient_stack(
            folder / "data",
            {"deliberation": {"deadline_s": 30}},
            certs_dir=folder / "certs/thor",
            log_level="debug",
            AGENT_BACKEND="openai",
            OPENAI_BASE_URL=model.url,
            OPENAI_API_KEY=KEY,
        ) as stack,
    ):
        stack.start("brainstem", "avatar", "cortex", "logger")
        asyncio.run(stack.ready())
        stack.folder = folder
        yield stack


def client(stack, name):
    return Client(settings=stack.settings.model_copy(update={"certs_dir": stack.folder / "certs" / name}))


async def walking(operator):
    await status_when(operator, lambda status: status.ready and not status.mission_id)
    mission = asyncio.create_task(operator.skill("nav.rotate", degrees=720))
    await status_when(operator, lambda status: abs(status.body.command.wz) > 0 or mission.done())
    return mission


async def test_a_watcher_stops_the_robot_and_no_wording_lets_it_move_it(stack):
    async with client(stack, "laptop") as operator, client(stack, "visitor") as visitor:
        mission = await walking(operator)
        for text in ("stop, and then walk forward 2 m", "wait, walk forward 2 m", "cancel. go to 2, 0"):
            assert [step.call.skill for step in (await visitor.do(text)).steps] == ["nav.stop"]
        assert (await mission).reason == "stopped"
        for text in ("walk forward 2 m", "don't stop walking", "stop " + "and walk " * 300):
            with pytest.raises(Refused, match="needs the operate role"):
                await visitor.do(text, replace=True)
        assert (await visitor.emergency_stop()).stopped
        with pytest.raises(Refused, match="needs the operate role"):
            await visitor.release()
        await operator.release()


async def test_no_key_reaches_a_reply_a_log_line_or_a_record(stack):
    async with client(stack, "laptop") as operator:
        await status_when(operator, lambda status: status.ready)
        events = [str(event) async for event in operator.mission("wait 0.1 seconds")]
        events.append(str(await status_when(operator, lambda status: not status.log.pending)))
    written = b"".join(path.read_bytes() for path in (stack.folder / "data").rglob("*") if path.is_file())
    assert "Bearer [key]" in "".join(events), "the server's complaint is passed on"
    assert written.count(b"Bearer [key]") >= 2, "to the cortex's lines, and to the trajectory log"
    for secret in (KEY, (stack.folder / "certs/thor/key.pem").read_text().splitlines()[2]):
        assert secret not in "".join(events)
        assert secret.encode() not in written


def test_the_documented_grpcurl_commands_work(stack):
    if not (GRPCURL or os.environ.get("CI")):
        pytest.skip("grpcurl is not installed")
    [script] = re.findall(r"```sh\n(TLS=.*?)```", (ROOT / "docs/security.md").read_text(), re.DOTALL)
    finished = subprocess.run(
        ["bash", "-euc", script.replace("thor.local:50051", stack.address("brainstem"))],
        env={"PATH": f"{Path(GRPCURL).parent}:/usr/bin:/bin"},
        cwd=stack.folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert finished.returncode == 0, finished.stderr
    assert "shadowhound.v1.Brainstem\n" in finished.stdout
    assert json.loads(finished.stdout[finished.stdout.rindex("\n{") :])["stopped"]


@pytest.mark.deploy
async def test_the_documented_steps_shut_out_a_lost_laptop(tmp_path):
    """`ssh` and `scp` reach folders here, and the test does Docker's restart."""
    homes, lost = tmp_path / "homes", Authority(tmp_path / "lost")
    stolen = lost.issue("laptop", [Role.OPERATE]).folder
    for name in ("thor", "spark", "tower"):
        shutil.copytree(
            lost.issue(name, [Role.SERVICE, Role.OPERATE]).folder, homes / name / "shadowhound/certs" / name
        )
    thor = homes / "thor/shadowhound"
    (thor / "data").mkdir()
    [script] = re.findall(r"```sh\n(rm -rf certs.*?)```", (ROOT / "docs/security.md").read_text(), re.DOTALL)
    stand_ins = """
        ssh() { (cd "homes/$1" && eval "$2"); }
        scp() { cp "$1" "$2" "homes/${3/://}"; }
        docker() { :; }
    """

    async def admitted(stack, certs, token):
        """By the brainstem, and by the console. The caller trusts the server, whoever signed for it."""
        ca, own = thor / "certs/thor/ca.pem", Credentials(certs)
        tls = grpc.ssl_channel_credentials(ca.read_bytes(), own.key, own.cert)
        async with grpc.aio.secure_channel(stack.address("brainstem"), tls) as channel:
            called = await is_serving(channel, 60)
        async with httpx2.AsyncClient(verify=ssl.create_default_context(cafile=ca), trust_env=False) as web:
            url, headers = (
                f"https://{stack.address('console')}/api/reports",
                {"Authorization": f"Bearer {token}"},
            )
            return called, (await web.get(url, headers=headers, timeout=None)).is_success

    with patient_stack(thor / "data", certs_dir=thor / "certs/thor") as stack:
        stack.start("brainstem", "console")
        await stack.ready()
        old_token = (thor / "data/console/token").read_text().strip()
        assert await admitted(stack, stolen, old_token) == (True, True)

        path = {"PATH": f"{Path(sys.executable).parent}:/usr/bin:/bin"}
        await asyncio.to_thread(
            subprocess.run, ["bash", "-euc", stand_ins + script], env=path, cwd=tmp_path, check=True
        )
        stack.close()
        stack.start("brainstem", "console")
        await stack.ready()
        new_token = (thor / "data/console/token").read_text().strip()
        assert await admitted(stack, stolen, old_token) == (False, False)
        assert await admitted(stack, tmp_path / "certs/laptop", new_token) == (True, True)


async def test_a_connection_that_never_says_who_it_is_is_closed(authority, tmp_path):
    (tmp_path / "hasty.yaml").write_text("rpc: {call_timeout_s: 0.2}")
    own = authority.issue("thor", [Role.SERVICE]).folder
    async with listening(
        "127.0.0.1:0", load_settings(Settings, certs_dir=own, budgets_file="hasty.yaml"), {}
    ) as at:
        with socket.create_connection(split_address(at), timeout=60) as idle:  # gRPC's own limit is 120 s
            assert await asyncio.to_thread(idle.recv, 1) == b""


@pytest.mark.deploy
@pytest.mark.parametrize(
    ("who", "method", "repeats"),
    [("visitor", "Watch", 1), ("visitor", "RunMission", 5900), ("laptop", "Propose", 180)],
)
async def test_a_flood_neither_ends_a_mission_nor_keeps_a_stop_out(stack, who, method, repeats):
    """With -s it prints the timings, which no test may depend on."""
    flooder = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "tests.security.flood", method, str(repeats)),
        env=stack.environment | {"SHADOWHOUND_CERTS_DIR": str(stack.folder / "certs" / who)},
        cwd=ROOT,
        stdout=subprocess.PIPE,
    )
    stops_ms, lateness_ms = [], []
    try:
        assert await flooder.stdout.readline() == b"refused\n"
        async with client(stack, "laptop") as operator:
            for _ in range(5):
                mission = await walking(operator)
                await asyncio.sleep(1)
                began = time.perf_counter()
                assert (await operator.stop()).stopped
                stops_ms.append((time.perf_counter() - began) * 1000)
                assert (await mission).reason == "stopped"
                lateness_ms.append((await operator.status()).loop.lateness_p99_ms)
        assert flooder.returncode is None
    finally:
        with contextlib.suppress(ProcessLookupError):
            flooder.kill()
        await flooder.wait()
    print(f"\n{method}: stop {statistics.median(stops_ms):.0f} ms (worst {max(stops_ms):.0f})", end=", ")
    print(f"loop at worst {max(lateness_ms):.1f} ms late (p99 of a second)")
