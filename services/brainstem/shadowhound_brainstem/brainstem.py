"""The mission process's parts, joined together."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any, NoReturn

import msgspec
import structlog

from shadowhound.adapters.bundles import Bundle
from shadowhound.adapters.kinds import Navigation
from shadowhound.awareness.site import SiteStore
from shadowhound.awareness.world import World, now
from shadowhound.durable import remove_durably, write_durably
from shadowhound.errors import UserError
from shadowhound.geometry import STILL
from shadowhound.missions.context import Context
from shadowhound.missions.desk import Desk
from shadowhound.missions.reasoner import Reasoner
from shadowhound.pilot.orders import SetEmergencyStop
from shadowhound.skills.catalogue import load_catalogue
from shadowhound.trajectory.recorder import Recorder
from shadowhound.v1.body_pb2 import BodyDescription
from shadowhound.v1.common_pb2 import DOMAIN_REAL, DOMAIN_SIM
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound.voice.voice import Voice
from shadowhound_brainstem.adapters import Adapters
from shadowhound_brainstem.control import wire
from shadowhound_brainstem.control_link import ControlLink, Report
from shadowhound_brainstem.perception_link import PerceptionLink
from shadowhound_brainstem.remote_cortex import RemoteCortex, first_verdict
from shadowhound_brainstem.settings import BrainstemSettings

log = structlog.get_logger()


class Brainstem:
    def __init__(self, settings: BrainstemSettings, to_log: Callable[[Record], None]) -> None:
        self.settings = settings
        self._latch_file = settings.data_dir / "EMERGENCY_STOP"
        self._latching = asyncio.Lock()
        self._button_pressed = asyncio.Event()
        self.control = ControlLink(settings, self._latch_file.exists(), self._hear_control)
        self.cortexes = [RemoteCortex(address, settings) for address in settings.cortex_addresses]
        self.world = World(SiteStore(settings.data_dir / "site.json"))
        self.body_problem = "it has not been tried yet"
        self.command = STILL

        self.record_listeners = [to_log]
        self.recorder = Recorder(
            settings.robot_id, DOMAIN_REAL if settings.robot_type == "real" else DOMAIN_SIM, now, self._record
        )
        catalogue, budgets = load_catalogue(), settings.budgets
        reasoner = Reasoner(self.cortexes, catalogue, budgets.deliberation, settings.grammar_first)
        self.context = Context(
            self.world,
            self.control,
            catalogue,
            reasoner,
            self.recorder,
            budgets,
            settings.limits,
            settings.mission_radius_m,
            Voice(settings),
        )
        self.desk = Desk(self.context)
        self.perception = PerceptionLink(settings, self.context)
        if settings.verify:
            self.world.eyes.verifier = partial(first_verdict, self.cortexes)
        self.adapters = Adapters(settings, self.cortexes, self.recorder, self._is_idle, self._adopt)
        self._adopt(self.adapters.active)
        described = settings.model_dump(mode="json", exclude_none=True) | {
            "budgets": msgspec.json.encode(budgets).decode()
        }
        self.recorder.start_session({name: str(value) for name, value in described.items()})

    def chores(self) -> list[Coroutine[Any, Any, NoReturn]]:
        """What must keep running beside the missions."""
        return [
            self.control.run(),
            self.perception.run(),
            self.adapters.run(),
            self._heed_button(),
            *(cortex.keep_probing() for cortex in self.cortexes),
        ]

    def _is_idle(self) -> bool:
        return self.desk.current is None and self.command == STILL

    def _adopt(self, bundle: Bundle | None) -> None:
        navigation = bundle.navigation if bundle else Navigation()
        self.control.adapt(navigation.body, navigation.tuning)
        self.world.least_confidence = bundle.perception.thresholds if bundle else {}
        for cortex in self.cortexes:
            cortex.bundle = bundle.version if bundle and bundle.language else 0

    async def latch(self) -> None:
        """Stop first, and only then wait for the disk. Raises OSError if a restart would lose the latch."""
        self.control.send(SetEmergencyStop(latched=True))
        self.desk.stop("emergency_stop", "The emergency stop was latched.")
        self.desk.note("emergency_stop", "Latched.")
        async with self._latching:
            self.control.send(SetEmergencyStop(latched=True))  # again, in case a release was under way
            await asyncio.to_thread(write_durably, self._latch_file, b"1\n")

    async def _heed_button(self) -> NoReturn:
        """The body and the pilot have stopped already; this makes the latch last."""
        while True:
            await self._button_pressed.wait()
            self._button_pressed.clear()
            try:
                await self.latch()
            except OSError as error:
                log.error("the emergency stop will not survive a restart", why=error.strerror)

    async def release(self) -> None:
        if self.world.body_state.stop_button:
            raise UserError("the gamepad's stop button is still down")
        async with self._latching:
            await asyncio.to_thread(remove_durably, self._latch_file)
            self.control.send(SetEmergencyStop(latched=False))
        self.desk.note("emergency_stop", "Released.")

    def _record(self, record: Record) -> None:
        for listener in self.record_listeners:
            listener(record)

    def _hear_control(self, report: Report) -> None:
        match report:
            case wire.Ticked(senses, events, command):
                self.command = command
                if senses.state and senses.state.stop_button and not self.world.body_state.stop_button:
                    self._button_pressed.set()
                self.context.take_in(senses, events)
            case wire.Fault(reason, message):
                log.warning("motion fault", reason=reason, detail=message)
                self.desk.note(reason, message)
                self.desk.stop(reason, message)
            case wire.BodyConnected(description):
                body = BodyDescription.FromString(description)
                log.info("body connected", body=body.name)
                self.world.connect(body)
                self.recorder.domain, self.body_problem = body.domain, ""
            case wire.BodyAway(why):
                log.warning("no body", address=self.settings.body_address, why=why)
                self.world.disconnect()
                self.body_problem, self.command = why, STILL
