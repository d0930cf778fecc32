"""What the `log` commands share: which log, and which part of it."""

import contextlib
import functools
import re
import time
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from shadowhound.environment import load_client_settings
from shadowhound.errors import UserError
from shadowhound.trajectory import Filter, Log
from shadowhound.trajectory.manifest import log_directories
from shadowhound.trajectory.reader import DOMAINS, OUTCOMES

_UNITS_S = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800}


def _moment(_context: click.Context, _option: click.Parameter, text: str | None) -> int | None:
    """As Unix nanoseconds."""
    if text is None:
        return None
    if ago := re.fullmatch(r"(\d{1,9}(?:\.\d+)?) ?([smhdw])", text.strip()):
        return time.time_ns() - round(float(ago[1]) * _UNITS_S[ago[2]] * 1e9)
    try:
        return round(datetime.fromisoformat(re.sub("[zZ]$", "+00:00", text.strip())).timestamp() * 1e6) * 1000
    except (ValueError, OverflowError):
        raise click.BadParameter(f"{text!r} is not like 2027-01-31, '2027-01-31 18:30' or 2h (ago)") from None


directory_option = click.option(
    "--dir",
    "directory",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="A data directory, or one log such as data/archive/go2. The default is SHADOWHOUND_DATA_DIR.",
)

_FILTERS = {
    "robot": click.option("--robot", metavar="ID", help="Only this robot."),
    "session": click.option(
        "--session", metavar="ID", help="Only this session; the start of its id will do."
    ),
    "mission": click.option("--mission", metavar="ID", help="Only this mission; likewise."),
    "domain": click.option("--domain", type=click.Choice(DOMAINS, case_sensitive=False)),
    "skill": click.option(
        "--skill", metavar="NAME", help="Only where this skill was called, such as nav.goto."
    ),
    "outcome": click.option(
        "--outcome", type=click.Choice(OUTCOMES, case_sensitive=False), help="Of the mission."
    ),
    "since_ns": click.option(
        "--since",
        "since_ns",
        metavar="TIME",
        callback=_moment,
        help="A local date or time, or 30m, 2h, 7d ago.",
    ),
    "until_ns": click.option(
        "--until", "until_ns", metavar="TIME", callback=_moment, help="Up to but not including this time."
    ),
}


def filter_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the filters, and hands them to the command as `wanted`."""

    @functools.wraps(command)
    def filtered(**options: Any) -> None:
        wanted = Filter(**{name: options.pop(name) for name in _FILTERS})
        command(wanted=wanted, **options)

    decorated: Callable[..., None] = filtered
    for option in reversed(_FILTERS.values()):
        decorated = option(decorated)
    return decorated


def root_of(directory: Path | None) -> Path:
    return directory or load_client_settings().data_dir


def directories_of(directory: Path | None) -> list[Path]:
    root = root_of(directory)
    if not (found := log_directories(root)):
        raise UserError(f"there is no log in {root}")
    return found


@contextlib.contextmanager
def reading(directory: Path | None) -> Iterator[Log]:
    """Damage does not stop the command, but it does make it fail at the end."""
    if directory:
        directories_of(directory)  # a wrong folder must not pass for a robot that has done nothing yet
    damage: dict[str, None] = {}
    yield Log(root_of(directory), on_damage=damage.setdefault)
    if damage:
        raise UserError("records were skipped: " + "; ".join(damage))
