"""The `Brainstem` service's handlers: unpack, call, reply."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Any

import grpc

from shadowhound.awareness.world import now
from shadowhound.errors import UserError
from shadowhound.grammar import is_stop, understand
from shadowhound.messages import NS_PER_S, velocity_from
from shadowhound.missions import teleop
from shadowhound.missions.desk import Busy
from shadowhound.missions.local import decide_locally
from shadowhound.missions.mission import check_text
from shadowhound.skills.motion import NOT_STOPPED
from shadowhound.v1 import brainstem_pb2 as pb
from shadowhound.v1 import brainstem_pb2_grpc
from shadowhound.v1.common_pb2 import MissionResult
from shadowhound_brainstem.audience import MAX_UNREAD_EVENTS, Audience
from shadowhound_brainstem.brainstem import Brainstem
from shadowhound_brainstem.metrics import Metrics
from shadowhound_brainstem.scene import Onlooker

SERVICE_NAME = pb.DESCRIPTOR.services_by_name["Brainstem"].full_name

Call = grpc.aio.ServicerContext[Any, Any]
Code = grpc.StatusCode


class BrainstemServicer(brainstem_pb2_grpc.BrainstemServicer):
    def __init__(self, brainstem: Brainstem, status: Callable[[], pb.Status]) -> None:
        self._brainstem, self._desk, self._status = brainstem, brainstem.desk, status
        self._closing = False
        self._audience, self._onlooker, self._metrics = Audience(), Onlooker(brainstem), Metrics(status)
        brainstem.record_listeners.append(self._metrics.recorded)
        brainstem.control.timing_listeners.append(self._metrics.timed)

    def add_to(self, server: grpc.aio.Server) -> None:
        brainstem_pb2_grpc.add_BrainstemServicer_to_server(self, server)

    async def close(self) -> None:
        """Stop the robot, and take no more missions."""
        self._closing = True
        self._desk.stop("shutdown", "The brainstem is shutting down.")
        if self._brainstem.world.body:
            await self._brainstem.control.confirm_stop()
        await self._desk.settle()
        self._audience.dismiss()

    async def RunMission(self, request: pb.MissionRequest, context: Call) -> AsyncIterator[pb.MissionEvent]:
        events: asyncio.Queue[pb.MissionEvent] = asyncio.Queue()

        def tell(event: pb.MissionEvent) -> None:
            self._audience.tell(event)
            if events.qsize() < MAX_UNREAD_EVENTS or event.WhichOneof("event") not in ("progress", "note"):
                events.put_nowait(event)

        if self._closing:
            await context.abort(Code.UNAVAILABLE, "the brainstem is shutting down")
        await self._refuse_if_late(request, context)
        request.confirm |= self._brainstem.settings.planning
        try:
            mission = self._desk.start(request, tell)
        except UserError as error:
            code = Code.FAILED_PRECONDITION if isinstance(error, Busy) else Code.INVALID_ARGUMENT
            await context.abort(code, str(error))
        # Not try and finally: gRPC abandons this generator, unclosed, if the client goes during a write.
        context.add_done_callback(lambda _: mission.operator.leave())  # type: ignore[arg-type]
        while not (event := await events.get()).HasField("result"):
            yield event
        yield event

    async def Answer(self, request: pb.AnswerRequest, context: Call) -> pb.AnswerReply:
        mission = self._desk.current
        if is_stop(request.text):
            self._desk.stop("stopped", "Stopped by the operator.")
            return pb.AnswerReply()
        await self._refuse_if_late(request, context)
        text = await _checked(request.text, context)
        if not (mission and mission.id == request.mission_id and mission.operator.answer(text)):
            await context.abort(Code.FAILED_PRECONDITION, "that mission is not waiting for an answer")
        return pb.AnswerReply()

    async def Propose(self, request: pb.ProposeRequest, context: Call) -> pb.Plan:
        parts, text = self._brainstem.context, await _checked(request.text, context)
        local = decide_locally(understand(text), parts.catalogue)
        if is_stop(text):
            return local.as_message()
        return (await parts.reasoner.decide(parts.deliberate_request(text, "planning"), local)).as_message()

    async def Stop(self, request: pb.StopRequest, context: Call) -> pb.StopReply:
        running = self._desk.current
        if running and request.mission_id not in ("", running.id):
            await context.abort(
                Code.FAILED_PRECONDITION, f"that mission has ended, and {running.id} is running"
            )
        self._desk.stop("stopped", "Stopped by the operator.")
        return await self._stop_reply()

    async def EmergencyStop(self, request: pb.EmergencyStopRequest, context: Call) -> pb.StopReply:
        try:
            await asyncio.shield(self._brainstem.latch())
        except OSError as error:
            return await self._stop_reply(
                f"The latch holds, but will not survive a restart: {error.strerror}."
            )
        return await self._stop_reply("The emergency stop is latched until `shadowhound release`.")

    async def Release(self, request: pb.ReleaseRequest, context: Call) -> pb.ReleaseReply:
        try:
            await asyncio.shield(self._brainstem.release())
        except OSError as error:
            await context.abort(Code.INTERNAL, f"still latched: {error.filename}: {error.strerror}")
        except UserError as error:
            await context.abort(Code.FAILED_PRECONDITION, f"still latched: {error}")
        return pb.ReleaseReply()

    async def GetStatus(self, request: pb.StatusRequest, context: Call) -> pb.Status:
        return self._status()

    async def Watch(self, request: pb.StatusRequest, context: Call) -> AsyncIterator[pb.Status]:
        while not self._closing:
            yield self._status()
            await asyncio.sleep(1 / self._brainstem.settings.budgets.control.navigation_log_hz)

    async def ListSkills(self, request: pb.ListSkillsRequest, context: Call) -> pb.ListSkillsReply:
        catalogue, body = self._brainstem.context.catalogue, self._brainstem.world.body
        return pb.ListSkillsReply(
            skills=catalogue.offered(body) if request.for_models else catalogue.specs(body)
        )

    async def WatchMissions(
        self, request: pb.WatchMissionsRequest, context: Call
    ) -> AsyncIterator[pb.MissionEvent]:
        with self._audience.seat() as unread:
            while event := await unread.get():
                yield event

    async def GetScene(self, request: pb.SceneRequest, context: Call) -> pb.Scene:
        return self._onlooker.scene()

    async def GetPicture(self, request: pb.PictureRequest, context: Call) -> pb.Picture:
        return self._onlooker.picture()

    async def GetMetrics(self, request: pb.MetricsRequest, context: Call) -> pb.MetricsReply:
        return pb.MetricsReply(text=self._metrics.text())

    async def Teleop(self, request_iterator: AsyncIterator[pb.TeleopCommand], context: Call) -> MissionResult:
        budgets, commands = self._brainstem.settings.budgets.console, aiter(request_iterator)
        joystick = teleop.Joystick(budgets.hold_s)
        ending: asyncio.Queue[MissionResult] = asyncio.Queue()

        def hold(command: pb.TeleopCommand) -> bool:
            return joystick.hold(velocity_from(command.velocity), command.scene_stamp_ns / NS_PER_S)

        async def follow() -> None:
            async for command in commands:
                hold(command)
                await asyncio.sleep(1 / budgets.teleop_hz)
            joystick.release()

        def tell(event: pb.MissionEvent) -> None:
            self._audience.tell(event)
            if event.HasField("result"):
                ending.put_nowait(event.result)

        if not hold(first := await anext(commands, pb.TeleopCommand())):
            await context.abort(Code.FAILED_PRECONDITION, "the link is too slow to drive over")
        await self._refuse_if_overtaken(first.scene_stamp_ns, context)
        if self._closing:
            await context.abort(Code.UNAVAILABLE, "the brainstem is shutting down")
        self._desk.start(pb.MissionRequest(text=teleop.TEXT, replace=True), tell, joystick.plan())
        following = asyncio.create_task(follow())
        try:
            return await ending.get()
        finally:
            following.cancel()
            joystick.release()

    async def _refuse_if_late(self, request: pb.MissionRequest | pb.AnswerRequest, context: Call) -> None:
        if request.HasField("scene_stamp_ns") and not is_stop(request.text):
            age = now() - request.scene_stamp_ns / NS_PER_S
            if not 0 <= age <= self._brainstem.settings.budgets.console.silence_s:
                why = "that was held up on its way here, so it was not carried out"
                await context.abort(Code.FAILED_PRECONDITION, why)
            await self._refuse_if_overtaken(request.scene_stamp_ns, context)

    async def _refuse_if_overtaken(self, scene_stamp_ns: int, context: Call) -> None:
        """A stop travels by another connection, so it can arrive before the order that it was meant for."""
        if scene_stamp_ns / NS_PER_S < self._desk.stopped_at:
            await context.abort(Code.FAILED_PRECONDITION, "a stop overtook that, so it was not carried out")

    async def _stop_reply(self, remark: str = "") -> pb.StopReply:
        stopped = await self._brainstem.control.confirm_stop()
        return pb.StopReply(
            stopped=stopped, message=f"{'Stopped.' if stopped else NOT_STOPPED} {remark}".strip()
        )


async def _checked(text: str, context: Call) -> str:
    try:
        return check_text(text)
    except UserError as error:
        await context.abort(Code.INVALID_ARGUMENT, str(error))
