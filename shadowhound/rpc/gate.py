"""The one place where calls are admitted or refused, by the rules in `access.py`."""

import asyncio
import contextlib
import inspect
import math
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import grpc
from google.protobuf.message import DecodeError

from shadowhound.rpc.access import REFUSALS_PER_SECOND, RULES, UNCLASSIFIED, Rule, short_name
from shadowhound.security.identity import LOCAL_USER, Identity, identity_in

BURST_S = 2  # a client that has been quiet may make this many seconds' worth of calls without waiting

Call = grpc.aio.ServicerContext[Any, Any]
Code = grpc.StatusCode
HANDLER_MAKERS: dict[str, Any] = {
    "unary_unary": grpc.unary_unary_rpc_method_handler,
    "unary_stream": grpc.unary_stream_rpc_method_handler,
    "stream_unary": grpc.stream_unary_rpc_method_handler,
    "stream_stream": grpc.stream_stream_rpc_method_handler,
}


class Pace:
    """Turns at a steady rate, after a first burst."""

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._period = 1 / per_second
        self._booked_until = -math.inf

    def _next_turn(self, now: float) -> float:
        return max(self._booked_until, now - BURST_S) + self._period

    def take_turn_now(self) -> bool:
        """False, with nothing booked, if the turn would have to be waited for."""
        now = asyncio.get_running_loop().time()
        if due := self._next_turn(now) <= now:
            self._booked_until = self._next_turn(now)
        return due

    async def turn(self) -> None:
        now = asyncio.get_running_loop().time()
        self._booked_until = self._next_turn(now)
        if self._booked_until > now:
            try:
                await asyncio.sleep(self._booked_until - now)
            except asyncio.CancelledError:
                self._booked_until -= self._period  # a flood that has ended leaves no debt
                raise


class Share:
    """One client's use of one method."""

    def __init__(self, rule: Rule) -> None:
        self.in_progress = 0
        self.calls, self.refusals = Pace(rule.per_second), Pace(REFUSALS_PER_SECOND)


class GuardedMethod:
    def __init__(self, name: str, handler: Any, authenticated: bool) -> None:
        self._name, self._rule = name, RULES.get(name, UNCLASSIFIED)
        self._authenticated = authenticated
        self._shares: defaultdict[str, Share] = defaultdict(lambda: Share(self._rule))
        self._inner = handler
        kind = next(kind for kind in HANDLER_MAKERS if getattr(handler, kind))
        self._behaviour = getattr(handler, kind)
        # A single request is handed over as bytes, so that its size is known before it is parsed.
        deserializer = handler.request_deserializer if handler.request_streaming else None
        self.handler = HANDLER_MAKERS[kind](self._handle, deserializer, handler.response_serializer)

    async def _handle(self, request: Any, call: Call) -> Any:
        if not self._inner.request_streaming:
            request = await self._parsed(request, call)
            if self._rule.is_stop and self._rule.is_stop(request):
                return await self._run(request, call)
        caller = self._caller(call)
        if missing := self._rule.roles - caller.roles:
            roles = " and ".join(sorted(role.value for role in missing))
            why = f"{self._name} needs the {roles} role, which {caller} lacks"
            await self._refuse(call, Code.PERMISSION_DENIED, why)
        share = self._shares[caller.name]
        if share.in_progress >= self._rule.at_once:
            why = f"{self._name} is limited to {self._rule.at_once} calls at once from each client"
            await self._refuse(call, Code.RESOURCE_EXHAUSTED, why)
        share.in_progress += 1
        try:
            await share.calls.turn()
            return await self._run(request, call)
        finally:
            share.in_progress -= 1

    def _caller(self, call: Call) -> Identity:
        if not self._authenticated:
            return LOCAL_USER
        [certificate] = call.auth_context()["x509_pem_cert"]  # TLS has verified it
        return identity_in(certificate)

    async def _run(self, request: Any, call: Call) -> Any:
        replies = self._behaviour(request, call)
        if not inspect.isasyncgen(replies):
            return await replies
        async with contextlib.aclosing(replies):
            async for reply in replies:
                await call.write(reply)
        return None

    async def _parsed(self, received: bytes, call: Call) -> Any:
        if len(received) > self._rule.max_bytes:
            why = f"a request to {self._name} is limited to {self._rule.max_bytes:,} bytes"
            await self._refuse(call, Code.RESOURCE_EXHAUSTED, why)
        try:
            return self._inner.request_deserializer(received)
        except DecodeError:
            await self._refuse(call, Code.INVALID_ARGUMENT, f"that is not a request to {self._name}")

    async def _refuse(self, call: Call, code: grpc.StatusCode, why: str) -> NoReturn:
        # A connection has only so many streams, so slow refusals slow a flood. Quick ones would feed it.
        await self._shares[self._caller(call).name].refusals.turn()
        await call.abort(code, why)


class Gate(grpc.aio.ServerInterceptor):
    def __init__(self, authenticated: bool) -> None:
        self._authenticated = authenticated
        self._methods: dict[str, GuardedMethod] = {}

    async def intercept_service(
        self, continuation: Callable[[grpc.HandlerCallDetails], Awaitable[Any]], details: Any
    ) -> Any:
        if details.method not in self._methods:
            if not (handler := await continuation(details)):
                return None
            method = GuardedMethod(short_name(details.method), handler, self._authenticated)
            self._methods.setdefault(details.method, method)
        return self._methods[details.method].handler
