"""What `log list`, `show` and `stats` say alike."""

from datetime import datetime

import click

from shadowhound.trajectory import Log, Mission
from shadowhound.trajectory.entries import counted
from shadowhound.trajectory.plain import wall_time
from shadowhound_cli.output import styled

OUTCOME_STYLES = {"succeeded": "green", "failed": "red", "unfinished": "yellow"}


def started(mission: Mission) -> datetime:
    """In local time."""
    return wall_time(mission.started_ns).astimezone()


def mention_gaps(log: Log) -> None:
    if missing := log.missing():
        advice = f"Gaps stand in for {counted(missing)}: `log export --kind gap` says why."
        click.echo(styled(advice, "yellow"))
