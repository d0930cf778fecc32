"""`shadowhound up`."""

import asyncio
import sys

import click
import structlog

from shadowhound.diagnostics import configure_diagnostics
from shadowhound.errors import UserError
from shadowhound.security.credentials import server_credentials
from shadowhound.settings import load_settings
from shadowhound.termination import termination
from shadowhound_cli.known_settings import refuse_unknown_settings, settings_of
from shadowhound_cli.stack import Stack
from shadowhound_console.settings import ConsoleSettings
from shadowhound_console.sign_in import link_to

log = structlog.get_logger()


@click.command()
@click.option("--scene", help="For the avatar: a built-in name, a scene file or a ROS map's YAML file.")
def command(scene: str | None) -> None:
    """Run all the services on this machine, until Ctrl-C. Prints `ready` once they are."""
    stack = Stack({"scene": scene} if scene else {})
    settings = stack.settings
    names = ["brainstem", settings.body_service, "logger", *(["cortex"] if settings.cortex_addresses else [])]
    if load_settings(ConsoleSettings).web_enabled:
        names.append("console")
    refuse_unknown_settings()
    for name in names:
        load_settings(settings_of(name))
        server_credentials(stack.address(name), settings)
    configure_diagnostics("up", settings)
    with stack:
        asyncio.run(_supervise(stack, names))


async def _supervise(stack: Stack, names: list[str]) -> None:
    terminated = asyncio.create_task(termination().wait())
    for name in names:
        # Otherwise the other stack's answers would pass for ours.
        if await stack.answers(name):
            hint = ": set WEB_PORT to give the console another port" if name == "console" else ""
            raise UserError(f"a service is already running at {stack.address(name)}{hint}")
    stack.start(*names)
    starting = asyncio.create_task(stack.ready())
    await asyncio.wait([terminated, starting], return_when=asyncio.FIRST_COMPLETED)
    if starting.done():
        starting.result()
        click.echo("ready")
        if "console" in names and sys.stdout.isatty():  # the link holds the token, which belongs in no log
            click.echo(f"console: {link_to(stack.address('console'), load_settings(ConsoleSettings))}")
    while not (await asyncio.wait([terminated], timeout=2 * stack.settings.budgets.rpc.reconnect_s))[0]:
        for name in stack.ended():
            log.warning("restarting", name=name, status=stack.processes[name].returncode)
            stack.stop(name)
            stack.start(name)
