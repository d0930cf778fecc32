"""The cortex as a gRPC service."""

import asyncio
import contextlib
import gc
import time
from collections.abc import AsyncIterator
from typing import NoReturn

import grpc
import structlog

from shadowhound.errors import UserError
from shadowhound.language.replies import ModelError
from shadowhound.rpc.server import listening
from shadowhound.termination import termination
from shadowhound.v1.deliberation_pb2 import DeliberateReply, DeliberateRequest
from shadowhound.v1.deliberation_pb2_grpc import DeliberationServicer, add_DeliberationServicer_to_server
from shadowhound_cortex.backends import open_backend
from shadowhound_cortex.backends.base import Backend
from shadowhound_cortex.language_slot import LanguageSlot
from shadowhound_cortex.memory.process import MemoryProcess, MemoryRelay
from shadowhound_cortex.planner import Planner
from shadowhound_cortex.settings import CortexSettings
from shadowhound_cortex.vision import Vision, open_onlooker

MAX_LOGGED_CHARACTERS = 300

log = structlog.get_logger()


class Deliberation(DeliberationServicer):
    def __init__(self, planner: Planner | None, settings: CortexSettings) -> None:
        self._planner = planner
        self._settings = settings

    def add_to(self, server: grpc.aio.Server) -> None:
        add_DeliberationServicer_to_server(self, server)

    async def Deliberate(
        self,
        request: DeliberateRequest,
        context: "grpc.aio.ServicerContext[DeliberateRequest, DeliberateReply]",
    ) -> DeliberateReply:
        if not self._planner:
            await context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(self._settings.why_no_model))
        ids = {"robot": request.robot_id, "session": request.session_id, "mission": request.mission_id}
        about = log.bind(**{name: value for name, value in ids.items() if value})

        async def fail(code: grpc.StatusCode, why: str) -> NoReturn:
            about.warning("no plan", why=why)
            await context.abort(code, why)

        given = [s for s in (request.deadline_ms / 1000 or None, context.time_remaining()) if s is not None]
        seconds = min(given, default=self._settings.budgets.deliberation.patient_deadline_s)
        started = time.monotonic()
        try:
            reply = await self._planner.deliberate(request, seconds)
        except asyncio.CancelledError:
            about.info("no plan", why=f"the caller gave up after {time.monotonic() - started:.3g} s")
            raise
        except asyncio.TimeoutError:
            await fail(grpc.StatusCode.DEADLINE_EXCEEDED, f"the model did not answer in {seconds:.3g} s")
        except ModelError as error:
            await fail(grpc.StatusCode.UNAVAILABLE, str(error))
        except UserError as error:
            await fail(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        about = about.bind(model=reply.model, seconds=round(time.monotonic() - started, 3))
        if reply.valid:
            about.info("deliberated", reply=DeliberateReply.Kind.Name(reply.kind).lower())
        else:
            about.warning("unreadable reply", why=reply.text, wrote=reply.reasoning[:MAX_LOGGED_CHARACTERS])
        return reply


async def _prepare(backend: Backend, settings: CortexSettings) -> None:
    try:
        await backend.prepare()
    except ModelError as error:
        log.warning("the model is not ready", why=settings.without_keys(str(error)))


@contextlib.asynccontextmanager
async def running(settings: CortexSettings) -> AsyncIterator[str]:
    """Serve for the length of the block, and yield the address."""
    if not (settings.listen or settings.cortex_addresses):
        raise UserError("SHADOWHOUND_CORTEX_ADDRESSES is none, so say where to listen with --listen")
    async with contextlib.AsyncExitStack() as stack:
        memory = MemoryProcess(settings)
        stack.push_async_callback(memory.close)
        planner = None
        if settings.why_no_model:
            log.info(settings.why_no_model)
        else:
            backend = open_backend(settings)
            stack.push_async_callback(backend.close)
            stack.callback(asyncio.create_task(_prepare(backend, settings)).cancel)
            planner = Planner(backend, settings, memory.recall)
        if onlooker := open_onlooker(settings):
            stack.push_async_callback(onlooker.close)
        services = {
            "shadowhound.v1.Deliberation": Deliberation(planner, settings).add_to,
            "shadowhound.v1.Memory": MemoryRelay(memory).add_to,
            "shadowhound.v1.Vision": Vision(onlooker, settings).add_to,
        }
        if planner:
            services["shadowhound.v1.LanguageSlot"] = LanguageSlot(backend).add_to
        address = settings.listen or settings.cortex_addresses[0]
        address = await stack.enter_async_context(listening(address, settings, services))
        if planner:  # without a model nothing is recalled, so memory waits for a `Memory` call
            memory.start()
        yield address


async def serve(settings: CortexSettings) -> None:
    stop = termination()
    async with running(settings):
        gc.freeze()  # a full collection over the model client's objects would hold up a plan
        await stop.wait()
