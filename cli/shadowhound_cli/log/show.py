"""`shadowhound log show`."""

from pathlib import Path

import click
from rich.table import Column, Table
from rich.text import Text

from shadowhound.environment import load_client_settings
from shadowhound.trajectory import Log, Mission
from shadowhound.trajectory.export import file_stem
from shadowhound.trajectory.plain import plain_mission, plain_record, to_json
from shadowhound.trajectory.story import describe_rating, story
from shadowhound_cli.log.options import directory_option, reading
from shadowhound_cli.log.wording import OUTCOME_STYLES, started
from shadowhound_cli.output import json_option, printable, styled
from shadowhound_cli.rich_console import console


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
def command(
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

            picture = plot or load_client_settings().data_dir / "pictures" / f"{file_stem(mission)}.png"
            draw_mission(log, mission, picture)
        if as_json:
            _print_json(log, mission, picture)
        elif picture:
            click.echo(f"\nPicture: {picture}")


def _print_json(log: Log, mission: Mission, picture: Path | None) -> None:
    records = (logged for logged in log.mission_records(mission) if not logged.record.HasField("navigation"))
    rating = log.rating(mission)
    more = {
        "events": [plain_record(logged) for logged in records],
        "rating": rating and plain_record(rating),
        "picture": picture and str(picture),
    }
    click.echo(to_json(plain_mission(mission) | more))


def _print_story(log: Log, mission: Mission) -> None:
    when = f"{started(mission):%Y-%m-%d %H:%M:%S}"
    about = f" on {mission.robot} ({mission.domain}), {when}, session {mission.session}"
    click.echo(f"{styled(printable(f'Mission {mission.id}'), 'bold')}{printable(about)}\n")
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
    if rating := log.rating(mission):
        table.add_row("later", Text("rating", "bold"), Text(printable(describe_rating(rating.record))))
    console.print(table)
