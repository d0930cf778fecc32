"""The `Adapters` service's handlers."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from typing import Any

import grpc

from shadowhound.adapters.bundles import GATE, MANIFEST, NAVIGATION, PERCEPTION
from shadowhound.errors import UserError
from shadowhound.trajectory.entries import is_name
from shadowhound.trajectory.recorder import Recorder
from shadowhound.v1 import adapters_pb2 as pb
from shadowhound.v1 import adapters_pb2_grpc
from shadowhound.v1.common_pb2 import DOMAIN_REAL, DOMAIN_SIM
from shadowhound.v1.trajectory_pb2 import Rating, Record
from shadowhound_brainstem.adapters import Adapters
from shadowhound_brainstem.settings import BrainstemSettings

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["Adapters"].full_name
MAX_TEXT_CHARACTERS = 2000

Call = grpc.aio.ServicerContext[Any, Any]


class AdaptersServicer(adapters_pb2_grpc.AdaptersServicer):
    def __init__(self, adapters: Adapters, recorder: Recorder, settings: BrainstemSettings) -> None:
        self._recorder = recorder
        self._adapters, self._store, self._settings = adapters, adapters.store, settings
        self._staging = asyncio.Lock()  # apart from `changing`, so that a slow upload holds up no rollback

    def add_to(self, server: grpc.aio.Server) -> None:
        adapters_pb2_grpc.add_AdaptersServicer_to_server(self, server)

    async def Stage(self, request_iterator: AsyncIterator[pb.BundlePiece], context: Call) -> pb.AdapterStatus:
        store, pieces = self._store, aiter(request_iterator)
        async with self._staging, _refusals(context):
            first = await anext(pieces, pb.BundlePiece())
            manifest = await asyncio.to_thread(store.begin_staging, first.manifest, first.signature)
            try:
                async for piece in pieces:
                    await asyncio.to_thread(store.receive, manifest, piece.path, piece.data)
            except BaseException:
                await asyncio.to_thread(store.abandon_staging)
                raise
            await asyncio.shield(self._finish_staging())
        return self._adapters.status()

    async def _finish_staging(self) -> None:
        async with self._adapters.changing:
            try:
                await asyncio.to_thread(self._store.finish_staging)
            finally:
                await asyncio.to_thread(self._store.abandon_staging)
            await self._adapters.choose_again()
            await asyncio.to_thread(self._store.prune, [self._adapters.status().active])

    async def ListBundles(self, request: pb.ListBundlesRequest, context: Call) -> pb.ListBundlesReply:
        async with self._adapters.changing, _refusals(context):
            return pb.ListBundlesReply(
                robot_id=self._settings.robot_id,
                domain=DOMAIN_REAL if self._settings.robot_type == "real" else DOMAIN_SIM,
                status=self._adapters.status(),
                bundles=await asyncio.to_thread(lambda: [*map(self._describe, self._store.versions())]),
                barred=await asyncio.to_thread(self._store.barred),
            )

    async def Rollback(self, request: pb.RollbackRequest, context: Call) -> pb.AdapterStatus:
        async def roll_back() -> None:
            async with self._adapters.changing:
                to = request.version if request.HasField("version") else None
                await asyncio.to_thread(self._store.roll_back, to)
                await self._adapters.choose_again()

        async with _refusals(context):
            await asyncio.shield(roll_back())
        return self._adapters.status()

    async def ReportNight(self, request: pb.NightReport, context: Call) -> pb.AdapterStatus:
        if not is_name(request.outcome.night):
            await context.abort(
                grpc.StatusCode.INVALID_ARGUMENT, "a night's id is letters, digits, '-' and '_'"
            )
        request.outcome.summary = request.outcome.summary[:MAX_TEXT_CHARACTERS]
        async with self._adapters.changing, _refusals(context):
            await self._adapters.note_night(request)
        return self._adapters.status()

    async def Rate(self, request: pb.RateRequest, context: Call) -> pb.RateReply:
        if not (
            is_name(request.mission_id)
            and 0 <= request.score <= 1
            and len(request.comment) <= MAX_TEXT_CHARACTERS
        ):
            why = f"expected a mission's id, a score from 0 to 1 and up to {MAX_TEXT_CHARACTERS:,} characters"
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, why)
        rating = Rating(mission_id=request.mission_id, comment=request.comment)
        self._recorder.write(Record(rating=rating, outcome_score=request.score, scored_by="operator"))
        return pb.RateReply()

    def _describe(self, version: int) -> pb.KeptBundle:
        try:
            bundle = self._store.open(version)
        except UserError as error:
            return pb.KeptBundle(version=version, problem=str(error))
        names = {MANIFEST, *bundle.manifest.files.keys() & {GATE, NAVIGATION, PERCEPTION}}
        files = {name: (bundle.folder / name).read_text("utf-8", "replace") for name in names}
        return pb.KeptBundle(version=version, files=files)


@contextlib.asynccontextmanager
async def _refusals(context: Call) -> AsyncIterator[None]:
    try:
        yield
    except UserError as error:
        await context.abort(grpc.StatusCode.FAILED_PRECONDITION, str(error))
    except OSError as error:
        await context.abort(grpc.StatusCode.ABORTED, f"the robot's disk failed: {error}")
