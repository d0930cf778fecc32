"""What this machine keeps for one robot, in nightly/robots/<robot>/: its bundles, and which it has."""

import contextlib
from collections.abc import Iterable
from pathlib import Path

from shadowhound.adapters.bundles import GATE, Bundle, discard, open_bundle, versions_in
from shadowhound.adapters.keys import public_key, signing_key
from shadowhound.adapters.store import KEPT
from shadowhound.errors import UserError
from shadowhound_nightly.results import GateReport
from shadowhound_nightly.stored import Stored, load, load_if_there, save


class Card(Stored):
    """What the robot said of its bundles at the last visit, so that a night can run while it is away."""

    domain: str = ""  # real or sim; empty before the first visit
    chosen: int = 0  # the version that it runs, or will when idle
    highest: int = 0  # the newest version that it has ever had
    barred: list[int] = []  # the versions that it will never run again


class Robot:
    def __init__(self, data_dir: Path, name: str) -> None:
        self.name, self._data_dir = name, data_dir
        self.archive = data_dir / "archive" / name
        self.folder = data_dir / "nightly/robots" / name
        self.bundles = self.folder / "bundles"

    @property
    def card(self) -> Card:
        return load_if_there(self.folder / "card.json", Card) or Card()

    def save_card(self, card: Card) -> None:
        save(self.folder / "card.json", card)

    def next_version(self) -> int:
        return max([self.card.highest, *versions_in(self.bundles)]) + 1

    def waiting(self, domain: str) -> Bundle | None:
        """The newest bundle that the robot has not had, unless it builds on one that was rolled back."""
        card, sound = self.card, None
        abandoned = set(card.barred)
        for version in sorted(v for v in versions_in(self.bundles) if v > card.highest):
            bundle = self._open(version)
            if load(bundle.folder / GATE, GateReport).incumbent in abandoned:
                abandoned.add(version)
            elif bundle.manifest.source.domain == domain:
                sound = bundle
        return sound

    def incumbent(self, domain: str) -> Bundle | None:
        """What the robot runs tomorrow if tonight ships nothing. None means the shipped defaults."""
        chosen = self.card.chosen
        if (waiting := self.waiting(domain)) or not chosen:
            return waiting
        if chosen not in versions_in(self.bundles):
            raise UserError(
                f"{self.name} runs version {chosen}, which is not in {self.bundles}: "
                "restore that folder, or run `shadowhound adapters rollback --to 0`"
            )
        return self._open(chosen)

    def prune(self, on_board: Iterable[int]) -> None:
        """Keep the newest bundles, those that the robot has yet to get, and those that it still has."""
        card = self.card
        delivered = {version for version in versions_in(self.bundles)[KEPT:] if version <= card.highest}
        for version in delivered - {*on_board}:
            with contextlib.suppress(UserError):  # there is no telling whose it is
                # A real robot and a simulated one may share a name, and each speaks only for itself.
                if self._open(version).manifest.source.domain == card.domain:
                    discard(self.bundles / str(version))

    def _open(self, version: int) -> Bundle:
        try:
            return open_bundle(self.bundles / str(version), [public_key(signing_key(self._data_dir))])
        except UserError as error:
            raise UserError(f"{self.bundles / str(version)} cannot be used: {error}") from None
