"""The bridge: a ROS 2 robot or simulator behind `Body`."""

import asyncio
import gc
import sys
import threading
import time
from typing import Any

import structlog

from shadowhound.body.servicer import SERVICE_NAME, BodyServicer
from shadowhound.budgets import Budgets
from shadowhound.client import Client
from shadowhound.geometry import STILL
from shadowhound.rpc.server import listening
from shadowhound.senses import Senses
from shadowhound.termination import termination
from shadowhound.v1.body_pb2 import BodyDescription
from shadowhound_bridge.camera import Camera
from shadowhound_bridge.dds import FAST_DDS_FOR_BRIDGE, configure_dds
from shadowhound_bridge.legs import DRIVER_STOP, Legs
from shadowhound_bridge.missions import MissionTopics
from shadowhound_bridge.ros import message_type, ros_node
from shadowhound_bridge.settings import BridgeSettings
from shadowhound_bridge.topics import Topics

SWITCH_INTERVAL_S = 0.001  # the longest that ROS's thread keeps a command waiting for Python's lock

log = structlog.get_logger()


class Bridge:
    """Senses arrive on ROS's thread and are handed to the event loop, where all motion is decided."""

    def __init__(self, node: Any, settings: BridgeSettings) -> None:
        loop, budgets, is_real = asyncio.get_running_loop(), settings.budgets, settings.robot_type == "real"
        self._topics = Topics(node, settings, lambda *news: loop.call_soon_threadsafe(self._hear, *news))
        self._description = self._topics.description
        self._problems: set[str] = set()
        self._settled_at = time.monotonic() + budgets.bridge.silent_s  # DDS takes a moment to find the others
        outlet = self._topics.outlet
        self._legs = Legs(outlet, outlet.ids, DRIVER_STOP if is_real else STILL, budgets.bridge)
        self._camera = Camera(self._topics, settings.profile.image_topic, budgets)
        self.body = BodyServicer(
            lambda: self._description,
            self._legs.actuate,
            budgets.body,
            perform=self._legs.perform,
            next_frame=self._camera.next_frame if self._description.has_camera else None,
        )
        if not is_real:
            self._legs.stop()  # a simulator holds the last velocity of a bridge that was killed

    async def run(self, executor: Any, terminated: asyncio.Event) -> None:
        """Until told to end, or until any part fails. Either way the robot is stopped first."""
        ending = threading.Event()
        spinning = asyncio.create_task(asyncio.to_thread(self._topics.spin, executor, ending))
        others: list[asyncio.Task[Any]] = [
            asyncio.create_task(self._legs.run()),
            asyncio.create_task(terminated.wait()),
        ]
        try:
            ended, _ = await asyncio.wait([spinning, *others], return_when=asyncio.FIRST_COMPLETED)
        finally:
            ending.set()
            self.body.close()
            for task in others:
                task.cancel()
            await self._legs.finish_stopping()
            await self._camera.close()
            await asyncio.wait([spinning])
        for task in ended:
            task.result()

    def _hear(self, senses: Senses, description: BodyDescription) -> None:
        if description is not self._description:
            changed, self._description = description != self._description, description
            if changed:
                self.body.redescribe()
        self.body.publish(senses)
        if senses.state and time.monotonic() > self._settled_at:
            problems = set(senses.state.problems)
            for problem in sorted(problems - self._problems):
                log.warning("problem", detail=problem)
            for problem in sorted(self._problems - problems):
                log.info("problem over", detail=problem)
            self._problems = problems


def _heed_mission_topics(node: Any, client: Client, budgets: Budgets) -> None:
    loop, string = asyncio.get_running_loop(), message_type("String", "std_msgs")
    statuses = node.create_publisher(string, "mission_status", 10)
    missions = MissionTopics(
        client, lambda text: statuses.publish(string(data=text)), statuses.get_subscription_count, budgets
    )
    node.create_subscription(
        string, "mission_command", lambda m: loop.call_soon_threadsafe(missions.hear, m.data), 10
    )


async def serve(settings: BridgeSettings) -> None:
    terminated, profile = termination(), settings.profile
    configure_dds(settings, FAST_DDS_FOR_BRIDGE)
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    with ros_node("shadowhound", profile.namespace, profile.sim_time) as (node, executor):
        async with Client(settings=settings) as client:
            bridge = Bridge(node, settings)
            if settings.heeds_mission_topics:
                _heed_mission_topics(node, client, settings.budgets)
            log.info(
                "bridging",
                profile=settings.robot_type,
                dds="network" if settings.ros_network else "localhost",
                mission_topics=settings.heeds_mission_topics,
            )
            gc.freeze()  # a full collection of what start-up left would hold up a stop
            async with listening(
                settings.listen or settings.body_address, settings, {SERVICE_NAME: bridge.body.add_to}
            ):
                await bridge.run(executor, terminated)
