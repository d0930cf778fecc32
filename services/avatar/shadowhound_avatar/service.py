"""The avatar: a simulated Go2 behind `Body`, in real time."""

import asyncio
import contextlib
import gc
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor

import structlog
from msgspec.structs import replace

from shadowhound.body.behaviour import Behaviour
from shadowhound.body.servicer import SERVICE_NAME, BodyServicer, CommandHook
from shadowhound.budgets import BodyBudgets
from shadowhound.errors import UserError
from shadowhound.geometry import STILL, Velocity
from shadowhound.rpc.server import listening
from shadowhound.senses import Frame
from shadowhound.simulation.conditions import LINKS, WIRED
from shadowhound.simulation.engine import Engine
from shadowhound.simulation.planar import PlanarEngine
from shadowhound.simulation.scenes import load_scene
from shadowhound.termination import termination
from shadowhound_avatar import regression
from shadowhound_avatar.settings import AvatarSettings

log = structlog.get_logger()


def build_engine(settings: AvatarSettings) -> Engine:
    if settings.robot_type not in ("mock", "mujoco"):
        given = f"ROBOT_TYPE={settings.robot_type}" if settings.robot_type_given else "MOCK_ROBOT=false"
        raise UserError(f"{given}: the avatar simulates mock and mujoco; the bridge serves the rest")
    link = LINKS[settings.sim_link]
    conditions = replace(
        link,
        sense_delay=link.sense_delay + settings.sim_delay_s,
        command_delay=link.command_delay + settings.sim_delay_s,
        failure_rate=settings.sim_failure_rate,
    )
    scene = load_scene(settings.scene)
    if settings.robot_type == "mock":
        return PlanarEngine(scene, settings.seed, conditions)
    from shadowhound.simulation.physics.engine import MujocoEngine

    return MujocoEngine(scene, settings.seed, conditions, model_file=settings.mujoco_model)


class Avatar:
    """Keeps an engine in step with the wall clock."""

    def __init__(self, engine: Engine, budgets: BodyBudgets, on_command: CommandHook | None = None) -> None:
        self.body = BodyServicer(
            engine.describe,
            self._actuate,
            budgets,
            self._clock,
            on_command,
            perform=self._perform,
            next_frame=self._next_frame if engine.describe().has_camera else None,
        )
        self._camera_thread = ThreadPoolExecutor(1, "camera")  # an OpenGL context belongs to one thread
        if draw := engine.photograph():  # starting OpenGL holds the GIL for long enough to expire a command
            self._camera_thread.submit(draw).result()
        self._engine = engine
        self._budgets = budgets
        self._began = time.monotonic() - engine.now
        self._command = STILL

    async def run(self) -> None:
        # Twice the stream's least rate, so that a sample waits at most half of its period.
        period = 0.5 / self._budgets.senses_hz
        while True:
            await asyncio.sleep(period - self._clock() % period)
            self._catch_up()

    def _clock(self) -> float:
        return time.monotonic() - self._began

    def _actuate(self, velocity: Velocity) -> None:
        self._catch_up()
        self._command = velocity

    def _perform(self, behaviour: Behaviour) -> None:
        self._catch_up()
        self._engine.perform(behaviour)

    async def _next_frame(self) -> Frame:
        period = 1 / WIRED.camera_hz
        await asyncio.sleep(period - self._clock() % period)
        self._catch_up()
        draw = self._engine.photograph()
        assert draw, "the engine says that it has a camera"
        return await asyncio.get_running_loop().run_in_executor(self._camera_thread, draw)

    def _catch_up(self) -> None:
        behind, contacts = self._clock() - self._engine.now, self._engine.contacts
        if behind > self._budgets.command_expiry_s:
            # This process was paused. The command would have expired meanwhile, so it is not replayed.
            self.body.publish(self._engine.step(self._command, self._budgets.command_expiry_s))
            self.body.publish(self._engine.step(STILL, behind - self._budgets.command_expiry_s))
        else:
            self.body.publish(self._engine.step(self._command, behind))
        if self._engine.contacts > contacts:
            log.warning("contact", pose=self._engine.pose)


@contextlib.asynccontextmanager
async def hosting(
    engine: Engine, settings: AvatarSettings, on_command: CommandHook | None = None
) -> AsyncIterator[str]:
    """Serve an engine for the length of the block, and yield the address.

    If the engine fails, the block is cancelled and the engine's error is raised.
    """
    avatar = Avatar(engine, settings.budgets.body, on_command)
    address = settings.listen or settings.body_address
    services = {
        SERVICE_NAME: avatar.body.add_to,
        regression.SERVICE_NAME: regression.Regression(settings.rollout_workers).add_to,
    }
    async with listening(address, settings, services) as bound:
        host = asyncio.current_task()
        physics = asyncio.create_task(avatar.run())
        physics.add_done_callback(lambda _: physics.cancelled() or (host and host.cancel()))
        try:
            yield bound
        finally:
            avatar.body.close()
            if not physics.cancel():
                physics.result()


async def serve(settings: AvatarSettings) -> None:
    terminated = termination()
    engine = build_engine(settings)
    log.info("scene loaded", scene=settings.scene, seed=settings.seed, link=settings.sim_link)
    gc.freeze()  # a full collection of what start-up left would hold up the senses
    async with hosting(engine, settings):
        await terminated.wait()
