"""A bundle: a folder of JSON and safetensors, with one signed manifest over all of it."""

import hashlib
import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

from pydantic import Field, ValidationError, model_validator

from shadowhound.adapters.kinds import Navigation, Perception, Plain
from shadowhound.adapters.settings import AdapterSettings, PublicKey
from shadowhound.durable import write_durably
from shadowhound.errors import UserError, describe_invalid

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

MANIFEST, SIGNATURE, GATE, DATA = "manifest.json", "manifest.sig", "gate.json", "data.json"
NAVIGATION, PERCEPTION, LANGUAGE = "navigation.json", "perception.json", "language"
FILES = {
    "navigation": (NAVIGATION,),
    "language": (f"{LANGUAGE}/adapter_config.json", f"{LANGUAGE}/adapter_model.safetensors"),
    "perception": (PERCEPTION,),
}
MAX_MANIFEST_BYTES = 64 << 10
MAX_FILE_BYTES = 1 << 30
PIECE_BYTES = 1 << 20

Version = Annotated[int, Field(ge=1, lt=1 << 31)]
Values = TypeVar("Values", bound=Plain)


class Damaged(UserError):
    """The bundle is not what was signed, or cannot be loaded."""


class Mismatched(UserError):
    """The bundle may be sound, but is not for this robot as it is set up."""


class Digest(Plain):
    sha256: str
    length: int = Field(ge=0, le=MAX_FILE_BYTES)

    @classmethod
    def of(cls, path: Path) -> "Digest":
        sha256 = hashlib.sha256()
        with path.open("rb") as file:
            while piece := file.read(PIECE_BYTES):
                sha256.update(piece)
            return cls(sha256=sha256.hexdigest(), length=file.tell())


class Source(Plain):
    """The missions that were read. data.json lists them."""

    domain: Literal["real", "sim"]
    missions: int
    through_ns: int  # Unix time at which the last began


class Manifest(Plain):
    format: Literal[1] = 1
    version: Version
    robot: str
    night: str
    signer: PublicKey
    base_model: str | None  # of the LoRA, if there is one
    source: Source
    learned: dict[str, Version]  # each kind of adapter, and the version that first carried it
    files: dict[str, Digest]

    @model_validator(mode="after")
    def _lists_only_known_files(self) -> "Manifest":
        if not self.learned.keys() <= FILES.keys():
            raise ValueError(f"the kinds of adapter are {', '.join(FILES)}")
        expected = {GATE, DATA, *(path for kind in self.learned for path in FILES[kind])}
        if self.files.keys() != expected:
            raise ValueError(f"the files must be {', '.join(sorted(expected))}")
        return self

    def check_fits(self, settings: AdapterSettings) -> None:
        domain = "real" if settings.robot_type == "real" else "sim"
        if self.robot != settings.robot_id:
            raise Mismatched(f"it is for the robot {self.robot!r}, and this is {settings.robot_id!r}")
        if self.source.domain != domain:
            raise Mismatched(f"it was learned from {self.source.domain} records, and this body is {domain}")
        if "language" in self.learned and self.base_model != settings.local_model:
            raise Mismatched(f"its LoRA is for {self.base_model!r}, which is not SHADOWHOUND_LOCAL_MODEL")


@dataclass(frozen=True)
class Bundle:
    """One whose signature and files have been verified."""

    folder: Path
    manifest: Manifest
    navigation: Navigation
    perception: Perception

    @property
    def version(self) -> int:
        return self.manifest.version

    @property
    def language(self) -> Path | None:
        """A standard PEFT folder."""
        return self.folder / LANGUAGE if "language" in self.manifest.learned else None


def version_of(bundle: Bundle | None) -> int:
    """0 stands for the shipped defaults."""
    return bundle.version if bundle else 0


def sign(folder: Path, manifest: Manifest, key: "Ed25519PrivateKey") -> None:
    content = manifest.model_dump_json(indent=2).encode()
    write_durably(folder / MANIFEST, content)
    write_durably(folder / SIGNATURE, key.sign(content))


def read_manifest(content: bytes, signature: bytes, trusted: Collection[str]) -> Manifest:
    if not signature:
        raise Damaged("it is not signed")
    if len(content) > MAX_MANIFEST_BYTES:
        raise Damaged(f"its manifest is over {MAX_MANIFEST_BYTES >> 10} KiB")
    manifest = _parsed(Manifest, content, MANIFEST)
    if not _is_signed(content, signature, manifest.signer):
        raise Damaged("its manifest is not the one that was signed")
    if manifest.signer not in trusted:
        raise Mismatched(
            "it is signed with a key that is not trusted: "
            "set SHADOWHOUND_NIGHTLY_KEYS to what `shadowhound nightly key` prints on the Spark"
        )
    return manifest


def open_bundle(folder: Path, trusted: Collection[str]) -> Bundle:
    """Check the signature, then every file. Raises Damaged or Mismatched."""
    try:
        manifest = read_manifest((folder / MANIFEST).read_bytes(), (folder / SIGNATURE).read_bytes(), trusted)
        for path, digest in manifest.files.items():
            if (folder / path).stat().st_size != digest.length or Digest.of(folder / path) != digest:
                raise Damaged(f"{path} is not the file that was signed")
    except FileNotFoundError as error:
        raise Damaged(f"{Path(error.filename).name} is missing") from None

    def values(kind: type[Values], path: str) -> Values:
        return _parsed(kind, (folder / path).read_bytes(), path) if path in manifest.files else kind()

    return Bundle(folder, manifest, values(Navigation, NAVIGATION), values(Perception, PERCEPTION))


def versions_in(folder: Path) -> list[int]:
    """Of the bundles in a folder that names each by its version, newest first."""
    return sorted((int(path.name) for path in folder.glob("*") if path.name.isdecimal()), reverse=True)


def discard(folder: Path) -> None:
    """Delete a bundle, so that it is never seen half gone."""
    rubbish = folder.with_name("discarded")
    shutil.rmtree(rubbish, ignore_errors=True)  # what a power cut left
    shutil.rmtree(folder.rename(rubbish))


def _is_signed(content: bytes, signature: bytes, by: str) -> bool:
    # Imported here, so that a robot with no bundle is spared its memory.
    from cryptography.exceptions import InvalidSignature
    from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

    try:
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(by)).verify(signature, content)
    except InvalidSignature:
        return False
    return True


def _parsed(kind: type[Values], content: bytes, name: str) -> Values:
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        raise Damaged(f"{name}: {describe_invalid(error)[:300]}") from None
