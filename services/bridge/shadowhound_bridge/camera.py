"""The camera, whose pictures come from a process of its own. It starts when somebody first wants a frame.

Raw 720p video is 40 MB/s. In the bridge's process it would share DDS's receiving thread with odometry and
Python's lock with commands.
"""

import asyncio
import contextlib
import time

from shadowhound import pipes
from shadowhound.budgets import Budgets
from shadowhound.child_process import Child, child_process
from shadowhound.senses import Frame
from shadowhound_bridge.camera_wire import Answer, Setup
from shadowhound_bridge.topics import Topics


class Camera:
    def __init__(self, topics: Topics, topic: str, budgets: Budgets) -> None:
        self._topics, self._topic, self._budgets = topics, topics.full_name(topic), budgets
        self._child: Child | None = None
        self._running = contextlib.AsyncExitStack()
        self._asked_at = 0.0

    async def next_frame(self) -> Frame:
        while True:
            await asyncio.sleep(self._asked_at + 1 / self._budgets.bridge.camera_hz - time.monotonic())
            self._asked_at = time.monotonic()
            answer = await self._ask()
            if isinstance(answer, str):
                self._topics.health.complain(self._topic, answer)
            elif frame := self._topics.frame(answer.stamp, answer.jpeg, answer.size):
                return frame

    async def close(self) -> None:
        """The process gets time to end by itself, since Fast DDS's shared memory outlasts a killed one."""
        if child := self._child:
            self._child = None
            child.writer.close()
            with contextlib.suppress(asyncio.TimeoutError):
                await asyncio.wait_for(child.process.wait(), self._budgets.rpc.shutdown_grace_s)
        await self._running.aclose()

    async def _ask(self) -> Answer:
        timeout_s = self._budgets.bridge.camera_hung_s
        if not self._child:
            setup = Setup(self._topic, patience_s=self._budgets.bridge.silent_s / 2)
            starting = child_process("shadowhound_bridge.camera_process", setup, background=True)
            self._child = await self._running.enter_async_context(starting)
            timeout_s = self._budgets.rpc.start_timeout_s
        reader, writer = self._child.reader, self._child.writer
        answers = pipes.Reader[Answer](Answer)
        with contextlib.suppress(ConnectionError, asyncio.TimeoutError):
            writer.write(b"?")
            while data := await asyncio.wait_for(reader.read(1 << 20), timeout_s):
                for answer in answers.feed(data):
                    return answer
        await self.close()
        await asyncio.sleep(self._budgets.rpc.reconnect_s)
        return "the process that reads it ended or hung"
