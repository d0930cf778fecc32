"""Limits on the console's connections and requests. None applies to a stop."""

import contextlib
from collections.abc import Iterator
from functools import lru_cache

from aiohttp import web

from shadowhound.rpc.gate import Pace

MAX_CONNECTIONS = 256
MAX_REQUESTS_AT_ONCE = 100  # with the token; a page's WebSocket is one
SIGNED_IN_PER_SECOND = 400  # from each address; a page makes 17
STRANGERS_PER_SECOND = 100  # likewise; a page's own files are 16
MAX_ADDRESSES = 1024


class Throttle:
    def __init__(self) -> None:
        self._answering: set[web.RequestHandler] = set()
        self._pace_of = lru_cache(MAX_ADDRESSES)(_new_pace)

    def accept(self, server: web.Server) -> web.RequestHandler:
        """The protocol for a new connection. It may bring a stop, so the oldest idle ones give way to it."""
        held = {handler: handler.transport for handler in server.connections if handler.transport}
        idle = [transport for handler, transport in held.items() if handler not in self._answering]
        for transport in idle[: max(len(held) + 1 - MAX_CONNECTIONS, 0)]:
            transport.abort()
        return server()

    def objection(self, request: web.Request, signed_in: bool) -> str | None:
        """Strangers have a share of their own, so that they cannot use up the operator's."""
        pace = self._pace_of(request.remote, signed_in)
        if signed_in and len(self._answering) >= MAX_REQUESTS_AT_ONCE:
            return f"the console is limited to {MAX_REQUESTS_AT_ONCE} requests at once"
        if not pace.take_turn_now():
            return f"the console is limited to {pace.per_second:g} such requests a second from each address"
        return None

    @contextlib.contextmanager
    def answering(self, request: web.Request) -> Iterator[None]:
        """Keeps the request's connection from being closed to make room."""
        self._answering.add(request.protocol)
        try:
            yield
        finally:
            self._answering.discard(request.protocol)


def _new_pace(address: str | None, signed_in: bool) -> Pace:
    return Pace(SIGNED_IN_PER_SECOND if signed_in else STRANGERS_PER_SECOND)
