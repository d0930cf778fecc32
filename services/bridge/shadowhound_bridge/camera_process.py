"""The camera's process: it subscribes to the video, and encodes only the pictures that are asked for."""

import contextlib
import select
import signal
import socket
import time
from collections import deque
from typing import Any

from msgspec import Struct

from shadowhound import pipes
from shadowhound_bridge.pictures import picture_of
from shadowhound_bridge.ros import best_effort, message_type, ros_node

POLL_S = 0.05


class Setup(Struct, frozen=True):
    topic: str
    patience_s: float  # how long a request waits for a picture


def answer_requests(pipe: socket.socket, setup: Setup) -> None:
    """Answer each byte on the pipe with the newest picture or a complaint, until the bridge has gone."""
    kind = message_type("CompressedImage" if setup.topic.endswith("/compressed") else "Image", "sensor_msgs")
    newest: deque[Any] = deque(maxlen=1)
    asked_at = None

    def keep(image: Any) -> None:  # rclpy inspects a callback, which a built-in method does not allow
        newest.append(image)

    with ros_node("shadowhound_camera") as (node, executor):
        node.create_subscription(kind, setup.topic, keep, best_effort(1))
        while True:
            executor.spin_once(timeout_sec=POLL_S)
            if select.select([pipe], [], [], 0)[0]:
                if not pipe.recv(1):
                    return
                asked_at = time.monotonic()
            if asked_at and (newest or time.monotonic() - asked_at > setup.patience_s):
                try:
                    answer = picture_of(newest.pop()) if newest else "it is silent"
                except ValueError as error:
                    answer = str(error)
                pipe.sendall(pipes.encode(answer))
                asked_at = None


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the bridge, which ends this process
    with contextlib.suppress(ConnectionError):
        answer_requests(*pipes.from_parent(Setup))
