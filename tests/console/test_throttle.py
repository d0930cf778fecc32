"""Past each of the console's limits, requests are refused at once and a stop still gets through."""

import asyncio
import contextlib
from urllib.parse import urlsplit

import aiohttp
import pytest

from shadowhound_console import throttle
from shadowhound_console.service import running
from tests.console.conftest import TOKEN

SIGNED_IN = {"Authorization": f"Bearer {TOKEN}"}


@pytest.fixture
def console(stack, web, alone, monkeypatch):
    """Another console of the shared robot, with lower limits."""

    @contextlib.asynccontextmanager
    async def with_limits(**limits):
        for name, value in limits.items():
            monkeypatch.setattr(throttle, name, value)
        robot = {"brainstem_address": stack.address("brainstem"), "budgets_file": stack.settings.budgets_file}
        async with running(alone(web_token=TOKEN, **robot)) as url:
            yield url

    return with_limits


async def assert_every_stop_gets_through(session):
    for path in ("/api/stop", "/api/estop", "/api/mission"):
        reply = await session.post(path, json={"command": "stop"})
        assert (await reply.json())["success"], path


async def test_requests_past_the_rate_are_refused(console):
    async with (
        console(SIGNED_IN_PER_SECOND=0.001) as url,
        aiohttp.ClientSession(url, headers=SIGNED_IN) as web,
    ):
        refused = await web.post("/api/mission", json={"command": "turn left"})
        assert (refused.status, refused.headers["Retry-After"]) == (429, "1")
        assert "a second from each address" in (await refused.json())["message"]
        await assert_every_stop_gets_through(web)


async def test_strangers_do_not_use_up_the_operators_rate(console):
    async with console(STRANGERS_PER_SECOND=0.001) as url, aiohttp.ClientSession(url) as web:
        assert (await web.get("/api/health")).status == 429
        assert (await web.get("/api/status", headers=SIGNED_IN)).status == 200


async def test_requests_past_the_number_at_once_are_refused(console):
    async with (
        console(MAX_REQUESTS_AT_ONCE=1) as url,
        aiohttp.ClientSession(url, headers=SIGNED_IN) as web,
        web.ws_connect("/api/socket"),
    ):
        assert "1 requests at once" in (await (await web.get("/api/status")).json())["message"]
        await assert_every_stop_gets_through(web)


async def test_the_oldest_idle_connections_give_way_to_new_ones_but_an_open_page_does_not(console):
    async with (
        console(MAX_CONNECTIONS=4) as url,
        aiohttp.ClientSession(url, headers=SIGNED_IN) as web,
        web.ws_connect("/api/socket") as page,
    ):
        idle = []
        for _ in range(6):
            idle.append(await asyncio.open_connection("127.0.0.1", urlsplit(url).port))
            reader, writer = idle[-1]
            writer.write(b"HEAD /api/health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            await reader.readuntil(b"\r\n\r\n")
        await assert_every_stop_gets_through(web)
        await page.send_str("is it still open?")
        while "refused" not in await page.receive_json():
            pass
        assert [reader.at_eof() for reader, _ in idle] == [True] * 4 + [False] * 2
        for _, writer in idle:
            writer.close()


async def test_a_connection_that_asks_for_nothing_is_closed(alone, tmp_path):
    (tmp_path / "idle.yaml").write_text("console: {idle_s: 0.05}")
    async with running(alone(budgets_file=tmp_path / "idle.yaml")) as url:
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        assert await reader.read() == b""
        writer.close()
