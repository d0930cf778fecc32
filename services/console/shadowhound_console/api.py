"""The HTTP API's handlers: unpack, call, reply."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

import msgspec
from aiohttp import web
from msgspec import Struct

from shadowhound.client import Client, Refused, Unreachable
from shadowhound.errors import UserError
from shadowhound.grammar import is_stop
from shadowhound.trajectory.plain import plain
from shadowhound.v1.brainstem_pb2 import StopReply
from shadowhound_console import history, learning
from shadowhound_console.door import refusal, reply, route_name
from shadowhound_console.settings import ConsoleSettings

METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"

Value = TypeVar("Value")


class MissionBody(Struct):
    command: str
    replace: bool = False


class RatingBody(Struct, forbid_unknown_fields=True):
    score: float


class RollbackBody(Struct, forbid_unknown_fields=True):
    version: learning.Version


def parsed(text: str | bytes, kind: Any) -> Any:
    try:
        return msgspec.json.decode(text, type=kind)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"that is not the JSON expected: {str(error)[:200]}") from None


def explained(error: UserError, order: str) -> str:
    """Why an order failed to get through. If it was a stop, that comes first."""
    return f"NOT STOPPED: {error}" if is_stop(order) else str(error)


async def is_a_stop(request: web.Request) -> bool:
    if route_name(request) == "mission":
        with contextlib.suppress(UserError, web.HTTPRequestEntityTooLarge):
            return is_stop(parsed(await request.read(), MissionBody).command)
    return route_name(request) in ("stop", "estop")


class Api:
    def __init__(self, client: Client, settings: ConsoleSettings) -> None:
        self._client, self._settings = client, settings
        self._disk = ThreadPoolExecutor(1)  # not a lock, which a caller that hangs up would release early

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/api/health", self.health, name="health"),
            web.post("/api/mission", self.mission, name="mission"),
            web.post("/api/stop", self.stop, name="stop"),
            web.post("/api/estop", self.estop, name="estop"),
            web.post("/api/release", self.release),
            web.get("/api/status", self.status),
            web.get("/api/scene", self.scene),
            web.get("/api/camera", self.camera),
            web.get("/api/budgets", self.budgets),
            web.get("/api/missions", self.missions),
            web.get("/api/missions/{id}", self.replay),
            web.post("/api/missions/{id}/rating", self.rate),
            web.get("/api/adapters", self.adapters),
            web.post("/api/adapters/rollback", self.rollback),
            web.get("/api/reports", self.reports),
            web.get("/api/reports/{night}", self.report),
            web.get("/metrics", self.metrics),
        ]

    async def health(self, request: web.Request) -> web.Response:
        return reply({"status": "healthy", "service": "shadowhound-console"})

    async def mission(self, request: web.Request) -> web.Response:
        """As in the earlier ShadowHound, it answers when the mission ends, and a failure is a 200 too."""
        body: MissionBody = parsed(await request.read(), MissionBody)
        outcome: dict[str, Any] = {}
        try:
            async for event in self._client.mission(body.command, replace=body.replace):
                outcome = {**plain(event.result), "mission_id": event.mission_id}
        except (Refused, Unreachable) as error:
            reason = "refused" if isinstance(error, Refused) else "unreachable"
            outcome = {"success": False, "reason": reason, "message": explained(error, body.command)}
        return reply({**outcome, "command": body.command})

    async def stop(self, request: web.Request) -> web.Response:
        return await _stop(self._client.stop())

    async def estop(self, request: web.Request) -> web.Response:
        return await _stop(self._client.emergency_stop())

    async def release(self, request: web.Request) -> web.Response:
        await self._client.release()
        return reply({"success": True, "message": "Released."})

    async def status(self, request: web.Request) -> web.Response:
        status = await self._client.status()
        del status.loop.lateness_ms[:]
        return reply(plain(status))

    async def scene(self, request: web.Request) -> web.Response:
        scene = await self._client.scene()
        # As text, since JavaScript's numbers would round the stamp of a machine that has been up for months.
        stamp = str(scene.stamp_ns)
        return reply(plain(scene) | {"stamp_ns": stamp, "step": history.compact(scene.step)})

    async def camera(self, request: web.Request) -> web.Response:
        return reply(plain(await self._client.picture()))

    async def budgets(self, request: web.Request) -> web.Response:
        return reply(msgspec.to_builtins(self._settings.budgets))

    async def missions(self, request: web.Request) -> web.Response:
        return reply(await self._read(history.recent_missions, request.query.get("search", "")))

    async def replay(self, request: web.Request) -> web.Response:
        replay = await self._read(history.replay, request.match_info["id"])
        return reply(replay) if replay else refusal(404, "there is no such mission in this machine's log")

    async def rate(self, request: web.Request) -> web.Response:
        body: RatingBody = parsed(await request.read(), RatingBody)
        await self._client.rate(request.match_info["id"], body.score)
        return reply({"success": True, "message": "Rated."})

    async def adapters(self, request: web.Request) -> web.Response:
        return reply(learning.describe(await self._client.bundles()))

    async def rollback(self, request: web.Request) -> web.Response:
        body: RollbackBody = parsed(await request.read(), RollbackBody)
        return reply(plain(await self._client.roll_back(body.version)))

    async def reports(self, request: web.Request) -> web.Response:
        return reply(list(await self._read(learning.reports)))

    async def report(self, request: web.Request) -> web.Response:
        html = await self._read(learning.report, request.match_info["night"])
        return reply({"html": html}) if html else refusal(404, "there is no such report on this machine")

    async def metrics(self, request: web.Request) -> web.Response:
        return web.Response(
            body=(await self._client.metrics()).encode(), headers={"Content-Type": METRICS_TYPE}
        )

    async def _read(self, reader: Callable[..., Value], *arguments: str) -> Value:
        """One at a time and off the event loop, which has stops to pass on."""
        return await asyncio.wrap_future(self._disk.submit(reader, self._settings.data_dir, *arguments))


async def _stop(request: Awaitable[StopReply]) -> web.Response:
    try:
        stop = await asyncio.shield(request)  # it goes on even if the caller hangs up
    except (Refused, Unreachable) as error:
        return refusal(503, f"NOT STOPPED: {error}")
    return reply({"success": stop.stopped, "message": stop.message}, 200 if stop.stopped else 503)
