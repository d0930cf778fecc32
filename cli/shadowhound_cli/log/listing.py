"""`shadowhound log list`."""

import itertools
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import click

from shadowhound.trajectory import Filter, Mission
from shadowhound.trajectory.entries import counted
from shadowhound.trajectory.plain import plain_mission, to_json
from shadowhound_cli.log.options import directory_option, filter_options, reading
from shadowhound_cli.log.wording import OUTCOME_STYLES, mention_gaps, started
from shadowhound_cli.output import json_option, printable, styled

DEFAULT_LIMIT = 20


@click.command()
@directory_option
@filter_options
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(0),
    help=f"0 for all. The default is {DEFAULT_LIMIT}; with --json, all.",
)
@json_option
def command(directory: Path | None, wanted: Filter, limit: int | None, as_json: bool) -> None:
    """List missions, newest first."""
    with reading(directory) as log:
        missions = log.missions(wanted)
        limit = (0 if as_json else DEFAULT_LIMIT) if limit is None else limit
        shown = itertools.islice(missions, min(limit, sys.maxsize) or None)
        if as_json:
            _print_json_array(map(plain_mission, shown))
            return
        count = 0
        width = max([len("robot"), *(len(robot) for robot, _ in log.sessions())])
        heading = f"{'mission':14}{'started':18}{'robot':{width + 8}}{'outcome':10}{'time':>8}  order"
        for count, mission in enumerate(shown, 1):
            if count == 1:
                click.echo(styled(heading, "bold"))
            click.echo(_row(mission, width))
        if not count:
            click.echo(f"No missions in {log.root} {'match' if wanted != Filter() else 'yet'}.")
        elif next(missions, None):
            click.echo(styled("There are older ones: --limit 0 lists all.", "dim"))
        mention_gaps(log)


def _row(mission: Mission, robot_width: int) -> str:
    duration = "" if mission.result is None else f"{mission.result.duration_seconds:.1f} s"
    robot = f"{mission.robot} ({mission.domain})"
    return (
        printable(f"{mission.id:12}  {started(mission):%Y-%m-%d %H:%M}  {robot:{robot_width + 7}} ")
        + styled(f"{mission.outcome:10}", OUTCOME_STYLES[mission.outcome])
        + f"{duration:>8}  {printable(mission.text[:200])}"
        + (styled(f"  ({counted(mission.missing)} missing)", "red") if mission.missing else "")
    )


def _print_json_array(values: Iterable[Any]) -> None:
    stream = sys.stdout.buffer
    stream.write(b"[")
    for number, value in enumerate(values):
        stream.write(b"," * bool(number) + to_json(value))
    stream.write(b"]\n")
