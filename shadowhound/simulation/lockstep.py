"""The whole robot in one thread and in simulated time: the real pilot, skills and missions, no sockets."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import Any, Generic, TypeVar

from shadowhound.awareness.site import SiteStore
from shadowhound.awareness.world import World
from shadowhound.budgets import Budgets, load_budgets
from shadowhound.geometry import STILL
from shadowhound.missions.bounds import MISSION_RADIUS_M
from shadowhound.missions.context import Context
from shadowhound.missions.cortexes import Cortex
from shadowhound.missions.desk import Desk
from shadowhound.missions.reasoner import Reasoner
from shadowhound.perception.colour import ColourDetector
from shadowhound.perception.perceiver import Perceiver
from shadowhound.pilot.link import PilotLink
from shadowhound.pilot.orders import Limits, Request
from shadowhound.pilot.pilot import Pilot
from shadowhound.plans import Step
from shadowhound.simulation.engine import RATE_HZ, Engine
from shadowhound.simulation.virtual_time import VirtualTimeLoop
from shadowhound.skills.catalogue import Catalogue, load_catalogue
from shadowhound.skills.skill import Skill
from shadowhound.step_messages import step_message
from shadowhound.trajectory.recorder import Recorder
from shadowhound.v1.brainstem_pb2 import MissionEvent, MissionRequest
from shadowhound.v1.common_pb2 import MissionResult
from shadowhound.v1.deliberation_pb2 import Steps
from shadowhound.v1.trajectory_pb2 import Record
from shadowhound.voice.voice import Voice

CAMERA_HZ = 5  # half the robot's rate, since drawing is most of a run's cost
PERCEPTION_DELAY_S = 0.1  # from the shutter to the missions

AnyEngine = TypeVar("AnyEngine", bound=Engine)
Result = TypeVar("Result")


class _DirectLink(PilotLink):
    def __init__(self, pilot: Pilot) -> None:
        super().__init__()
        self.pilot = pilot

    def send(self, request: Request) -> None:
        self.pilot.request(request)

    async def confirm_stop(self) -> bool:
        return True  # the engine is handed the very next command


class Simulation(Generic[AnyEngine]):
    """Time passes only inside `do`, `skill` and `wait`. `engine` holds the ground truth.

    An engine's camera is watched by `perceiver`, which has the colour detector unless one is given.
    """

    def __init__(
        self,
        engine: AnyEngine,
        *,
        skills: Iterable[type[Skill]] = (),
        cortexes: Sequence[Cortex] = (),
        limits: Limits = Limits(),
        mission_radius: float = MISSION_RADIUS_M,
        budgets: Budgets | None = None,
        pilot: Pilot | None = None,
        perceiver: Perceiver | None = None,
        voice: Voice | None = None,
    ) -> None:
        budgets = budgets or load_budgets()
        self.engine = engine
        self.records: list[Record] = []
        self.events: list[MissionEvent] = []
        self._loop = VirtualTimeLoop()
        self._link = _DirectLink(pilot or Pilot(budgets.control, limits))
        self._command = STILL

        body = engine.describe()
        self.world = World(SiteStore())
        self.world.connect(body)
        recorder = Recorder("avatar", body.domain, self._loop.time, self.records.append)
        recorder.start_session({"robot_type": body.name})
        catalogue = Catalogue(dict.fromkeys([*load_catalogue().skills.values(), *skills]))
        reasoner = Reasoner(cortexes, catalogue, budgets.deliberation)
        self._context = Context(
            self.world, self._link, catalogue, reasoner, recorder, budgets, limits, mission_radius, voice
        )
        self.desk = Desk(self._context)
        self._loop.call_at(engine.now + 1 / RATE_HZ, self._tick)
        if body.has_camera:
            self._start_camera(perceiver or Perceiver([ColourDetector()], budgets.perception))
        self._loop.set_exception_handler(self._crash)
        self._error: BaseException | None = None
        self.wait(0.5)  # for the first senses

    def do(self, text: str, *, confirm: bool = False, answers: Iterable[str] = ()) -> MissionResult:
        """Run an order to its end. `answers` are the operator's replies to its questions, in order."""
        return self._run(MissionRequest(text=text, confirm=confirm, interactive=True), list(answers))

    def skill(self, skill: str, /, **args: Any) -> MissionResult:
        return self._run(MissionRequest(steps=Steps(steps=[step_message(Step(skill, args))])), [])

    def wait(self, seconds: float) -> None:
        self._until(asyncio.sleep(seconds))

    def after(self, seconds: float, action: Callable[[], object]) -> None:
        """Have something happen this much simulated time from now, such as a stop."""
        self._loop.call_later(seconds, action)

    def close(self) -> None:
        for task in asyncio.all_tasks(self._loop):
            task.cancel()
        self._loop.run_until_complete(asyncio.sleep(0))
        self._loop.close()

    def _run(self, request: MissionRequest, answers: list[str]) -> MissionResult:
        async def run() -> MissionResult:
            events: asyncio.Queue[MissionEvent] = asyncio.Queue()
            mission = self.desk.start(request, events.put_nowait)
            while True:
                self.events.append(event := await events.get())
                if event.HasField("question"):
                    mission.operator.answer(answers.pop(0) if answers else None)
                elif event.HasField("result"):
                    return event.result

        return self._until(run())

    def _until(self, coroutine: Awaitable[Result]) -> Result:
        try:
            return self._loop.run_until_complete(coroutine)
        except RuntimeError:
            if self._error:
                raise self._error from None
            raise

    def _crash(self, loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
        """An error in the physics or the pilot fails the test, where asyncio would only log it."""
        if "handle" in context:
            self._error = context.get("exception")
            loop.stop()
        else:
            loop.default_exception_handler(context)

    def _tick(self) -> None:
        senses = self.engine.step(self._command, 1 / RATE_HZ)
        self._command, events = self._link.pilot.tick(self.engine.now, senses)
        if behaviour := self._link.pilot.performer.take():
            self.engine.perform(behaviour)
        self._context.take_in(senses, events)
        self._loop.call_at(self.engine.now + 1 / RATE_HZ, self._tick)

    def _start_camera(self, perceiver: Perceiver) -> None:
        def watch() -> None:
            if draw := self.engine.photograph():
                perceiver.wanted = self.world.eyes.wanted
                self._loop.call_later(PERCEPTION_DELAY_S, self._context.perceive, perceiver.see(draw()))
            self._loop.call_later(1 / CAMERA_HZ, watch)

        self._context.perceive(perceiver.abilities)
        self._loop.call_later(1.5 / RATE_HZ, watch)  # between ticks, so that rounding never reorders them
