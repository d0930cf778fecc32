"""`shadowhound serve nightly`: a night at a set time, and visits in between to robots that were away."""

import asyncio
import contextlib
import sys
from datetime import datetime, time, timedelta

import structlog

from shadowhound.termination import termination
from shadowhound_nightly.night import Night
from shadowhound_nightly.settings import MOST_ATTEMPTS, NightlySettings, check_installed

log = structlog.get_logger()


def next_time(at: time, now: datetime) -> datetime:
    today = datetime.combine(now.date(), at)
    return today if today > now else today + timedelta(days=1)


async def serve(settings: NightlySettings) -> None:
    check_installed()
    terminated = asyncio.create_task(termination().wait())
    chores = [asyncio.create_task(chore(settings)) for chore in (_keep_visiting, _keep_nights)]
    ended, running = await asyncio.wait([terminated, *chores], return_when=asyncio.FIRST_COMPLETED)
    for task in running:
        task.cancel()
    await asyncio.wait(running)
    for task in ended:
        task.result()


async def _keep_visiting(settings: NightlySettings) -> None:
    from shadowhound_nightly import dock  # it needs the extra

    told: dict[tuple[str, str], str] = {}  # by errand and address, so that only changes are logged
    while True:
        for errand in (dock.fetch_logs, dock.deliver_bundles, dock.deliver_reports):
            visits = await asyncio.to_thread(errand, settings)
            for address, line in (visits.done | visits.missed).items():
                if told.get((errand.__name__, address)) != line:
                    told[errand.__name__, address] = line
                    log.info(line)
        await asyncio.sleep(settings.budgets.nightly.dock_check_s)


async def _keep_nights(settings: NightlySettings) -> None:
    budgets, at = settings.budgets.nightly, settings.nightly_at
    # Even where a timer starts the nights, since it does not start one again after a power cut.
    if Night.under_way(settings.data_dir, budgets.resume_within_s):
        await _see_through(settings)
    if at is None:
        await asyncio.Future()  # for ever, since a chore's end is the service's
        return
    while True:
        due = next_time(at, datetime.now())
        log.info("the next night is due", at=due.isoformat(" ", "minutes"))
        while (left := (due - datetime.now()).total_seconds()) > 0:  # the clock may be set meanwhile
            await asyncio.sleep(min(left, budgets.dock_check_s))
        await _see_through(settings)


async def _see_through(settings: NightlySettings) -> None:
    """Run the night again for as long as it is left unfinished. deploy/systemd/ does the same."""
    for _ in range(MOST_ATTEMPTS + 1):
        await _run_night()
        if not Night.under_way(settings.data_dir, settings.budgets.nightly.resume_within_s):
            return


async def _run_night() -> None:
    """In a process of its own, which gives back the memory that training took."""
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", "shadowhound_cli", "nightly")
    try:
        log.info("the night ended", status=await process.wait())
    finally:
        with contextlib.suppress(ProcessLookupError):
            process.terminate()  # it resumes at the next start
        await process.wait()
