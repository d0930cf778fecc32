"""Visiting the robots: fetching their logs, and handing over bundles and reports. It is safe to repeat."""

import contextlib
from collections.abc import Callable, Iterable, Iterator

import grpc
from filelock import FileLock

from shadowhound.adapters.bundles import MANIFEST, PIECE_BYTES, SIGNATURE, Bundle
from shadowhound.errors import UserError
from shadowhound.rpc.channels import open_blocking_channel
from shadowhound.trajectory.entries import counted, is_name
from shadowhound.trajectory.mission import domain_name
from shadowhound.trajectory.sync import sync
from shadowhound.v1 import adapters_pb2 as pb
from shadowhound.v1.adapters_pb2_grpc import AdaptersStub
from shadowhound_nightly.night import Night
from shadowhound_nightly.results import Outcome, Visits
from shadowhound_nightly.robots import Card, Robot
from shadowhound_nightly.settings import NightlySettings


class _Refused(UserError):
    """The robot was there and said no, so waiting will not mend it."""


def fetch_logs(settings: NightlySettings) -> Visits:
    def fetch(address: str) -> str:
        synced = sync(address, settings)
        return f"{synced.robot}: {counted(synced.records)} copied"

    def ask(address: str) -> str:
        with _visiting(address, settings) as (_, robot, _):
            return f"{robot.name} is on {_named(robot.card.chosen)}"

    logs = _each(settings.sync_from or [settings.logger_address], fetch)
    cards = _each(_brainstems(settings), ask)
    return Visits(done=logs.done | cards.done, missed=logs.missed | cards.missed, refused=cards.refused)


def deliver_bundles(settings: NightlySettings) -> Visits:
    """This also prunes, since only during a visit is it certain which bundles a robot has."""

    def deliver(address: str) -> str:
        with _visiting(address, settings) as (stub, robot, kept):
            robot.prune(on_board=[each.version for each in kept.bundles])
            if bundle := robot.waiting(robot.card.domain):
                stub.Stage(_pieces(bundle), settings.budgets.nightly.stage_timeout_s)
                _update_card(stub, settings)
            return f"{robot.name} {'was given' if bundle else 'stays on'} {_named(robot.card.chosen)}"

    return _each(_brainstems(settings), deliver)


def deliver_reports(settings: NightlySettings) -> Visits:
    if not (night := Night.latest_finished(settings.data_dir)):
        return Visits()

    def deliver(address: str) -> str:
        with _visiting(address, settings) as (stub, robot, kept):
            if kept.status.last_night.night != night.id:
                stub.ReportNight(_report(night, robot.name, address), settings.budgets.rpc.call_timeout_s)
            return f"{robot.name} has the last report"

    return _each(_brainstems(settings), deliver)


def _report(night: Night, robot: str, address: str) -> pb.NightReport:
    from shadowhound_nightly.report import render  # slow to import, and most visits do without it

    whole = night.need("outcome", Outcome)
    own = whole.robots.get(robot)
    summary = own.summary if own else "Nothing shipped: no log of this robot has been synced."
    if address in whole.refused:
        summary = f"Not deployed, since {whole.missed[address]}. {summary}"
    outcome = pb.NightOutcome(night=night.id, summary=summary)
    return pb.NightReport(outcome=outcome, html=render(night, only=robot).encode())


def _brainstems(settings: NightlySettings) -> Iterable[str]:
    return settings.deploy_to or [settings.brainstem_address]


def _each(addresses: Iterable[str], visit: Callable[[str], str]) -> Visits:
    """A robot that is away holds up no other."""
    visits = Visits()
    for address in addresses:
        try:
            visits.done[address] = visit(address)
        except (UserError, OSError) as error:
            visits.missed[address] = str(error)
            if isinstance(error, _Refused):
                visits.refused.append(address)
    return visits


@contextlib.contextmanager
def _visiting(
    address: str, settings: NightlySettings
) -> Iterator[tuple[AdaptersStub, Robot, pb.ListBundlesReply]]:
    # A night and `serve nightly` may both come by.
    with (
        FileLock(settings.data_dir / "nightly/dock.lock"),
        open_blocking_channel(address, settings) as channel,
    ):
        try:
            stub = AdaptersStub(channel)
            yield stub, *_update_card(stub, settings)
        except grpc.RpcError as error:
            if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
                raise UserError(f"the brainstem at {address} cannot be reached") from None
            raise _Refused(f"the brainstem at {address} refused: {error.details()}") from None


def _update_card(stub: AdaptersStub, settings: NightlySettings) -> tuple[Robot, pb.ListBundlesReply]:
    kept = stub.ListBundles(pb.ListBundlesRequest(), settings.budgets.rpc.call_timeout_s)
    if not is_name(kept.robot_id):
        raise UserError("a brainstem gives a robot id that is not a plain name")
    robot, status = Robot(settings.data_dir, kept.robot_id), kept.status
    card = Card(
        domain=domain_name(kept.domain),
        chosen=status.staged if status.HasField("staged") else status.active,
        highest=max([*kept.barred, *(bundle.version for bundle in kept.bundles)], default=0),
        barred=sorted(kept.barred),
    )
    if card != robot.card:
        robot.save_card(card)
    return robot, kept


def _pieces(bundle: Bundle) -> Iterator[pb.BundlePiece]:
    folder = bundle.folder
    yield pb.BundlePiece(
        manifest=(folder / MANIFEST).read_bytes(), signature=(folder / SIGNATURE).read_bytes()
    )
    for path in bundle.manifest.files:
        with (folder / path).open("rb") as file:
            while data := file.read(PIECE_BYTES):
                yield pb.BundlePiece(path=path, data=data)


def _named(version: int) -> str:
    return f"version {version}" if version else "the shipped defaults"
