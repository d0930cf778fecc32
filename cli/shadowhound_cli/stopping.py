"""`shadowhound stop`, `estop` and `release`."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace

import click

from shadowhound.budgets import load_budgets
from shadowhound.client import Client
from shadowhound.environment import load_client_settings
from shadowhound.errors import UserError
from shadowhound.plans import Step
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


def means_stop(order: str | Sequence[Step]) -> bool:
    if not isinstance(order, str):
        return list(order) == [Step("nav.stop")]
    from shadowhound.grammar.interjections import is_stop

    return is_stop(order)


def client_for_a_stop() -> Client:
    """A mistake in the user's budgets must not keep a stop from being sent."""
    try:
        settings = load_client_settings()
        try:
            load_budgets(settings.budgets_file)
        except UserError:
            settings = replace(settings, budgets_file=None)
        return Client(settings=settings)
    except UserError as error:  # a bad address or certificate
        raise UserError(f"NOT STOPPED: {error}") from None


async def _stop(how: Callable[[Client], Awaitable[StopReply]]) -> None:
    async with client_for_a_stop() as client:
        click.echo(await stop_robot(how(client)))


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
