"""The watchdog, with a process that stands in for the driver's and a stand-in that publishes for it."""

import contextlib
import os
import subprocess
import sys
from pathlib import Path

import pytest

from shadowhound.simulation.scene import Scene, Wall
from tests.ros.peer import DOMAIN
from tests.ros.stand_ins import Go2Driver
from tests.stacks import is_running
from tests.waiting import until

pytestmark = pytest.mark.ros

HALL = Scene(walls=[Wall(points=[(-3, -3), (3, -3), (3, 3), (-3, 3)], closed=True)])
# Like `ros2 launch`, it has a child; like a hung driver, that child ignores SIGINT.
DRIVER = "sleep 1000 & echo $! >> started; wait"
LIVE = Path("streaming")


@contextlib.contextmanager
def watchdog(script, start_s=600):
    Path("budgets.yaml").write_text(
        f"bridge: {{driver_silent_s: 3, driver_start_s: {start_s}, driver_pause_s: 0.1}}"
    )
    Path("started").touch()
    process = subprocess.Popen(
        [sys.executable, "-m", "shadowhound_bridge.watchdog", "--live-file", LIVE, "--", "sh", "-c", script],
        env=os.environ
        | {"ROBOT_TYPE": "real", "ROS_DOMAIN_ID": str(DOMAIN), "SHADOWHOUND_BUDGETS": "budgets.yaml"},
    )
    try:
        yield
    finally:
        process.terminate()
        assert process.wait() == 0
    assert not is_live()


def is_live():
    return LIVE.exists()


def live_at():
    return LIVE.stat().st_mtime


def started():
    return [int(pid) for pid in Path("started").read_text().split()]


@pytest.mark.parametrize("fault", ["linked", "lidar_works"])
def test_a_driver_that_falls_silent_is_replaced_and_nothing_of_it_is_left(fault):
    with Go2Driver(HALL) as go2, watchdog(DRIVER):
        until(is_live)
        began = live_at()
        until(lambda: live_at() > began + 4)  # longer than the silence that is allowed
        [first] = started()
        setattr(go2, fault, False)
        until(lambda: len(started()) == 2)
        assert not is_running(first)
        assert not is_live()
        setattr(go2, fault, True)
        until(is_live)
    until(lambda: not any(map(is_running, started())))


@pytest.mark.parametrize(("script", "start_s"), [(DRIVER, 0.5), ("echo $$ >> started; exit 1", 600)])
def test_a_driver_that_never_connects_or_that_ends_is_tried_again(script, start_s):
    with watchdog(script, start_s):
        until(lambda: len(started()) >= 3)
        assert not is_live()
