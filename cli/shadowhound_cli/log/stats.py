"""`shadowhound log stats`."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import click
from rich.table import Column, Table

from shadowhound.trajectory import Filter, Mission
from shadowhound.trajectory.plain import to_json
from shadowhound.trajectory.progress import Progress
from shadowhound.trajectory.stats import PERIODS, Tally, tally
from shadowhound_cli.log.options import directory_option, filter_options, reading
from shadowhound_cli.log.wording import mention_gaps
from shadowhound_cli.output import json_option, printable
from shadowhound_cli.progress import progress_bar
from shadowhound_cli.rich_console import console

COLUMNS = {
    "missions": ("missions", "{}"),
    "success": ("success_rate", "{:.0%}"),
    "mean time": ("mean_duration_seconds", "{:.1f} s"),
    "walked": ("distance_m", "{:.1f} m"),
    "fallback": ("fallback_rate", "{:.0%}"),
    "skills available": ("skill_availability", "{:.0%}"),
}


@click.command()
@directory_option
@filter_options
@click.option("--by", "period", type=click.Choice(list(PERIODS)), default="day", show_default=True)
@json_option
def command(directory: Path | None, wanted: Filter, period: str, as_json: bool) -> None:
    """Success, duration, fallback rate and skill availability over time."""
    with reading(directory) as log:
        with progress_bar("Counting") as progress:
            periods, total = tally(
                _with_progress(log.missions(wanted), log.mission_count(), progress), period
            )
        if as_json:
            rows = [{"period": name, **counts.figures()} for name, counts in periods.items()]
            click.echo(to_json({"periods": rows, "total": total.figures(), "missing_records": log.missing()}))
            return
        console.print(_table(period, periods, total))
        for skill, count in total.unavailable.most_common():
            console.print(printable(f"{skill} was unavailable in {count} of {total.calls[skill]} calls"))
        mention_gaps(log)


def _with_progress(missions: Iterable[Mission], at_most: int, progress: Progress) -> Iterator[Mission]:
    for done, mission in enumerate(missions):
        progress(done, at_most)
        yield mission


def _table(period: str, periods: dict[str, Tally], total: Tally) -> Table:
    table = Table(
        period, *(Column(heading, justify="right") for heading in COLUMNS), box=None, pad_edge=False
    )
    for name, counts in [*periods.items(), ("all", total)]:
        figures = counts.figures()
        cells = (_shown(figures[figure], form) for figure, form in COLUMNS.values())
        table.add_row(name, *cells, style="bold" if counts is total else None)
    return table


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)
