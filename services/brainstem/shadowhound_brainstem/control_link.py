"""The mission process's end of the control process: it starts it, feeds it and listens to it."""

import asyncio
from collections.abc import Callable
from typing import NoReturn

import structlog

from shadowhound import pipes
from shadowhound.awareness.world import now
from shadowhound.child_process import child_process
from shadowhound.navigation.parameters import BodyModel, Tuning
from shadowhound.pilot.link import PilotLink
from shadowhound.pilot.orders import Halt, Request, SetEmergencyStop
from shadowhound_brainstem.body_contact import BodyContact
from shadowhound_brainstem.control import wire
from shadowhound_brainstem.settings import BrainstemSettings

log = structlog.get_logger()

Report = wire.BodyConnected | wire.BodyAway | wire.Ticked | wire.Fault


class ControlLink(PilotLink):
    """`on_report` is also told, as a Fault, when the control process dies or falls silent."""

    def __init__(
        self, settings: BrainstemSettings, latched: bool, on_report: Callable[[Report], None]
    ) -> None:
        super().__init__()
        self._settings, self._on_report = settings, on_report
        self.latched = latched
        self._adapted = wire.Adapt()
        self.timing: wire.Timing | None = None
        self.timing_listeners: list[Callable[[wire.Timing], None]] = []
        self.problem = "the control process is starting"  # empty while it runs
        self._writer: asyncio.StreamWriter | None = None
        self._heard_at = 0.0
        self._halts_sent = self._halts_heard = 0
        self._halt_heard = asyncio.Condition()

    def send(self, request: Request) -> None:
        if isinstance(request, SetEmergencyStop):
            self.latched = request.latched
        self._halts_sent += isinstance(request, Halt) and self._writer is not None
        self._write(request)

    def adapt(self, body: BodyModel, tuning: Tuning) -> None:
        self._adapted = wire.Adapt(body, tuning)
        self._write(self._adapted)

    async def confirm_stop(self) -> bool:
        if self._writer is None:
            return False
        halts = self._halts_sent
        try:
            async with self._halt_heard:
                heard = self._halt_heard.wait_for(lambda: self._halts_heard >= halts)
                return await asyncio.wait_for(heard, self._settings.budgets.control.stop_ack_timeout_s)
        except asyncio.TimeoutError:
            return False

    async def run(self) -> NoReturn:
        """Keep a control process running, until cancelled."""
        while True:
            status = await self._run_once()
            self._lose("control_died", f"the control process ended with status {status}")
            await asyncio.sleep(self._settings.budgets.rpc.reconnect_s)

    async def _run_once(self) -> int:
        settings = self._settings
        setup = wire.Setup(BodyContact.of(settings), settings.limits, settings.robot_type == "real")
        async with child_process("shadowhound_brainstem.control", setup) as (process, reader, writer):
            log.info("control process started", pid=process.pid)
            await self._listen(reader, writer)
            return await process.wait()

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        messages = pipes.Reader[wire.FromControl](wire.FromControl)
        self._writer, self._halts_sent, self._halts_heard = writer, 0, 0
        self._write(self._adapted)
        self.send(SetEmergencyStop(self.latched))
        pulse = asyncio.create_task(self._keep_pulse())
        try:
            while data := await reader.read(1 << 16):
                self._heard_at, self.problem = now(), ""
                for message in messages.feed(data):
                    await self._hear(message)
        except ConnectionError:
            pass
        finally:
            self._writer = None
            pulse.cancel()

    async def _hear(self, message: wire.FromControl) -> None:
        if isinstance(message, wire.Timing):
            self.timing = message
            for listener in self.timing_listeners:
                listener(message)
        elif isinstance(message, wire.HaltsHeard):
            self._halts_heard = message.count
            async with self._halt_heard:
                self._halt_heard.notify_all()
        else:
            self._on_report(message)
            if isinstance(message, wire.Fault):
                self._write(wire.Acknowledge())

    async def _keep_pulse(self) -> NoReturn:
        budgets = self._settings.budgets.control
        was_silent = False
        while True:
            await asyncio.sleep(budgets.heartbeat_s)
            # Asking twice lets this process read what arrived while it was itself held up.
            silent = now() - self._heard_at > budgets.heartbeat_timeout_s
            if silent and was_silent and not self.problem:
                self.problem = "the control process is not responding"
                self._on_report(wire.Fault("control_stalled", "The control process is not responding."))
            was_silent = silent
            if not self.problem:
                self._write(wire.Heartbeat())

    def _lose(self, reason: str, why: str) -> None:
        self.problem, self.timing = why, None
        self._on_report(wire.Fault(reason, f"{why.capitalize()}."))
        self._on_report(wire.BodyAway(why))

    def _write(self, message: wire.ToControl) -> None:
        if self._writer and not self._writer.is_closing():
            self._writer.write(pipes.encode(message))
