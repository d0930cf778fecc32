"""`shadowhound log`."""

import click

from shadowhound_cli.lazy import LazyGroup

COMMANDS = {
    "list": ("log.listing:command", "List missions, newest first."),
    "show": ("log.show:command", "Tell a mission's story and draw it."),
    "stats": ("log.stats:command", "Success, duration, fallbacks and skill availability over time."),
    "rate": ("log.rating:command", "Say how well a mission went, for the night to learn from."),
    "export": ("log.export:command", "Write JSON Lines, JSON trajectories, Parquet or MCAP."),
    "verify": ("log.checking:verify", "Check every checksum, changing nothing."),
    "recover": ("log.checking:recover", "Mend damage, and say what was lost."),
}


@click.group(cls=LazyGroup, table=COMMANDS)
def command() -> None:
    """Read, check and export the trajectory log. Only `rate` needs a running service."""
