"""The perception process: it reads the body's camera itself, and reports to the mission process."""

import contextlib
import os
import signal
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NoReturn

import grpc

from shadowhound import pipes
from shadowhound.errors import UserError
from shadowhound.messages import NS_PER_S, frame_from
from shadowhound.perception.detector import BadFrame
from shadowhound.perception.perceiver import Perceiver
from shadowhound.perception.siglip import Siglip
from shadowhound.perception.views import Report, Trouble, Wanted
from shadowhound.senses import Frame
from shadowhound.v1 import body_pb2
from shadowhound.v1.body_pb2_grpc import BodyStub
from shadowhound_brainstem.body_contact import BodyContact
from shadowhound_brainstem.perception_setup import Setup

CLOCK_SAMPLES = 30


class Camera:
    """Reads without pause and keeps only the newest frame, so that none ages in a queue."""

    def __init__(self, contact: BodyContact) -> None:
        self._contact = contact
        self._newest: tuple[body_pb2.Frame, float] | None = None
        self._arrived = threading.Condition()
        threading.Thread(target=self._keep_reading, daemon=True).start()

    def take(self, timeout: float) -> Frame | None:
        """A frame that has not been taken before, stamped on this machine's clock."""
        with self._arrived:
            newest = self._arrived.wait_for(lambda: self._newest, timeout)
            self._newest = None
        return frame_from(*newest) if newest else None

    def _keep_reading(self) -> NoReturn:
        body = BodyStub(self._contact.open_channel())
        while True:
            # The frame that took least time to come shows best how the two clocks differ.
            differences: deque[float] = deque(maxlen=CLOCK_SAMPLES)
            with contextlib.suppress(grpc.RpcError):
                for message in body.Camera(body_pb2.CameraRequest()):
                    differences.append(time.monotonic() - message.stamp_ns / NS_PER_S)
                    with self._arrived:
                        self._newest = message, min(differences)
                        self._arrived.notify()
            time.sleep(self._contact.settings.budgets.rpc.reconnect_s)


def _obey(missions: socket.socket, perceiver: Perceiver) -> NoReturn:
    messages = pipes.Reader[Wanted](Wanted)
    with contextlib.suppress(ConnectionError):
        while data := missions.recv(1 << 16):
            for message in messages.feed(data):
                perceiver.wanted = message.targets
    os._exit(0)  # the brainstem has gone, and a model that is at work would hold up a polite exit


def _reports(setup: Setup, missions: socket.socket) -> Iterator[Report]:
    budgets, detectors = setup.body.settings.budgets.perception, setup.models.open_detectors()
    embedder = Siglip(setup.models.embedder) if setup.models.embedder else None
    perceiver = Perceiver(detectors, budgets, embedder, ThreadPoolExecutor(1).submit)
    threading.Thread(target=_obey, args=(missions, perceiver), daemon=True).start()
    camera = Camera(setup.body)
    yield perceiver.abilities
    due = time.monotonic()
    while True:
        frame = camera.take(budgets.frame_timeout_s)
        due = max(due + 1 / budgets.rate_hz, time.monotonic())
        try:
            yield perceiver.see(frame) if frame else Trouble("the camera sends no frames")
        except BadFrame as error:
            yield Trouble(str(error), passing=True)
        time.sleep(max(due - time.monotonic(), 0))


def main() -> NoReturn:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the brainstem, which ends this process
    missions, setup = pipes.from_parent(Setup)
    with contextlib.suppress(ConnectionError):
        try:
            for report in _reports(setup, missions):
                missions.sendall(pipes.encode(report))
        except UserError as error:
            missions.sendall(pipes.encode(Trouble(str(error))))
    os._exit(os.EX_CONFIG)


if __name__ == "__main__":
    main()
