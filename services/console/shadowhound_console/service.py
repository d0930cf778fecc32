"""Running the web console."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path

import structlog
from aiohttp import web
from aiohttp.typedefs import Middleware

from shadowhound.client import Client
from shadowhound.errors import UserError
from shadowhound.rpc.address import join_address, split_address
from shadowhound.security.credentials import server_credentials
from shadowhound.termination import termination
from shadowhound_console.api import Api, is_a_stop
from shadowhound_console.door import add_safety_headers, door
from shadowhound_console.settings import ConsoleSettings
from shadowhound_console.sign_in import token_of, url_of
from shadowhound_console.throttle import Throttle
from shadowhound_console.visit import MAX_MESSAGE_BYTES, Visits

STATIC = Path(__file__).with_name("static")

log = structlog.get_logger()


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


def _application(client: Client, settings: ConsoleSettings, admit: Middleware) -> web.Application:
    visits = Visits(client, settings.budgets)
    app = web.Application(middlewares=[admit], client_max_size=MAX_MESSAGE_BYTES)
    app.add_routes([*Api(client, settings).routes(), web.get("/api/socket", visits.receive)])
    app.router.add_get("/", _page, name="page")
    app.router.add_static("/static", STATIC, name="static")
    app.on_response_prepare.append(add_safety_headers)
    app.on_shutdown.append(visits.end)
    return app


@contextlib.asynccontextmanager
async def running(settings: ConsoleSettings) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the URL."""
    address, budgets, throttle = settings.listen or settings.console_address, settings.budgets, Throttle()
    host, port = split_address(address)
    credentials = server_credentials(address, settings)
    admit = door(
        token_of(settings), credentials.identity.hosts if credentials else [host], throttle, is_a_stop
    )
    # aiohttp would quote a malformed request, token and all.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)
    async with Client(settings=settings) as client, contextlib.AsyncExitStack() as ending:
        runner = web.AppRunner(
            _application(client, settings, admit),
            access_log=None,
            handler_cancellation=True,  # which tells the brainstem that a mission's operator has gone
            shutdown_timeout=budgets.rpc.shutdown_grace_s,
            keepalive_timeout=budgets.console.idle_s,  # by default an hour
        )
        await runner.setup()
        ending.push_async_callback(runner.cleanup)
        assert runner.server
        try:  # not aiohttp's TCPSite, which limits neither connections nor their handshakes
            listener = await asyncio.get_running_loop().create_server(
                partial(throttle.accept, runner.server),
                host,
                port,
                ssl=credentials.server_context() if credentials else None,
                ssl_handshake_timeout=budgets.rpc.call_timeout_s if credentials else None,
            )
        except OSError:
            raise UserError(f"cannot listen on {address}: if that port is in use, set WEB_PORT") from None
        ending.callback(listener.close)
        yield url_of(join_address(host, listener.sockets[0].getsockname()[1]), settings)


async def serve(settings: ConsoleSettings) -> None:
    terminated = termination()
    async with running(settings) as url:
        log.info("listening", url=url, sign_in="`shadowhound console` prints the link")
        await terminated.wait()
