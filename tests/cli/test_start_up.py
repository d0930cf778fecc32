"""Imports are nearly all of a command's time, and for a stop that time is distance walked."""

import subprocess
import sys

import pytest

from shadowhound_cli.stack import free_address

SLOW = {"cryptography", "lark", "numba", "numpy", "pydantic", "rich", "structlog", "tenacity"}


def loaded_by(command):
    python = [sys.executable, "-X", "importtime", "-m", "shadowhound_cli"]
    finished = subprocess.run([*python, *command.split()], capture_output=True, text=True, check=False)
    return {line.rpartition("|")[2].strip() for line in finished.stderr.splitlines()}


def test_help_loads_only_click():
    loaded = loaded_by("--help")
    assert "click" in loaded
    assert not loaded & {*SLOW, "asyncio", "grpc", "yaml"}


@pytest.mark.parametrize("command", ["stop", "status", "plan sit", "skill body.sit", "memory list"])
def test_a_client_loads_little_but_grpc(command, monkeypatch):
    monkeypatch.setenv("SHADOWHOUND_BRAINSTEM_ADDRESS", free_address())
    monkeypatch.setenv("SHADOWHOUND_CORTEX_ADDRESSES", free_address())
    loaded = loaded_by(command)
    assert "grpc" in loaded
    assert not loaded & SLOW
