"""`shadowhound sync`."""

import dataclasses
import sys
from typing import Any

import click

from shadowhound.errors import UserError
from shadowhound.rpc.address import split_address
from shadowhound.settings import Settings, load_settings
from shadowhound.trajectory.entries import counted
from shadowhound.trajectory.sync import Synced, sync
from shadowhound_cli.output import json_option, print_json, printable
from shadowhound_cli.progress import progress_bar


@click.command()
@click.argument("loggers", metavar="[HOST:PORT]...", nargs=-1)
@json_option
def command(loggers: tuple[str, ...], as_json: bool) -> None:
    """Copy what is new in robots' logs into archive/<robot>/ in the data directory.

    The default is SHADOWHOUND_SYNC_FROM, or else SHADOWHOUND_LOGGER_ADDRESS. A robot that cannot be
    synced makes the command fail, after the others are done.
    """
    for address in loggers:
        try:
            split_address(address)
        except ValueError as error:
            raise UserError(f"{address!r}: {error}") from None
    settings = load_settings(Settings)
    reports: list[dict[str, Any]] = []
    for address in loggers or settings.sync_from or (settings.logger_address,):
        try:
            with progress_bar(address) as progress:
                synced = sync(address, settings, progress)
        except (UserError, OSError) as error:  # one robot's trouble must not cost the others their sync
            reports.append({"address": address, "error": str(error)})
            click.echo(f"error: {error}", err=True)
            continue
        reports.append({"address": address, **dataclasses.asdict(synced)})
        if not as_json:
            click.echo(_describe(synced))
    success = not any("error" in report for report in reports)
    if as_json:
        print_json({"success": success, "robots": reports})
    sys.exit(0 if success else 1)


def _describe(synced: Synced) -> str:
    parts = [f"{synced.robot}: {counted(synced.records)} copied, {synced.received_bytes / 1e6:.1f} MB"]
    if synced.missing:
        parts.append(f"gaps stand in for {counted(synced.missing)}")
    if synced.freed_bytes:
        parts.append(f"the robot freed {synced.freed_bytes / 1e6:.1f} MB")
    return "\n  in the archive, ".join(["; ".join(parts), *map(printable, synced.recovered)])
