"""Run a robot's driver, and restart it when its streams go silent: go2_ros2_sdk never reconnects.

python -m shadowhound_bridge.watchdog -- ros2 launch deploy/driver.launch.py
"""

import contextlib
import os
import signal
import subprocess
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import click
import structlog

from shadowhound.budgets import BridgeBudgets
from shadowhound.diagnostics import configure_diagnostics
from shadowhound.errors import UserError
from shadowhound.settings import load_settings
from shadowhound_bridge.dds import FAST_DDS_FOR_DRIVER, configure_dds
from shadowhound_bridge.ros import best_effort, message_type, ros_node
from shadowhound_bridge.settings import BridgeSettings

log = structlog.get_logger()


class Streams:
    """When each topic must next be heard. A driver that has just begun is given longer."""

    def __init__(self, topics: Iterable[str], budgets: BridgeBudgets, now: float) -> None:
        self._silent_s = budgets.driver_silent_s
        self._due = dict.fromkeys(topics, now + budgets.driver_start_s)
        self._heard: set[str] = set()

    def hear(self, topic: str, now: float) -> None:
        self._due[topic] = now + self._silent_s
        self._heard.add(topic)

    def overdue(self, now: float) -> list[str]:
        return [topic for topic, due in self._due.items() if now > due]

    @property
    def all_began(self) -> bool:
        return self._heard == self._due.keys()


@contextlib.contextmanager
def running(command: Sequence[str], grace_s: float) -> Iterator["subprocess.Popen[bytes]"]:
    """Nothing of it survives the block, since a leftover would hold the robot's one connection."""
    process = subprocess.Popen(command, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError, subprocess.TimeoutExpired):
            os.killpg(process.pid, signal.SIGINT)
            process.wait(grace_s)
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def _topics(settings: BridgeSettings) -> dict[str, Any]:
    """Those that the robot cannot move without, and their types."""
    profile = settings.profile
    obstacles = message_type("LaserScan" if profile.scan_topic else "PointCloud2", "sensor_msgs")
    return {
        profile.odometry_topic: message_type("Odometry", "nav_msgs"),
        profile.scan_topic or profile.cloud_topic: obstacles,
    }


def supervise(command: Sequence[str], settings: BridgeSettings, live_file: Path | None) -> None:
    """Until SIGTERM or SIGINT."""
    budgets, grace_s = settings.budgets.bridge, settings.budgets.rpc.shutdown_grace_s
    ending = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: ending.set())
    configure_dds(settings, FAST_DDS_FOR_DRIVER)  # the driver inherits it
    topics = _topics(settings)
    with ros_node("shadowhound_watchdog", settings.profile.namespace) as (node, executor):
        while not ending.is_set():
            streams = Streams(topics, budgets, time.monotonic())
            subscriptions = [_listen(node, topic, kind, streams) for topic, kind in topics.items()]
            with running(command, grace_s) as driver:
                while not (ending.is_set() or driver.poll() is not None or streams.overdue(time.monotonic())):
                    executor.spin_once(timeout_sec=budgets.check_s)
                    if live_file and streams.all_began:
                        live_file.touch()
                if live_file:
                    live_file.unlink(missing_ok=True)
                if not ending.is_set():
                    silent = streams.overdue(time.monotonic())
                    log.warning("restarting the driver", silent=silent, exit_status=driver.returncode)
            for subscription in subscriptions:  # or the old driver's last words would count for the new one
                node.destroy_subscription(subscription)
            ending.wait(budgets.driver_pause_s)


def _listen(node: Any, topic: str, kind: Any, streams: Streams) -> Any:
    return node.create_subscription(
        kind, topic, lambda _: streams.hear(topic, time.monotonic()), best_effort(1), raw=True
    )


@click.command()
@click.argument("command", nargs=-1, required=True)
@click.option("--live-file", type=click.Path(path_type=Path), help="Exists while the streams flow.")
def main(command: tuple[str, ...], live_file: Path | None) -> None:
    """Run COMMAND, and start it again whenever it ends, or its odometry or lidar goes silent."""
    try:
        settings = load_settings(BridgeSettings)
        configure_diagnostics("watchdog", settings)
        supervise(command, settings, live_file)
    except (UserError, OSError) as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
