"""The control loop. The mission process starts it."""

import contextlib
import gc
import os
import select
import socket
import sys
import time
from functools import partial

import numba.core.event

from shadowhound import pipes
from shadowhound.pilot.pilot import Pilot, warm_up
from shadowhound_brainstem.control import wire
from shadowhound_brainstem.control.body_stream import BodyStream, Heard, Lost
from shadowhound_brainstem.control.controller import Controller
from shadowhound_brainstem.control.pacing import Pacer, ask_for_real_time

MAX_BACKLOG_BYTES = 256 << 10
RESTARTED = "CONTROL_PROCESS_RESTARTED"  # in the environment, lest a cache that cannot be kept cause a loop


class Outbox:
    """Never blocks. While the mission process is not reading, routine reports are dropped."""

    def __init__(self, pipe: socket.socket) -> None:
        self._pipe = pipe
        self._backlog = bytearray()

    def put(self, message: wire.FromControl) -> None:
        routine = isinstance(message, wire.Timing) or (
            isinstance(message, wire.Ticked)
            and not (message.events or message.senses.state or message.senses.map_pose)
        )
        if not routine or len(self._backlog) < MAX_BACKLOG_BYTES:
            self._backlog += pipes.encode(message)

    def flush(self) -> None:
        if self._backlog:
            try:
                del self._backlog[: self._pipe.send(self._backlog)]
            except BlockingIOError:
                return


def pass_on_news(body: BodyStream, controller: Controller, now: float) -> None:
    while body.news:
        news = body.news.popleft()
        if isinstance(news, Heard):
            controller.hear_body(news.at, news.senses)
        elif isinstance(news, Lost):
            controller.body_lost(news.why)
        else:
            controller.body_connected(now, news)
    if controller.body_is_silent(now):
        controller.body_lost("it fell silent")
        body.hang_up()


def load_kernels() -> None:
    """If any has to be compiled, start afresh from the cache, since the compiler gives no memory back."""
    with numba.core.event.install_recorder("numba:compile") as compilations:
        warm_up()
    if compilations.buffer and RESTARTED not in os.environ:
        os.execve(sys.executable, sys.orig_argv, os.environ | {RESTARTED: "1"})


def run(pipe: socket.socket, setup: wire.Setup) -> None:
    """Until the mission process closes the socket, or dies."""
    budgets = setup.body.settings.budgets
    load_kernels()
    gc.freeze()  # a full collection of what start-up left would take many ticks
    real_time = ask_for_real_time()
    pipe.setblocking(False)
    body = BodyStream(setup.body, setup.may_drive_real_robot)
    outbox, reader = Outbox(pipe), pipes.Reader[wire.ToControl](wire.ToControl)
    controller = Controller(
        partial(Pilot, budgets.control, setup.limits), budgets, body.send, outbox.put, time.monotonic()
    )
    second_began = time.monotonic()
    pacer, lateness_ms = Pacer(budgets.control.rate_hz, second_began), []
    while True:
        # Sleeping on the socket lets a stop wake the loop.
        if select.select([pipe], [], [], max(pacer.deadline - time.monotonic(), 0))[0]:
            if not (data := pipe.recv(1 << 16)):
                return
            for message in reader.feed(data):
                controller.hear_missions(time.monotonic(), message)
        if (now := time.monotonic()) < pacer.deadline:
            continue
        lateness_ms.append(pacer.begin_tick(now) * 1000)
        pass_on_news(body, controller, now)
        controller.tick(now)
        if now - second_began >= 1:
            rate = len(lateness_ms) / (now - second_began)
            outbox.put(wire.Timing(rate, lateness_ms, pacer.ticks, time.process_time(), real_time))
            second_began, lateness_ms = now, []
        outbox.flush()


if __name__ == "__main__":
    with contextlib.suppress(ConnectionError):
        run(*pipes.from_parent(wire.Setup))
    # Exiting closes the body's stream, which stops the robot; waiting for gRPC's threads would delay that.
    os._exit(0)
