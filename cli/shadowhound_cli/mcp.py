"""`shadowhound mcp`."""

import os

import anyio
import click

from shadowhound.client import Client
from shadowhound.termination import termination
from shadowhound_console.mcp_server import Tools, serve_stdio


@click.command()
def command() -> None:
    """Offer the skills, status and camera to an MCP agent, over standard input and output."""
    anyio.run(_serve)


async def _serve() -> None:
    terminated = termination()
    async with Client() as client, anyio.create_task_group() as group:
        tools = Tools(client)

        async def end_on_signal() -> None:
            await terminated.wait()
            await tools.close()
            os._exit(0)  # the SDK's thread reads standard input, and cannot be interrupted

        group.start_soon(end_on_signal)
        await serve_stdio(tools)
        group.cancel_scope.cancel()
