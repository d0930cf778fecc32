"""The mission process's end of the perception process: it starts it, and starts it again."""

import asyncio
import contextlib
import os
from typing import NoReturn

import structlog

from shadowhound import pipes
from shadowhound.awareness.world import now
from shadowhound.child_process import child_process
from shadowhound.missions.context import Context
from shadowhound.perception.settings import PerceptionSettings
from shadowhound.perception.views import Report, Trouble, Wanted
from shadowhound_brainstem.body_contact import BodyContact
from shadowhound_brainstem.perception_setup import Setup

MODULE = "shadowhound_brainstem.perception_process"
LONGEST_PAUSE = 32  # times `restart_s`, for a process that keeps dying

log = structlog.get_logger()


class PerceptionLink:
    def __init__(self, settings: PerceptionSettings, context: Context) -> None:
        self._setup = Setup(BodyContact.of(settings), settings.models())
        self._context, self._eyes = context, context.world.eyes
        self._budgets = settings.budgets.perception
        self._eyes.album = settings.data_dir / "snapshots"

    async def run(self) -> NoReturn:
        """Keep a perception process running once there is a camera, until cancelled."""
        pause = 1
        while True:
            while not ((body := self._context.world.body) and body.has_camera):
                await asyncio.sleep(1 / self._budgets.rate_hz)
            began = now()
            status = await self._run_once()
            if status != os.EX_CONFIG:  # with which it has said why itself
                self._hear(Trouble(f"the perception process ended with status {status}"))
            lasted = now() - began > self._budgets.look_timeout_s
            pause = 1 if lasted else pause
            await asyncio.sleep(pause * self._budgets.restart_s)
            pause = min(2 * pause, LONGEST_PAUSE)

    async def _run_once(self) -> int | None:
        threads = {"OMP_NUM_THREADS": str(self._setup.models.threads)}
        async with child_process(MODULE, self._setup, background=True, environment=threads) as child:
            log.info("perception process started", pid=child.process.pid)
            try:
                with contextlib.suppress(ConnectionError, asyncio.TimeoutError):
                    await self._listen(child.reader, child.writer)
                    await asyncio.wait_for(child.process.wait(), self._budgets.restart_s)
            finally:
                self._eyes.on_wanted = None
        return child.process.returncode

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        """Until it ends, or hangs: it has something to say even when the camera has not."""
        reports = pipes.Reader[Report](Report)
        self._eyes.on_wanted = lambda targets: writer.write(pipes.encode(Wanted(targets)))
        self._eyes.look_for(*self._eyes.wanted)
        while data := await asyncio.wait_for(reader.read(1 << 20), self._budgets.look_timeout_s):
            for report in reports.feed(data):
                self._hear(report)

    def _hear(self, report: Report) -> None:
        if isinstance(report, Trouble) and report.message != self._eyes.trouble:
            log.warning("the robot cannot see", why=report.message)
        self._context.perceive(report)
