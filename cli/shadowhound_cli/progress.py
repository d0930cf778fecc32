"""A progress bar on standard error, if that is a terminal."""

import contextlib
import sys
from collections.abc import Iterator

from shadowhound.trajectory.progress import Progress, unwatched
from shadowhound_cli.output import printable


@contextlib.contextmanager
def progress_bar(label: str, *, shown: bool = True) -> Iterator[Progress]:
    if not (shown and sys.stderr.isatty()):
        yield unwatched
        return
    from rich import console, progress  # only a terminal waits for it to load

    with progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=console.Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(printable(label), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
