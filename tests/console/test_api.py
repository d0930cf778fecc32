"""The HTTP API and the WebSocket, against real services."""

import contextlib
import socket
import ssl

import aiohttp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client.parser import text_string_to_metric_families

from shadowhound.errors import UserError
from shadowhound.security.authority import Authority
from shadowhound.security.identity import Role
from shadowhound_console.api import Api, parsed
from shadowhound_console.service import running
from shadowhound_console.sign_in import link_to, token_of, url_of
from shadowhound_console.visit import Message
from tests.console.conftest import TOKEN, is_idle, is_moving
from tests.waiting import status_when

SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


def test_the_earlier_mission_endpoint_keeps_its_body_and_reply(web):
    reply = web.post("/api/mission", json={"command": "wait 0.1 seconds", "priority": 0}).json()
    assert (reply["success"], reply["message"], reply["command"]) == (
        True,
        "Waited 0.1 s.",
        "wait 0.1 seconds",
    )
    refused = web.post("/api/mission", json={"command": " "})
    assert (refused.status_code, refused.json()["success"]) == (200, False)
    assert "empty" in refused.json()["message"]


@pytest.mark.parametrize(
    ("body", "status", "named"),
    [
        (b"{}", 400, "command"),
        (b'{"command": 1}', 400, "str"),
        (b'{"command": "\xff"}', 400, "JSON"),
        (b'{"x": ' + b"[" * 15_000, 400, "JSON"),
        (b" " * 20_000, 413, "16384"),
    ],
    ids=["missing", "number", "encoding", "nested", "large"],
)
def test_a_bad_body_is_refused_with_the_cause(web, body, status, named):
    reply = web.post("/api/mission", content=body)
    assert reply.status_code == status
    assert named in reply.json()["message"]


@given(st.binary() | st.sampled_from(["hold", "go", "order"]).map('{{"type": "{}", "seen": "-1"}}'.format))
def test_a_malformed_message_is_a_user_error(message):
    with pytest.raises(UserError):
        parsed(message, Message)


