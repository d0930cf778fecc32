"""Keeping the robot on its newest sound bundle, and changing bundles only between missions."""

import asyncio
import contextlib
from collections.abc import Callable, Sequence
from typing import NoReturn

import structlog
from google.protobuf import json_format

from shadowhound.adapters.bundles import Bundle, version_of
from shadowhound.adapters.store import Store
from shadowhound.durable import write_durably
from shadowhound.trajectory.recorder import Recorder
from shadowhound.v1.adapters_pb2 import AdapterStatus, LoadReply, LoadRequest, NightOutcome, NightReport
from shadowhound_brainstem.remote_cortex import RemoteCortex
from shadowhound_brainstem.settings import BrainstemSettings

REPORTS_KEPT = 14

log = structlog.get_logger()


class Adapters:
    """`activate` must change everything at once, without awaiting, so that no mission can begin meanwhile."""

    def __init__(
        self,
        settings: BrainstemSettings,
        cortexes: Sequence[RemoteCortex],
        recorder: Recorder,
        is_idle: Callable[[], bool],
        activate: Callable[[Bundle | None], None],
    ) -> None:
        self.store = Store(settings)
        self.changing = asyncio.Lock()  # held for any change to the store
        self._settings, self._cortexes, self._recorder = settings, cortexes, recorder
        self._is_idle, self._activate = is_idle, activate
        self._night_file = self.store.folder / "last_night.json"
        self._night: NightOutcome | None = None
        with contextlib.suppress(FileNotFoundError, json_format.ParseError, UnicodeDecodeError):
            self._night = json_format.Parse(self._night_file.read_bytes(), NightOutcome())
        self._chosen, self._problem = self._choose()
        self.active = self._chosen
        self._unserved = ""  # why no cortex serves the chosen bundle's LoRA
        self._note_in_use(lora_served=False)

    def status(self) -> AdapterStatus:
        return AdapterStatus(
            active=version_of(self.active),
            staged=None if self._chosen == self.active else version_of(self._chosen),
            in_use=self._recorder.adapters,
            problem=self._problem or self._unserved,
            last_night=self._night,
        )

    async def choose_again(self) -> None:
        """After a change to the store."""
        self._chosen, self._problem = await asyncio.to_thread(self._choose)

    async def note_night(self, report: NightReport) -> None:
        def keep() -> None:
            reports = self.store.folder / "reports"
            write_durably(reports / f"{report.outcome.night}.html", report.html)
            write_durably(self._night_file, json_format.MessageToJson(report.outcome).encode())
            for old in sorted(reports.glob("*.html"))[:-REPORTS_KEPT]:
                old.unlink()

        await asyncio.to_thread(keep)
        self._night = report.outcome

    async def run(self) -> NoReturn:
        while True:
            chosen = self._chosen
            lora = await self._load_lora(chosen)
            usable = chosen == self._chosen and not lora & {LoadReply.LOADING, LoadReply.FAILED}
            if usable and chosen != self.active and self._is_idle():
                self.active = chosen
                self._activate(chosen)
                log.info("adapters activated", version=version_of(chosen))
            if chosen == self.active:
                self._note_in_use(lora_served=LoadReply.READY in lora)
            await asyncio.sleep(self._settings.budgets.nightly.activation_check_s)

    def _note_in_use(self, *, lora_served: bool) -> None:
        """Records name each adapter by the version that first carried it, and a LoRA only if it can plan."""
        learned = self.active.manifest.learned if self.active else {}
        self._recorder.adapters = {
            kind: f"v{version}" for kind, version in learned.items() if lora_served or kind != "language"
        }

    async def _load_lora(self, bundle: Bundle | None) -> set[LoadReply.State.ValueType]:
        """How loading it is going on the cortexes that are up. A bundle whose LoRA fails is barred."""
        if not (bundle and bundle.language):
            self._unserved = ""
            return set()
        request = LoadRequest(robot_id=self._settings.robot_id, version=bundle.version)
        replies = await asyncio.gather(*(cortex.load(request) for cortex in self._cortexes if cortex.up))
        states = {reply.state for reply in replies}
        if failure := next((reply for reply in replies if reply.state == LoadReply.FAILED), None):
            await self._bar(bundle, f"its LoRA failed to load: {failure.problem[:300]}")
        elif states & {LoadReply.LOADING, LoadReply.READY}:
            self._unserved = ""
        else:
            why = next((reply.problem[:300] for reply in replies if reply.problem), "none is on board and up")
            self._unserved = f"no cortex serves the LoRA of version {bundle.version}: {why}"
        return states

    async def _bar(self, bundle: Bundle, why: str) -> None:
        log.error("bundle barred", version=bundle.version, why=why)
        async with self.changing:
            try:
                await asyncio.to_thread(self.store.bar, bundle.version, why)
                await self.choose_again()
            except OSError:
                self._chosen = None
            self._problem = f"version {bundle.version} is not used: {why}"

    def _choose(self) -> tuple[Bundle | None, str]:
        try:
            return self.store.choose()
        except OSError as error:  # a failing disk must not keep the robot from starting
            return None, f"no bundle is used: {error}"
