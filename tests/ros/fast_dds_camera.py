"""A program that sends raw 720p video of a red ball on a wooden floor, through rclpy as the driver does."""

import array
import signal
import threading

import numpy as np
from sensor_msgs.msg import Image

from shadowhound_bridge.ros import best_effort, ros_node


def picture():
    rows, columns = np.indices((720, 1280))
    bgr = np.full((720, 1280, 3), 200, np.uint8)
    bgr[rows > 420] = (70, 110, 160)
    bgr[np.hypot(columns - 640, rows - 550) < 80] = (30, 30, 210)
    return bgr


def send(node, ending):
    images = node.create_publisher(Image, "camera/image_raw", best_effort(1))
    image = Image(
        width=1280, height=720, step=3840, encoding="bgr8", data=array.array("B", picture().tobytes())
    )
    while not ending.wait(0.1):
        image.header.stamp = node.get_clock().now().to_msg()
        images.publish(image)


if __name__ == "__main__":
    ending = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: ending.set())
    with ros_node("camera") as (node, _):
        send(node, ending)
