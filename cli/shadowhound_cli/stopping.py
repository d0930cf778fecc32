"""`shadowhound stop`, `estop` and `release`."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace

import click

from shadowhound.budgets import load_budgets
from shadowhound.client import Client
from shadowhound.environment import ClientSettings, load_client_settings
from shadowhound.errors import UserError
from shadowhound.v1.brainstem_pb2 import StopReply


async def stop_robot(request: Awaitable[StopReply]) -> str:
    """The brainstem's word that the robot has stopped. Anything less is an error."""
    try:
        reply = await request
    except UserError as error:
        raise UserError(f"NOT STOPPED: {error}") from None
    if not reply.stopped:
        raise UserError(reply.message)
    return reply.message


def _settings() -> ClientSettings:
    """A mistake in the user's budgets must not keep a stop from being sent."""
    settings = load_client_settings()
    try:
        load_budgets(settings.budgets_file)
    except UserError:
        return replace(settings, budgets_file=None)
    return settings


async def _stop(how: Callable[[Client], Awaitable[StopReply]]) -> None:
    async def request() -> StopReply:
        async with Client(settings=_settings()) as client:  # which a bad address or certificate may refuse
            return await how(client)

    click.echo(await stop_robot(request()))


@click.command()
def stop() -> None:
    """Cancel the mission and stop the robot."""
    asyncio.run(_stop(Client.stop))


@click.command()
def estop() -> None:
    """Stop, and refuse all motion until `release`, even after a restart."""
    asyncio.run(_stop(Client.emergency_stop))


@click.command()
def release() -> None:
    """Release the emergency stop. Nothing resumes."""

    async def run() -> None:
        async with Client() as client:
            await client.release()

    asyncio.run(run())
    click.echo("Released.")
