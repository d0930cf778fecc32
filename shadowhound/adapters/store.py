"""The robot's bundles: adapters/<version>/, and adapters/<version>.barred for one that must not run.

The newest bundle that verifies, fits and is not barred is the one to run. So staging is one rename and a
rollback is one small file, and a power cut at any moment leaves either the old choice or the new.
"""

import shutil
from collections.abc import Iterable

from shadowhound.adapters.bundles import (
    MANIFEST,
    SIGNATURE,
    Bundle,
    Damaged,
    Manifest,
    Mismatched,
    discard,
    open_bundle,
    read_manifest,
    versions_in,
)
from shadowhound.adapters.settings import AdapterSettings
from shadowhound.durable import publish_durably, write_durably
from shadowhound.errors import UserError

KEPT = 5  # bundles that can be gone back to, and as many that are barred


class Store:
    """One writer at a time, which is the brainstem."""

    def __init__(self, settings: AdapterSettings) -> None:
        self.folder = settings.data_dir / "adapters"
        self._settings = settings
        self._incoming = self.folder / "incoming"

    def versions(self) -> list[int]:
        """Newest first."""
        return versions_in(self.folder)

    def barred(self) -> dict[int, str]:
        bars = (path for path in self.folder.glob("*.barred") if path.stem.isdecimal())
        return {int(path.stem): path.read_text(errors="replace") for path in bars}

    def bar(self, version: int, why: str) -> None:
        write_durably(self.folder / f"{version}.barred", why.encode())

    def open(self, version: int) -> Bundle:
        """Verify it afresh. Raises Damaged or Mismatched."""
        bundle = open_bundle(self.folder / str(version), self._settings.trusted_keys())
        if bundle.version != version:
            raise Damaged(f"it was signed as version {bundle.version}")
        bundle.manifest.check_fits(self._settings)
        return bundle

    def choose(self) -> tuple[Bundle | None, str]:
        """The bundle to run, and why a newer one was passed over. A damaged one is barred."""
        barred, problem = self.barred(), ""
        for version in self.versions():
            try:
                if version not in barred:
                    return self.open(version), problem
            except (Damaged, Mismatched) as error:
                problem = problem or f"version {version} is not used: {error}"
                if isinstance(error, Damaged):
                    self.bar(version, f"it failed to load: {error}")
        return None, problem

    def roll_back(self, to: int | None = None) -> None:
        """To a kept version, to 0 for the defaults, or else to the one before the present choice."""
        chosen, barred = self.choose()[0], self.barred()
        if chosen is None:
            raise UserError("there is nothing to roll back: the robot is on the shipped defaults")
        if to:
            if to in barred:
                raise UserError(f"version {to} is barred: {barred[to]}")
            if to >= chosen.version or to not in self.versions():
                raise UserError(f"there is no kept version {to} before version {chosen.version}")
            try:
                self.open(to)
            except UserError as error:
                raise UserError(f"version {to} cannot be used: {error}") from None
        floor = chosen.version - 1 if to is None else to
        # Those that are being passed over too, or a change of settings would bring them back.
        # Oldest first, so that a power cut cannot leave the robot on one in between.
        for version in reversed(self.versions()):
            if version > floor and version not in barred:
                self.bar(version, "the operator rolled it back")

    def begin_staging(self, content: bytes, signature: bytes) -> Manifest:
        """Nothing is written until the manifest is known to be signed, fitting and new."""
        manifest = read_manifest(content, signature, self._settings.trusted_keys())
        manifest.check_fits(self._settings)
        if manifest.version <= (highest := max([*self.versions(), *self.barred()], default=0)):
            raise Mismatched(f"it is version {manifest.version}, and this robot has had version {highest}")
        self.abandon_staging()
        write_durably(self._incoming / MANIFEST, content)
        write_durably(self._incoming / SIGNATURE, signature)
        return manifest

    def receive(self, manifest: Manifest, path: str, data: bytes) -> None:
        if path not in manifest.files:
            raise Damaged(f"{path[:80]!r} is not in its manifest")
        (self._incoming / path).parent.mkdir(exist_ok=True)
        with (self._incoming / path).open("ab") as file:
            if file.tell() + len(data) > manifest.files[path].length:
                raise Damaged(f"{path} is longer than the file that was signed")
            file.write(data)

    def finish_staging(self) -> None:
        bundle = open_bundle(self._incoming, self._settings.trusted_keys())
        publish_durably(self._incoming, self.folder / str(bundle.version))

    def abandon_staging(self) -> None:
        shutil.rmtree(self._incoming, ignore_errors=True)

    def prune(self, in_use: Iterable[int]) -> None:
        versions, barred = self.versions(), self.barred()
        usable, others = [v for v in versions if v not in barred], [v for v in versions if v in barred]
        for version in {*usable[KEPT:], *others[KEPT:]} - {*in_use}:
            discard(self.folder / str(version))
