"""Real service processes for tests."""

import os
import subprocess
import sys
from pathlib import Path

from shadowhound_cli.stack import Stack

# A busy machine must not fail a test, so the watchdogs are given far longer than on a robot.
PATIENT = {
    "control": {
        "rate_hz": 50,
        "heartbeat_timeout_s": 3,
        "odometry_timeout_s": 3,
        "scan_timeout_s": 3,
        "senses_grace_s": 10,
        "not_moving_timeout_s": 10,
        "stop_ack_timeout_s": 3,
    },
    "body": {"command_expiry_s": 2, "silence_timeout_s": 3},
    "rpc": {"call_timeout_s": 60},
}


def patient_stack(folder, budgets=None, **overrides):
    sections = {
        name: PATIENT.get(name, {}) | (budgets or {}).get(name, {}) for name in PATIENT | (budgets or {})
    }
    (folder / "budgets.yaml").write_text(repr(sections))
    return Stack.private(folder, **{"budgets_file": folder / "budgets.yaml", "scene": "empty"} | overrides)


def shadowhound(*arguments, stack=None, **options):
    """Start the command, as a user would."""
    return subprocess.Popen(
        [sys.executable, "-m", "shadowhound_cli", *map(str, arguments)],
        **{"env": stack.environment if stack else os.environ, "stdin": subprocess.PIPE} | options,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(*arguments, typed="", **options):
    process = shadowhound(*arguments, **options)
    printed, errors = process.communicate(typed)
    return subprocess.CompletedProcess(arguments, process.returncode, printed, errors)


def children_of(pid):
    tasks = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for task in tasks for child in task.read_text().split()]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False
