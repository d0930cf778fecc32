"""`shadowhound log list`, `show` and `stats`."""

import itertools
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import click
from rich.table import Column, Table
from rich.text import Text

from shadowhound.settings import Settings, load_settings
from shadowhound.trajectory import Filter, Log, Mission
from shadowhound.trajectory.entries import counted
from shadowhound.trajectory.export import file_stem
from shadowhound.trajectory.plain import plain_mission, plain_record, to_json, wall_time
from shadowhound.trajectory.stats import PERIODS, tally
from shadowhound.trajectory.story import story
from shadowhound_cli.log_options import directory_option, filter_options, progress_bar, reading
from shadowhound_cli.output import json_option, printable
from shadowhound_cli.rich_console import console

DEFAULT_LIMIT = 20
OUTCOME_STYLES = {"succeeded": "green", "failed": "red", "unfinished": "yellow"}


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
def list_missions(directory: Path | None, wanted: Filter, limit: int | None, as_json: bool) -> None:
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
                console.print(heading, style="bold", soft_wrap=True)
            console.print(_row(mission, width), soft_wrap=True)
        if not count:
            console.print(
                f"No missions in {log.root}" + (" match." if wanted != Filter() else " yet."), soft_wrap=True
            )
        elif next(missions, None):
            console.print("There are older ones: --limit 0 lists all.", style="dim")
        _mention_gaps(log)


def _row(mission: Mission, robot_width: int) -> Text:
    started = f"{wall_time(mission.started_ns).astimezone():%Y-%m-%d %H:%M}"
    duration = "" if mission.result is None else f"{mission.result.duration_seconds:.1f} s"
    robot = f"{mission.robot} ({mission.domain})"
    return Text.assemble(
        printable(f"{mission.id:12}  {started}  {robot:{robot_width + 7}} "),
        (f"{mission.outcome:10}", OUTCOME_STYLES[mission.outcome]),
        f"{duration:>8}  {printable(mission.text[:200])}",
        (f"  ({counted(mission.missing)} missing)" if mission.missing else "", "red"),
    )


@click.command()
@click.argument("mission_id", metavar="[MISSION]", required=False)
@directory_option
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The PNG to write; by default under pictures/ in the data directory.",
)
@click.option("--no-plot", is_flag=True, help="Draw nothing. So does --json, without --plot.")
@json_option
def show(
    mission_id: str | None, directory: Path | None, plot: Path | None, no_plot: bool, as_json: bool
) -> None:
    """Tell a mission's story and draw it. MISSION is its id or the start of it; the default is the latest."""
    with reading(directory) as log:
        mission = log.mission(mission_id)
        if not as_json:
            _print_story(log, mission)
        picture = None
        if not no_plot and (plot or not as_json):
            from shadowhound.trajectory.picture import draw_mission  # matplotlib takes a while to load

            picture = plot or load_settings(Settings).data_dir / "pictures" / f"{file_stem(mission)}.png"
            draw_mission(log, mission, picture)
        if as_json:
            records = (x for x in log.mission_records(mission) if not x.record.HasField("navigation"))
            events = [plain_record(logged) for logged in records]
            click.echo(
                to_json({**plain_mission(mission), "events": events, "picture": picture and str(picture)})
            )
        elif picture:
            console.print(f"\nPicture: {picture}", soft_wrap=True)


def _print_story(log: Log, mission: Mission) -> None:
    started = f"{wall_time(mission.started_ns).astimezone():%Y-%m-%d %H:%M:%S}"
    about = f" on {mission.robot} ({mission.domain}), {started}, session {mission.session}"
    console.print(
        Text.assemble((printable(f"Mission {mission.id}"), "bold"), printable(about), "\n"), soft_wrap=True
    )
    table = Table.grid(
        Column(justify="right", style="dim", no_wrap=True),
        Column(no_wrap=True, max_width=20),
        Column(overflow="fold"),
        padding=(0, 2),
    )
    for wall_ns, line in story(log.mission_records(mission)):
        style = "bold red" if line.trouble else f"bold {OUTCOME_STYLES.get(line.topic, '')}"
        when = f"{(wall_ns - mission.started_ns) / 1e9:.1f} s"
        table.add_row(when, Text(printable(line.topic), style), Text(printable(line.text)))
    if mission.result is None:
        table.add_row(
            "", Text("unfinished", "bold yellow"), "it is still running, or the brainstem stopped first"
        )
    console.print(table)


@click.command()
@directory_option
@filter_options
@click.option("--by", "period", type=click.Choice(list(PERIODS)), default="day", show_default=True)
@json_option
def stats(directory: Path | None, wanted: Filter, period: str, as_json: bool) -> None:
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
        headings = ("missions", "success", "mean time", "walked", "fallback", "skills available")
        table = Table(
            period, *(Column(heading, justify="right") for heading in headings), box=None, pad_edge=False
        )
        for name, counts in [*periods.items(), ("all", total)]:
            figures = counts.figures()
            table.add_row(
                name,
                str(figures["missions"]),
                _shown(figures["success_rate"], "{:.0%}"),
                _shown(figures["mean_duration_seconds"], "{:.1f} s"),
                _shown(figures["distance_m"], "{:.1f} m"),
                _shown(figures["fallback_rate"], "{:.0%}"),
                _shown(figures["skill_availability"], "{:.0%}"),
                style="bold" if counts is total else None,
            )
        console.print(table)
        for skill, count in total.unavailable.most_common():
            console.print(printable(f"{skill} was unavailable in {count} of {total.calls[skill]} calls"))
        _mention_gaps(log)


def _with_progress(
    missions: Iterable[Mission], at_most: int, progress: Callable[[int, int], None]
) -> Iterator[Mission]:
    for done, mission in enumerate(missions):
        progress(done, at_most)
        yield mission


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else form.format(value)


def _mention_gaps(log: Log) -> None:
    if missing := log.missing():
        console.print(
            f"Gaps stand in for {counted(missing)}: `log export --kind gap` says why.", style="yellow"
        )


def _print_json_array(values: Iterable[Any]) -> None:
    stream = sys.stdout.buffer
    stream.write(b"[")
    for number, value in enumerate(values):
        stream.write(b"," * bool(number) + to_json(value))
    stream.write(b"]\n")
