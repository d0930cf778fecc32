"""Ending in good order when the user or a supervisor asks."""

import asyncio
import signal


def termination() -> asyncio.Event:
    """An event that SIGTERM, SIGINT or SIGHUP sets, in place of ending the process."""
    requested = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, requested.set)
    return requested
