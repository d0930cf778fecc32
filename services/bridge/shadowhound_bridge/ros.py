"""The little of rclpy that every node here needs. It is imported on use, so the rest loads without ROS."""

import contextlib
import importlib
from collections.abc import Iterator
from typing import Any


def seconds(header: Any) -> float:
    """The stamp of a std_msgs/Header."""
    return float(header.stamp.sec + header.stamp.nanosec * 1e-9)


def message_type(name: str, *packages: str) -> Any:
    """From the first of these packages that has it. None if none is installed."""
    for package in packages:
        with contextlib.suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(f"{package}.msg"), name)
    return None


def best_effort(depth: int) -> Any:
    """It matches reliable and best-effort publishers alike."""
    from rclpy.qos import QoSProfile, ReliabilityPolicy

    return QoSProfile(depth=depth, reliability=ReliabilityPolicy.BEST_EFFORT)


def latched(depth: int) -> Any:
    """It also gets what was published before it subscribed."""
    from rclpy.qos import DurabilityPolicy, QoSProfile

    return QoSProfile(depth=depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


@contextlib.contextmanager
def ros_node(name: str, namespace: str = "", sim_time: bool = False) -> Iterator[tuple[Any, Any]]:
    """A node and its executor."""
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.parameter import Parameter
    from rclpy.signals import SignalHandlerOptions

    # ROS's own signal handlers would close the publishers before the last stop was sent.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        node = rclpy.create_node(
            name,
            namespace=namespace,
            parameter_overrides=[Parameter("use_sim_time", value=sim_time)],
            start_parameter_services=False,
            enable_rosout=False,
        )
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            yield node, executor
        finally:
            node.destroy_node()
    finally:
        rclpy.shutdown()
