"""Holding the `Body` stream on threads of its own, so that the loop never waits for the network."""

import threading
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from queue import SimpleQueue
from typing import NoReturn

import grpc
import tenacity

from shadowhound.rpc.channels import reconnecting
from shadowhound.v1 import body_pb2, body_pb2_grpc
from shadowhound.v1.common_pb2 import DOMAIN_REAL
from shadowhound_brainstem.body_contact import BodyContact


@dataclass(frozen=True)
class Heard:
    at: float
    senses: body_pb2.Senses


@dataclass(frozen=True)
class Lost:
    why: str


# A description, then senses, then Lost; or Lost alone for each attempt that fails.
News = body_pb2.BodyDescription | Heard | Lost


class _Unusable(grpc.RpcError):
    """Tried again like any other failure, since the body may be replaced."""


class BodyStream:
    def __init__(self, contact: BodyContact, may_drive_real_robot: bool) -> None:
        self._may_drive_real_robot = may_drive_real_robot
        self._timeout_s = contact.settings.budgets.rpc.call_timeout_s
        self._stub = body_pb2_grpc.BodyStub(contact.open_channel())
        self._commands: SimpleQueue[body_pb2.Command | None] = SimpleQueue()
        self._call: grpc.RpcContext | None = None
        self.news: deque[News] = deque()
        retrying = tenacity.Retrying(**reconnecting(contact.settings), after=self._report_failure)
        threading.Thread(target=retrying, args=[self._hold], name="body", daemon=True).start()

    def send(self, command: body_pb2.Command) -> None:
        self._commands.put(command)

    def hang_up(self) -> None:
        """End this stream, which stops the robot, and try for another."""
        if self._call:
            self._call.cancel()

    def _hold(self) -> NoReturn:
        body = self._stub.Describe(body_pb2.DescribeRequest(), timeout=self._timeout_s)
        if body.domain == DOMAIN_REAL and not self._may_drive_real_robot:
            raise _Unusable("it is a real robot, and ROBOT_TYPE is not real")
        commands = self._commands = SimpleQueue()
        call = self._call = self._stub.Drive(_newest(commands))
        try:
            for count, senses in enumerate(call):
                if count == 0:  # only now is it known that no other client holds the body
                    self.news.append(body)
                self.news.append(Heard(time.monotonic(), senses))
        finally:
            commands.put(None)
        raise _Unusable("it ended the stream")

    def _report_failure(self, attempt: tenacity.RetryCallState) -> None:
        error = attempt.outcome.exception() if attempt.outcome else None
        why = str(error)
        if isinstance(error, grpc.Call):
            plainly = {
                grpc.StatusCode.UNAVAILABLE: "it cannot be reached",
                grpc.StatusCode.CANCELLED: "it fell silent",
            }
            why = plainly.get(error.code()) or error.details()
        self.news.append(Lost(why))


def _newest(commands: "SimpleQueue[body_pb2.Command | None]") -> Iterator[body_pb2.Command]:
    """A command that a newer one has overtaken is never sent, unless it carries a behaviour."""
    while (command := commands.get()) is not None:
        if commands.empty() or command.HasField("behaviour"):
            yield command
