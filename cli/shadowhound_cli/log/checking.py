"""`shadowhound log verify` and `recover`."""

import os
import sys
from collections.abc import Callable
from pathlib import Path

import click
import msgspec

from shadowhound.trajectory import recovery
from shadowhound.trajectory.entries import counted
from shadowhound.trajectory.files import DISK, lock
from shadowhound.trajectory.findings import Finding
from shadowhound.trajectory.progress import Progress
from shadowhound.trajectory.segments import list_segments
from shadowhound_cli.log.options import directories_of, directory_option
from shadowhound_cli.output import json_option, print_json, printable
from shadowhound_cli.progress import progress_bar


@click.command()
@directory_option
@json_option
def verify(directory: Path | None, as_json: bool) -> None:
    """Check every checksum, changing nothing. Fails if there is damage. It is safe beside the logger."""
    if _check(directory, "Verifying", recovery.verify, as_json):
        sys.exit("error: the log is damaged: stop the logger and run `shadowhound log recover`")


@click.command()
@directory_option
@json_option
def recover(directory: Path | None, as_json: bool) -> None:
    """Mend damage, keeping the originals, and say what was lost. The logger must be stopped."""
    _check(directory, "Recovering", _recover, as_json)


def _recover(directory: Path, progress: Progress) -> list[Finding]:
    held = lock(directory)
    try:
        return recovery.recover(directory, DISK, thorough=True, progress=progress)[1]
    finally:
        os.close(held)


def _check(
    root: Path | None, label: str, check: Callable[[Path, Progress], list[Finding]], as_json: bool
) -> bool:
    """Returns whether anything was found."""
    reports = []
    for directory in directories_of(root):
        with progress_bar(f"{label} {directory.name}") as progress:
            findings = check(directory, progress)
        summaries = [segment.summary for segment in list_segments(directory)]
        records = sum(summary.records for summary in summaries)
        missing = sum(span.missing for summary in summaries for span in summary.sessions)
        reports.append(
            {
                "directory": str(directory),
                "segments": len(summaries),
                "records": records,
                "missing_records": missing,
                "lost_records": sum(finding.lost_count for finding in findings),
                "findings": msgspec.to_builtins(findings),
            }
        )
        if not as_json:
            gaps = f", with gaps for {missing:,} more" if missing else ""
            verdict = "" if findings else ": sound"
            click.echo(f"{directory}: {counted(records)}{gaps}{verdict}")
            for finding in findings:
                click.echo(f"  {printable(str(finding))}")
    found = any(report["findings"] for report in reports)
    if as_json:
        print_json({"sound": not found, "logs": reports})
    return found