@pytest.mark.parametrize("given", ["", "Bearer", f"Bearer {TOKEN}x", f"Basic {TOKEN}"])
def test_every_route_but_health_needs_the_token(web, alone, given):
    routes = [(route.method, route.path) for route in Api(None, alone()).routes()] + [("GET", "/api/socket")]
    admitted = [
        path
        for method, path in routes
        if web.request(method, path, headers={"Authorization": given}).status_code != 401
    ]
    assert admitted == ["/api/health"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "robot.example"}, 421),
        ({"Host": "localhost.example"}, 421),
        ({"Host": "["}, 421),
        ({"Origin": "http://robot.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_another_host_or_origin_is_refused_even_with_the_token(web, headers, status):
    assert web.post("/api/estop", headers=headers).status_code == status
    assert web.get("/api/socket", headers=headers).status_code == status
    assert not web.get("/api/status").json()["emergency_stop"]


def test_the_token_reaches_no_log_even_in_a_malformed_request(stack, web):
    with socket.create_connection((web.base_url.host, web.base_url.port)) as raw:
        raw.sendall(f"GET / HTTP/1.1\r\nAuthorization Bearer {TOKEN}\r\n\r\n".encode())
        assert b" 400 " in raw.recv(100)
    assert TOKEN not in stack.log_file("console").read_text()


def test_metrics_count_ticks_decisions_and_fallbacks(web):
    def read():
        families = text_string_to_metric_families(web.get("/metrics").text)
        return {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}

    web.until("/api/status", lambda status: "loop" in status)
    before = read()
    assert web.do("wait 0.1 seconds")["reasoner"] == "local"
    after = read()
    for counted in [
        ("shadowhound_fallbacks_total",),
        ("shadowhound_deliberation_seconds_count", "local"),
        ("shadowhound_missions_total", "succeeded"),
    ]:
        assert after[counted] == before[counted] + 1
    assert after["shadowhound_loop_lateness_seconds_count",] > 0


@contextlib.asynccontextmanager
async def page(stack):
    """A WebSocket as the page opens it, and the stamp of a scene."""
    async with (
        stack.client() as client,
        aiohttp.ClientSession(f"http://{stack.address('console')}") as session,
        session.ws_connect("/api/socket", protocols=["shadowhound", TOKEN]) as link,
    ):
        yield link, client, str((await client.scene()).stamp_ns)


async def refusal(link):
    while "refused" not in (message := await link.receive_json()):
        pass
    return message["refused"]


def turning(press, seen):
    return {"type": "hold", "press": press, "velocity": [0, 0, 0.3], "seen": seen}


async def test_driving_ends_when_the_connection_drops(stack, web):
    async with page(stack) as (link, client, seen):
        await link.send_json(turning(1, seen))
        await status_when(client, lambda status: status.body.command.wz > 0)
        link.get_extra_info("socket").shutdown(socket.SHUT_RDWR)
        web.until("/api/status", is_idle)


async def test_a_key_that_is_still_down_cannot_undo_a_stop(stack, web):
    async with page(stack) as (link, client, seen):
        await link.send_json(turning(1, seen))
        await status_when(client, lambda status: status.body.command.wz > 0)
        await client.stop()
        for _ in range(3):
            await link.send_json(turning(1, seen))
        await link.send_str("by its refusal, those have been read")
        await refusal(link)
        assert not (await client.status()).mission_id
        await link.send_json(turning(2, str((await client.scene()).stamp_ns)))
        web.until("/api/status", is_moving)


async def test_what_a_stop_overtook_moves_nothing(stack, web):
    async with page(stack) as (link, client, seen):
        await client.stop()
        order = {"type": "order", "text": "turn left", "confirm": False, "seen": seen}
        for overtaken in (order, {"type": "go", "x": 1, "y": 1, "seen": seen}, turning(1, seen)):
            await link.send_json(overtaken)
            assert "a stop overtook" in await refusal(link)
        assert not (await client.status()).mission_id


async def test_what_was_held_up_on_its_way_moves_nothing_but_a_late_stop_stops(stack, web):
    async with page(stack) as (link, client, seen):
        never = str(int(seen) * 2)
        await link.send_json({"type": "order", "text": "wait 100 seconds", "confirm": False, "seen": seen})
        waiting = await status_when(client, lambda status: status.mission_id)
        for late in ("0", never) if int(seen) > 600e9 else (never,):
            await link.send_json({"type": "go", "x": 1, "y": 1, "seen": late})
            assert "held up" in await refusal(link)
            await link.send_json(turning(len(late), late))
            assert "too slow" in await refusal(link)
        assert (await client.status()).mission_id == waiting.mission_id
        await link.send_json({"type": "order", "text": "stop", "confirm": False, "seen": never})
        await status_when(client, lambda status: not status.mission_id)


async def test_the_scene_holds_the_route_to_the_goal(stack, web):
    async with page(stack) as (link, _, seen):
        await link.send_json({"type": "go", "x": -2, "y": 2, "seen": seen})
        scene = web.until("/api/scene", lambda scene: scene["route"])
    assert scene["route"][-1] == pytest.approx({"x": -2, "y": 2}, abs=0.2)
    assert len(scene["step"]["vfh_state"]["histogram"]) == 144
    assert len(scene["step"]["scan"]["ranges"]) == 360


async def test_with_no_brainstem_the_console_is_up_and_a_stop_says_not_stopped(alone):
    async with (
        running(alone(web_token=TOKEN)) as url,
        aiohttp.ClientSession(url, headers=SIGNED_IN) as session,
    ):
        assert (await session.get("/api/health")).status == 200
        assert await (await session.get("/api/missions")).json() == []
        stop = await session.post("/api/estop")
        assert stop.status == 503
        assert (await stop.json())["message"].startswith("NOT STOPPED")
        typed = await session.post("/api/mission", json={"command": "stop"})
        assert (await typed.json())["message"].startswith("NOT STOPPED")
        async with session.ws_connect("/api/socket") as link:
            for kind in ({"type": "order", "confirm": False}, {"type": "answer", "mission_id": "x"}):
                for text in ("stop", "yes"):
                    await link.send_json({**kind, "text": text, "seen": "1"})
                    assert (await refusal(link)).startswith("NOT STOPPED") == (text == "stop")


async def test_beyond_loopback_it_needs_certificates(alone):
    with pytest.raises(UserError, match="without TLS"):
        url_of("0.0.0.0:8080", alone())


async def test_with_certificates_it_serves_tls_under_their_names(alone, tmp_path):
    thor = Authority(tmp_path / "certs").issue("thor", list(Role))
    settings, trusting = alone(certs_dir=thor.folder), ssl.create_default_context(cafile=thor.ca_file)
    assert link_to("0.0.0.0:8080", settings) == f"https://thor:8080/#token={token_of(settings)}"
    async with running(settings) as url, aiohttp.ClientSession(url) as session:
        assert url.startswith("https://")
        for host, status in (("thor.local", 200), ("spark.local", 421)):
            assert (await session.get("/", ssl=trusting, headers={"Host": host})).status == status


async def test_a_port_in_use_is_one_line_that_names_the_setting(alone):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(UserError, match="WEB_PORT"):
        async with running(alone(listen=f"127.0.0.1:{taken.getsockname()[1]}")):
            pass


def test_a_token_is_made_once_and_kept_private_and_an_empty_one_admits_nobody(alone):
    settings = alone()
    token, file = token_of(settings), settings.data_dir / "console" / "token"
    assert token_of(settings) == token != token_of(alone(data_dir="elsewhere"))
    assert file.stat().st_mode & 0o077 == 0
    file.write_text("\n")
    with pytest.raises(UserError, match="16 to 256"):
        token_of(settings)
    with pytest.raises(UserError, match=r"^SHADOWHOUND_WEB_TOKEN: a token is 16 to 256 [^y]*$"):
        alone(web_token="yyy")
