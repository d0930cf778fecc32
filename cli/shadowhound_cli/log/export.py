"""`shadowhound log export`."""

import dataclasses
import functools
import itertools
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import click

from shadowhound.errors import UserError, missing_extra
from shadowhound.trajectory import Filter, Log, Logged
from shadowhound.trajectory.export import (
    file_stem,
    navigated,
    whole_file,
    write_jsonl,
    write_sessions,
    write_trajectory,
)
from shadowhound.trajectory.progress import Progress
from shadowhound.trajectory.reader import KINDS
from shadowhound_cli.log.options import directory_option, filter_options, reading
from shadowhound_cli.output import json_option, print_json
from shadowhound_cli.progress import progress_bar

FORMATS = ("jsonl", "json", "parquet", "mcap")


@click.command()
@click.argument("path", required=False)
@click.option("-o", "--output", metavar="PATH", help="The same as PATH.")
@click.option(
    "-f",
    "--format",
    "form",
    type=click.Choice(FORMATS, case_sensitive=False),
    help="The default is PATH's ending, or jsonl.",
)
@directory_option
@filter_options
@click.option("--kind", type=click.Choice(KINDS), help="Only records of this kind.")
@json_option
def command(
    path: str | None,
    output: str | None,
    form: str | None,
    directory: Path | None,
    wanted: Filter,
    kind: str | None,
    as_json: bool,
) -> None:
    """Export the log to PATH: a file, or a folder if it is one or ends in a slash.

    \b
    jsonl    a record a line; in a folder, a file a session
    json     a document for each mission in which the robot navigated; in a folder, a file each
    parquet  a row a record, for DuckDB and pandas
    mcap     poses, scans, images and the story, for Foxglove

    Without PATH, jsonl and json go to standard output.
    """
    if path and output:
        raise UserError("give either PATH or --output")
    name = path or output or "-"
    target = None if name == "-" else Path(name).expanduser()
    ending = target.suffix[1:].lower() if target else ""
    is_folder = bool(target and (target.is_dir() or name.endswith(os.sep) or not (ending or target.exists())))
    if ending not in ("", *FORMATS) and not (form or is_folder):
        raise UserError(f"{name} does not end in a format's name: give --format, one of {', '.join(FORMATS)}")
    form = form or (ending if ending in FORMATS else "jsonl")
    if target is None and form in ("parquet", "mcap"):
        raise UserError(f"{form} needs a file to write, such as log.{form}")
    if kind and form == "json":
        raise UserError("--kind does not apply to json, which holds whole trajectories")
    wanted = dataclasses.replace(wanted, kind=kind)

    with reading(directory) as log:
        if not log.logs:
            raise UserError(f"there is no log in {log.root}")
        if wanted.mission:
            wanted = dataclasses.replace(wanted, mission=log.mission(wanted.mission).id)
        with progress_bar("Exporting", shown=bool(target) or not sys.stdout.isatty()) as progress:
            export = _export_trajectories if form == "json" else functools.partial(_export_records, form)
            written = export(log, wanted, target, is_folder, progress)
        if target and as_json:
            print_json({"files": [str(file) for file in written]})
        elif target:
            click.echo(
                f"Wrote {written[0]}" if len(written) == 1 else f"Wrote {len(written)} files in {target}"
            )


def _export_records(
    form: str, log: Log, wanted: Filter, target: Path | None, is_folder: bool, progress: Progress
) -> list[Path]:
    write, records = _writer(form), log.records(wanted, progress)
    if target is None:
        write(records, sys.stdout.buffer)
        return []
    if is_folder and form == "jsonl":
        return write_sessions(log, records, target)
    path = target / f"log.{form}" if is_folder else target
    with whole_file(path) as stream:
        write(records, stream)
    return [path]


def _export_trajectories(
    log: Log, wanted: Filter, target: Path | None, is_folder: bool, progress: Progress
) -> list[Path]:
    if target and not is_folder:
        found = list(itertools.islice((m for m in log.missions(wanted) if navigated(log, m)), 2))
        if len(found) != 1:
            why = "several match: choose one with --mission, or give a folder" if found else "none matches"
            raise UserError(f"{target} can hold one trajectory, and {why}")
    written = []
    at_most = log.mission_count()
    for done, mission in enumerate(log.missions(wanted)):
        progress(done, at_most)
        if not navigated(log, mission):
            continue
        if target is None:
            write_trajectory(log, mission, sys.stdout.buffer)
            continue
        written.append(target / f"trajectory_{file_stem(mission)}.json" if is_folder else target)
        with whole_file(written[-1]) as stream:
            write_trajectory(log, mission, stream)
    return written


def _writer(form: str) -> Callable[[Iterable[Logged], BinaryIO], None]:
    try:
        if form == "parquet":
            from shadowhound.trajectory.parquet import write_parquet

            return write_parquet
        if form == "mcap":
            from shadowhound.trajectory.foxglove import write_mcap

            return write_mcap
    except ModuleNotFoundError:
        raise missing_extra(f"exporting {form}", "export") from None
    return write_jsonl
