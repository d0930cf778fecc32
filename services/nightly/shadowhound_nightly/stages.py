"""Running a night: each stage in turn, skipping whatever an interrupted run had finished."""

import contextlib
import shutil
import stat
from collections.abc import Callable, Iterator

import structlog
from filelock import FileLock, Timeout

from shadowhound.durable import write_durably
from shadowhound.errors import UserError
from shadowhound.trajectory.entries import is_name
from shadowhound_nightly import dock
from shadowhound_nightly.curation.curate import curate
from shadowhound_nightly.learning import Learning
from shadowhound_nightly.night import Night, Work
from shadowhound_nightly.report import render
from shadowhound_nightly.results import KINDS, Attempts, Curated, Failed, Outcome, Visits
from shadowhound_nightly.robots import Robot
from shadowhound_nightly.settings import MOST_ATTEMPTS, STAGES, NightlySettings
from shadowhound_nightly.signing import sign
from shadowhound_nightly.stored import Stored

Say = Callable[[str, str], None]  # a stage, and a line about it

log = structlog.get_logger()


def run(settings: NightlySettings, say: Say, only: str | None = None) -> Night:
    """The night that is under way, or else a new one: all that is left of it, or `only` one stage."""
    with _alone(settings):
        night = Night.under_way(settings.data_dir, settings.budgets.nightly.resume_within_s)
        for needed in STAGES[1 : STAGES.index(only)] if only else ():
            if not (night and night.has(needed)):
                raise UserError(f"{only} comes after {needed}: run `shadowhound nightly {needed}` first")
        if night:
            say("night", f"resuming {night.id}")
        else:
            night = Night.begin(settings.data_dir)
            say("night", night.id)
        if not only:
            night.write("attempts", Attempts(count=_attempts(night) + 1))
        for stage in [only] if only else STAGES:
            # A second sync is harmless, and may find a robot that was away.
            if stage == "sync" or not night.has(stage):
                night.write(stage, _stage(stage, night, settings, say))
        if night.has("deploy"):
            _finish(night, settings)
        return night


def _attempts(night: Night) -> int:
    return (night.read("attempts", Attempts) or Attempts()).count


@contextlib.contextmanager
def _alone(settings: NightlySettings) -> Iterator[None]:
    folder = settings.data_dir / "nightly"
    folder.mkdir(parents=True, exist_ok=True)
    if (mode := folder.stat().st_mode) & stat.S_IRWXO:  # reports and LoRAs tell of the inside of a home
        folder.chmod(mode & ~stat.S_IRWXO)
    try:
        with FileLock(folder / "night.lock", timeout=0):
            yield
    except Timeout:
        raise UserError(f"another night is running in {settings.data_dir}") from None


def _stage(stage: str, night: Night, settings: NightlySettings, say: Say) -> Stored:
    if stage in ("sync", "deploy"):
        visits = dock.fetch_logs(settings) if stage == "sync" else dock.deliver_bundles(settings)
        for line in (*visits.done.values(), *visits.missed.values()):
            say(stage, line)
        return visits
    archives = sorted(path.name for path in (settings.data_dir / "archive").glob("*/") if is_name(path.name))
    for work in map(night.work, archives) if stage == "curate" else night.works():
        if work.has("failed") or work.has(stage):
            continue
        try:
            if _attempts(night) > MOST_ATTEMPTS:
                raise UserError(
                    f"the night was interrupted {MOST_ATTEMPTS} times, perhaps for want of memory"
                )
            for line in _work(stage, work, settings):
                say(stage, f"{work.robot}: {line}")
        except Exception as error:  # whatever it is, this robot stays as it was, and the others go on
            expected = isinstance(error, UserError | OSError)
            if not expected:
                log.exception("a stage crashed", stage=stage, robot=work.robot)
            work.write("failed", failed := Failed(stage=stage, why=str(error) if expected else repr(error)))
            say(stage, f"{work.robot}: failed: {failed.why}")
    return Stored()


def _work(stage: str, work: Work, settings: NightlySettings) -> Iterator[str]:
    """One robot's part of a stage. Yields lines for the operator as it goes."""
    if stage == "curate":
        work.write(stage, curated := curate(Robot(settings.data_dir, work.robot), settings))
        yield curated.too_little or _counts(curated)
        yield from curated.warnings
    elif work.need("curate", Curated).too_little:
        return
    elif stage == "train":
        for kind in (kind for kind in KINDS if not work.trained(kind)):
            yield f"{kind}..."  # it may take hours
            work.write(f"train-{kind}", trained := Learning(work, settings).train(kind))
            yield f"no {kind} adapter: {trained.skipped}" if trained.skipped else trained.learned[0]
    elif stage == "gate":
        work.write(stage, report := Learning(work, settings).gate())
        yield from (f"{verdict.kind}: {verdict.why}" for verdict in report.verdicts)
    else:
        work.write(stage, signed := sign(work, settings))
        yield f"version {signed.version}" if signed.version else "nothing passed the gate"


def _counts(curated: Curated) -> str:
    training, held_out = curated.training, curated.held_out
    return (
        f"{len(curated.new)} new missions. "
        f"Orders: {len(training.pairs)} to train on, {len(held_out.pairs)} held out. "
        f"Scenes: {len(training.cases)} to train on, {len(held_out.cases)} held out."
    )


def _finish(night: Night, settings: NightlySettings) -> None:
    visits = [found for stage in ("sync", "deploy") if (found := night.read(stage, Visits))]
    missed = {address: why for visit in visits for address, why in visit.missed.items()}
    refused = sorted({address for visit in visits for address in visit.refused})
    robots = {work.robot: work.outcome() for work in night.works()}
    write_durably(night.report, render(night).encode())
    night.write("outcome", Outcome(night=night.id, robots=robots, missed=missed, refused=refused))
    dock.deliver_reports(settings)
    # Tonight's candidates stay for a look. One that shipped is in its bundle.
    for work in (work for earlier in Night.all(settings.data_dir)[1:] for work in earlier.works()):
        shutil.rmtree(work.candidate, ignore_errors=True)
