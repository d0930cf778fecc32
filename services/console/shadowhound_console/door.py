"""The one place where web requests are admitted or refused, and where errors become replies."""

import contextlib
import hmac
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any

import grpc
import structlog
from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from shadowhound.client import Refused, Unreachable
from shadowhound.errors import UserError
from shadowhound.trajectory.plain import to_json
from shadowhound_console.throttle import Throttle

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
SUBPROTOCOL = "shadowhound"
OPEN_ROUTES = ("page", "static", "health")  # the same for every robot, so they need no token

# Trusted Types makes the browser refuse to parse a string as HTML, except a nightly report, which goes in
# a sandboxed frame. Inline styles are for that report.
POLICY = (
    "default-src 'self'; img-src 'self' data:; style-src 'self' 'unsafe-inline'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types report"
)
_STATUS_OF = {
    grpc.StatusCode.INVALID_ARGUMENT: 400,
    grpc.StatusCode.PERMISSION_DENIED: 403,
    grpc.StatusCode.FAILED_PRECONDITION: 409,
    grpc.StatusCode.RESOURCE_EXHAUSTED: 429,
}

StopTest = Callable[[web.Request], Awaitable[bool]]

log = structlog.get_logger()


def reply(value: Any, status: int = 200) -> web.Response:
    return web.Response(body=to_json(value), status=status, content_type="application/json")


def refusal(status: int, message: str, headers: Mapping[str, str] | None = None) -> web.Response:
    response = reply({"success": False, "message": message}, status)
    response.headers.update(headers or {})
    return response


def door(token: str, hosts: Iterable[str], throttle: Throttle, is_a_stop: StopTest) -> Middleware:
    known_hosts = {host.lower() for host in (*LOOPBACK_NAMES, *hosts)}

    @web.middleware
    async def admit(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any site can point a name of its own at this address, and then call it as its own origin.
        if _host_name(request) not in known_hosts:
            return refusal(421, "this is not one of the console's names, which its certificate lists")
        if request.headers.get(hdrs.ORIGIN) not in (None, f"{request.scheme}://{request.host}"):
            return refusal(403, "requests from other sites are refused")
        signed_in = hmac.compare_digest(_token_in(request).encode(errors="replace"), token.encode())
        if not signed_in and route_name(request) not in OPEN_ROUTES:
            why = "this needs the console's token, which `shadowhound console` prints"
            return refusal(401, why, {hdrs.WWW_AUTHENTICATE: "Bearer"})
        if (objection := throttle.objection(request, signed_in)) and not await is_a_stop(request):
            return refusal(429, objection, {hdrs.RETRY_AFTER: "1"})
        with throttle.answering(request) if signed_in else contextlib.nullcontext():
            return await _answer(request, handler)

    return admit


async def add_safety_headers(request: web.Request, response: web.StreamResponse) -> None:
    response.headers["Content-Security-Policy"] = POLICY
    response.headers["X-Content-Type-Options"] = "nosniff"
    response.headers["Referrer-Policy"] = "no-referrer"
    response.headers["Cache-Control"] = "no-cache" if route_name(request) == "static" else "no-store"


async def _answer(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except web.HTTPError as error:
        return refusal(error.status, error.text or error.reason)
    except Unreachable as error:
        return refusal(503, str(error))
    except Refused as error:
        return refusal(_STATUS_OF.get(error.code, 502), str(error))
    except UserError as error:
        return refusal(400, str(error))
    except Exception:
        log.exception("request failed", path=request.path)
        return refusal(500, "the console failed: its log says how")


def route_name(request: web.Request) -> str | None:
    resource = request.match_info.route.resource
    return resource.name if resource else None


def _host_name(request: web.Request) -> str | None:
    try:
        return request.url.host if hdrs.HOST in request.headers else None
    except ValueError:
        return None


def _token_in(request: web.Request) -> str:
    # A browser cannot add a header to a WebSocket, and a token in a URL ends up in logs.
    protocol, _, token = request.headers.get(hdrs.SEC_WEBSOCKET_PROTOCOL, "").partition(",")
    if protocol == SUBPROTOCOL:
        return token.strip()
    scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
