"""A client of the brainstem.

async with Client() as robot:
    result = await robot.do("find the red ball")
"""

import contextlib
from collections.abc import AsyncGenerator, AsyncIterable, AsyncIterator, Callable, Iterator, Sequence
from typing import Any, TypeVar

import grpc
from google.protobuf.message import DecodeError

from shadowhound.environment import ConnectionSettings, load_client_settings
from shadowhound.errors import UserError
from shadowhound.plans import Step
from shadowhound.rpc.channels import open_channel
from shadowhound.step_messages import step_message
from shadowhound.v1 import adapters_pb2
from shadowhound.v1 import brainstem_pb2 as pb
from shadowhound.v1.adapters_pb2_grpc import AdaptersStub
from shadowhound.v1.brainstem_pb2_grpc import BrainstemStub
from shadowhound.v1.common_pb2 import MissionResult, SkillSpec
from shadowhound.v1.deliberation_pb2 import Steps

Reply = TypeVar("Reply")


class Unreachable(UserError):
    """The brainstem did not answer."""


class Refused(UserError):
    """The brainstem would not do it. `code` is the gRPC status."""

    def __init__(self, code: grpc.StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code


class Client:
    """Every method raises Unreachable or Refused. A mission that fails is a result, not an error."""

    def __init__(self, address: str | None = None, settings: ConnectionSettings | None = None) -> None:
        settings = settings or load_client_settings()
        self.address = address or settings.brainstem_address
        self._budgets = settings.budgets
        self._timeout = settings.budgets.rpc.call_timeout_s
        self._channel = open_channel(self.address, settings)
        self._stub = BrainstemStub(self._channel)
        self._adapters = AdaptersStub(self._channel)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._channel.close()

    async def do(self, text: str, *, replace: bool = False) -> MissionResult:
        """Carry out an order in plain English, and wait for its end."""
        return await _result(self.mission(text, replace=replace))

    async def skill(self, skill: str, /, **args: Any) -> MissionResult:
        """Run one skill, and wait for its end."""
        return await _result(self.mission([Step(skill, args)]))

    def mission(
        self,
        order: str | Sequence[Step],
        *,
        replace: bool = False,
        interactive: bool = False,
        confirm: bool = False,
        scene_stamp_ns: int | None = None,
    ) -> AsyncGenerator[pb.MissionEvent, None]:
        """The mission's events as they happen. Leaving early does not stop the robot: call `stop`."""
        request = pb.MissionRequest(
            replace=replace, interactive=interactive, confirm=confirm, scene_stamp_ns=scene_stamp_ns
        )
        with _packing():
            if isinstance(order, str):
                request.text = order
            else:
                request.steps.CopyFrom(Steps(steps=map(step_message, order)))
        return self._stream(self._stub.RunMission, request)

    async def answer(self, mission_id: str, text: str, *, scene_stamp_ns: int | None = None) -> None:
        with plain_errors(self.address), _packing():
            request = pb.AnswerRequest(mission_id=mission_id, text=text, scene_stamp_ns=scene_stamp_ns)
            await self._stub.Answer(request, timeout=self._timeout)

    async def plan(self, text: str) -> pb.Plan:
        """What the robot would do. Nothing moves."""
        timeout = self._budgets.deliberation.patient_deadline_s + self._timeout
        with plain_errors(self.address), _packing():
            return await self._stub.Propose(pb.ProposeRequest(text=text), timeout=timeout)

    async def stop(self, mission_id: str = "") -> pb.StopReply:
        """Check `stopped` in the reply: it is false if the body did not acknowledge."""
        with plain_errors(self.address):
            return await self._stub.Stop(pb.StopRequest(mission_id=mission_id), timeout=self._timeout)

    async def emergency_stop(self) -> pb.StopReply:
        with plain_errors(self.address):
            return await self._stub.EmergencyStop(pb.EmergencyStopRequest(), timeout=self._timeout)

    async def release(self) -> None:
        with plain_errors(self.address):
            await self._stub.Release(pb.ReleaseRequest(), timeout=self._timeout)

    async def status(self) -> pb.Status:
        with plain_errors(self.address):
            return await self._stub.GetStatus(pb.StatusRequest(), timeout=self._timeout)

    def watch(self) -> AsyncGenerator[pb.Status, None]:
        return self._stream(self._stub.Watch, pb.StatusRequest())

    def watch_missions(self) -> AsyncGenerator[pb.MissionEvent, None]:
        """The events of every mission, whoever began it, after those of the newest one so far."""
        return self._stream(self._stub.WatchMissions, pb.WatchMissionsRequest())

    async def skills(self, *, for_models: bool = False) -> list[SkillSpec]:
        """With `for_models`, none that is blocked or kept for operators."""
        request = pb.ListSkillsRequest(for_models=for_models)
        with plain_errors(self.address):
            return list((await self._stub.ListSkills(request, timeout=self._timeout)).skills)

    async def scene(self) -> pb.Scene:
        """The pose, scan, route, objects, places and keep-out zones."""
        with plain_errors(self.address):
            return await self._stub.GetScene(pb.SceneRequest(), timeout=self._timeout)

    async def picture(self) -> pb.Picture:
        """The newest frame. With none, `jpeg` is empty and `problem` says why."""
        with plain_errors(self.address):
            return await self._stub.GetPicture(pb.PictureRequest(), timeout=self._timeout)

    async def teleop(self, commands: AsyncIterable[pb.TeleopCommand]) -> MissionResult:
        """Drive by hand, until the commands end or are late. Each echoes the stamp of a fresh `scene`."""
        with plain_errors(self.address):
            return await self._stub.Teleop(aiter(commands))

    async def metrics(self) -> str:
        """In Prometheus's text format."""
        with plain_errors(self.address):
            return (await self._stub.GetMetrics(pb.MetricsRequest(), timeout=self._timeout)).text

    async def bundles(self) -> adapters_pb2.ListBundlesReply:
        """The learned adapters that the robot keeps, and last night's outcome."""
        with plain_errors(self.address):
            return await self._adapters.ListBundles(adapters_pb2.ListBundlesRequest(), timeout=self._timeout)

    async def roll_back(self, version: int | None = None) -> adapters_pb2.AdapterStatus:
        """To a kept bundle, to the defaults with 0, or else to the one before the newest."""
        request = adapters_pb2.RollbackRequest(version=version)
        with plain_errors(self.address):
            return await self._adapters.Rollback(request, timeout=self._timeout)

    async def rate(self, mission_id: str, score: float, comment: str = "") -> None:
        """Tell the night what you thought of a mission, from 0 for bad to 1 for good."""
        with plain_errors(self.address), _packing():
            request = adapters_pb2.RateRequest(mission_id=mission_id, score=score, comment=comment)
            await self._adapters.Rate(request, timeout=self._timeout)

    async def _stream(
        self, method: Callable[[Any], "grpc.aio.UnaryStreamCall[Any, Reply]"], request: Any
    ) -> AsyncGenerator[Reply, None]:
        call = method(request)
        try:
            with plain_errors(self.address):
                async for reply in call:
                    yield reply
        finally:
            call.cancel()


@contextlib.contextmanager
def plain_errors(address: str) -> Iterator[None]:
    """Turns the failure of a call to a brainstem into Unreachable or Refused."""
    try:
        yield
    except grpc.RpcError as error:
        if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            hint = "is `shadowhound up` running? `shadowhound doctor` looks for the cause"
            raise Unreachable(f"no answer from the brainstem at {address}: {hint}") from None
        raise Refused(error.code(), error.details() or error.code().name) from None


@contextlib.contextmanager
def _packing() -> Iterator[None]:
    """Refuses what no protobuf message can hold."""
    try:
        yield
    except UnicodeEncodeError:
        raise Refused(grpc.StatusCode.INVALID_ARGUMENT, "the words are not UTF-8 text") from None
    except (OverflowError, DecodeError, RecursionError):
        why = "an argument is too large, or nested too deeply"
        raise Refused(grpc.StatusCode.INVALID_ARGUMENT, why) from None


async def _result(events: AsyncIterator[pb.MissionEvent]) -> MissionResult:
    result = MissionResult()
    async for event in events:
        result = event.result
    return result
