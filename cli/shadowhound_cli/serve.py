"""`shadowhound serve`."""

import asyncio
import importlib
import os
import signal
import threading

import click

from shadowhound.lean_imports import import_without
from shadowhound.security.credentials import server_credentials
from shadowhound.settings import load_settings
from shadowhound_cli.known_settings import SERVICES, refuse_unknown_settings, settings_of
from shadowhound_cli.lazy import quick_imports


@click.command()
@click.argument("name", type=click.Choice(SERVICES))
@click.option("--listen", metavar="HOST:PORT", help="Where to listen, in place of the service's address.")
@click.option("--supervised", is_flag=True, hidden=True)
def command(name: str, listen: str | None, supervised: bool) -> None:
    """Run one service until SIGTERM or Ctrl-C."""
    with quick_imports():
        import_without("structlog", "rich")  # 4 MB in each service, for tracebacks that none of them draws
        from shadowhound.diagnostics import configure_diagnostics

        settings = load_settings(settings_of(name), listen=listen)
    if settings.listen:
        server_credentials(settings.listen, settings)
    if supervised:
        threading.Thread(target=_end_with_supervisor, daemon=True).start()
    else:
        refuse_unknown_settings()
    configure_diagnostics(name, settings)
    with quick_imports():
        service = importlib.import_module(f"shadowhound_{name}.service")
    asyncio.run(service.serve(settings))


def _end_with_supervisor() -> None:
    """The supervisor holds our standard input open, so even its SIGKILL leaves no orphan."""
    os.read(0, 1)
    os.kill(os.getpid(), signal.SIGTERM)
