"""Waiting for a condition. Only the test's own timeout ends a wait, so a slow machine fails nothing."""

import asyncio
import inspect
import time

POLL_S = 0.02


def until(condition):
    """The first true value that `condition` returns."""
    while not (value := condition()):
        time.sleep(POLL_S)
    return value


async def eventually(condition):
    """The first true value that `condition` returns, which may be a coroutine function."""
    while True:
        value = condition()
        if value := await value if inspect.isawaitable(value) else value:
            return value
        await asyncio.sleep(POLL_S)


async def status_when(client, condition):
    """The first status of the brainstem that meets the condition."""
    while not condition(status := await client.status()):
        await asyncio.sleep(POLL_S)
    return status
