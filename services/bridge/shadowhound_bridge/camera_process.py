"""The camera's process: it subscribes to the video, and encodes only the pictures that are asked for."""

import contextlib
import signal
import socket
import time
from typing import Any

from shadowhound import pipes
from shadowhound_bridge.camera_wire import Answer, Setup
from shadowhound_bridge.pictures import picture_of
from shadowhound_bridge.ros import best_effort, message_type, ros_node


def answer_requests(pipe: socket.socket, setup: Setup) -> None:
    """Answer each byte on the pipe with the newest picture or a complaint, until the bridge has gone."""
    kind = message_type("CompressedImage" if setup.topic.endswith("/compressed") else "Image", "sensor_msgs")
    answers: list[Answer] = []

    def encode(image: Any) -> None:
        try:
            answers.append(picture_of(image))
        except ValueError as error:
            answers.append(str(error))

    with ros_node("shadowhound_camera") as (node, executor):
        # DDS keeps the newest image, and none is copied out of it until the executor spins.
        node.create_subscription(kind, setup.topic, encode, best_effort(1))
        while pipe.recv(1):
            give_up_at = time.monotonic() + setup.patience_s
            while not answers and (left := give_up_at - time.monotonic()) > 0:
                executor.spin_once(timeout_sec=left)
            pipe.sendall(pipes.encode(answers.pop() if answers else "it is silent"))


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the bridge, which ends this process
    with contextlib.suppress(ConnectionError):
        answer_requests(*pipes.from_parent(Setup))
