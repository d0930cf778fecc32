"""Running the web console."""

import contextlib
import logging
from collections.abc import AsyncIterator
from pathlib import Path

import structlog
from aiohttp import web

from shadowhound.client import Client
from shadowhound.errors import UserError
from shadowhound.rpc.address import split_address
from shadowhound.security.credentials import server_credentials
from shadowhound.termination import termination
from shadowhound_console.api import Api
from shadowhound_console.door import add_safety_headers, door
from shadowhound_console.settings import ConsoleSettings
from shadowhound_console.sign_in import token_of, url_of
from shadowhound_console.visit import MAX_MESSAGE_BYTES, Visits

STATIC = Path(__file__).with_name("static")

log = structlog.get_logger()


async def _page(request: web.Request) -> web.FileResponse:
    return web.FileResponse(STATIC / "index.html")


@contextlib.asynccontextmanager
async def running(settings: ConsoleSettings) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the URL."""
    address = settings.listen or settings.console_address
    host, port = split_address(address)
    credentials = server_credentials(address, settings)
    names = credentials.identity.hosts if credentials else [host]
    # aiohttp would quote a malformed request, token and all.
    logging.getLogger("aiohttp").setLevel(logging.CRITICAL)
    async with Client(settings=settings) as client:
        visits = Visits(client, settings.budgets)
        app = web.Application(
            middlewares=[door(token_of(settings), names)], client_max_size=MAX_MESSAGE_BYTES
        )
        app.add_routes([*Api(client, settings).routes(), web.get("/api/socket", visits.receive)])
        app.router.add_get("/", _page, name="page")
        app.router.add_static("/static", STATIC, name="static")
        app.on_response_prepare.append(add_safety_headers)
        app.on_shutdown.append(visits.end)
        grace = settings.budgets.rpc.shutdown_grace_s
        # Cancelling a handler whose caller has gone tells the brainstem that its operator has.
        runner = web.AppRunner(
            app,
            access_log=None,
            handler_cancellation=True,
            shutdown_timeout=grace,
            # By default a stranger's idle connection would hold a file descriptor for an hour.
            keepalive_timeout=settings.budgets.console.idle_s,
        )
        await runner.setup()
        try:
            tls = credentials.server_context() if credentials else None
            try:
                await web.TCPSite(runner, host, port, ssl_context=tls).start()
            except OSError:
                raise UserError(f"cannot listen on {address}: if that port is in use, set WEB_PORT") from None
            yield url_of(f"{address.rpartition(':')[0]}:{runner.addresses[0][1]}", settings)
        finally:
            await runner.cleanup()


async def serve(settings: ConsoleSettings) -> None:
    terminated = termination()
    async with running(settings) as url:
        log.info("listening", url=url, sign_in="`shadowhound console` prints the link")
        await terminated.wait()
