"""One night's folder, nightly/nights/<id>/. A stage is done once its file is there."""

import time
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path

from shadowhound.errors import UserError
from shadowhound_nightly.results import Curated, Failed, GateReport, Kind, RobotOutcome, Signed, Trained
from shadowhound_nightly.stored import AnyStored, Stored, load_if_there, save

ID_FORMAT = "%Y%m%d_%H%M%S"
ID_PATTERN = f"{'[0-9]' * 8}_{'[0-9]' * 6}"


@dataclass(frozen=True)
class Folder:
    """Of the results that stages leave, each in NAME.json."""

    path: Path

    def has(self, name: str) -> bool:
        return (self.path / f"{name}.json").exists()

    def read(self, name: str, kind: type[AnyStored]) -> AnyStored | None:
        return load_if_there(self.path / f"{name}.json", kind)

    def need(self, name: str, kind: type[AnyStored]) -> AnyStored:
        if (found := self.read(name, kind)) is None:
            raise UserError(f"{self.path / name}.json is missing")
        return found

    def write(self, name: str, value: Stored) -> None:
        save(self.path / f"{name}.json", value)


class Work(Folder):
    """One robot's part of a night."""

    @property
    def robot(self) -> str:
        return self.path.name

    @property
    def night(self) -> str:
        return self.path.parents[1].name

    @property
    def candidate(self) -> Path:
        return self.path / "candidate"

    def trained(self, kind: Kind) -> Trained | None:
        return self.read(f"train-{kind}", Trained)

    def outcome(self) -> RobotOutcome:
        if failed := self.read("failed", Failed):
            return RobotOutcome(f"Nothing shipped, since {failed.stage} failed: {failed.why}", failed=True)
        if too_little := self.need("curate", Curated).too_little:
            return RobotOutcome(f"Nothing shipped: {too_little}.")
        gate, version = self.need("gate", GateReport), self.need("sign", Signed).version
        head = f"Version {version} has new {' and '.join(gate.passed)}." if version else "Nothing shipped."
        reasons = [f"{verdict.kind.title()}: {verdict.why}" for verdict in gate.verdicts]
        summary = " ".join([head, *(reasons or ["No kind of adapter had enough to learn from."])])
        return RobotOutcome(summary, version, gate.passed)


class Night(Folder):
    @classmethod
    def all(cls, data_dir: Path) -> list["Night"]:
        """Newest first."""
        return [cls(path) for path in sorted((data_dir / "nightly/nights").glob(ID_PATTERN), reverse=True)]

    @classmethod
    def latest_finished(cls, data_dir: Path) -> "Night | None":
        return next((night for night in cls.all(data_dir) if night.finished), None)

    @classmethod
    def under_way(cls, data_dir: Path, within_s: float) -> "Night | None":
        newest = next(iter(cls.all(data_dir)), None)
        return newest if newest and not newest.finished and time.time() - newest.began < within_s else None

    @classmethod
    def begin(cls, data_dir: Path) -> "Night":
        # Ids only rise, even if two nights begin in one second or the clock is put back.
        began = max([time.time(), *(night.began + 1 for night in cls.all(data_dir)[:1])])
        path = data_dir / "nightly/nights" / time.strftime(ID_FORMAT, time.gmtime(began))
        path.mkdir(parents=True)
        return cls(path)

    @property
    def id(self) -> str:
        return self.path.name

    @property
    def began(self) -> float:
        return datetime.strptime(self.id, ID_FORMAT).replace(tzinfo=timezone.utc).timestamp()

    @property
    def finished(self) -> bool:
        return self.has("outcome")

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def work(self, robot: str) -> Work:
        return Work(self.path / "robots" / robot)

    def works(self) -> list[Work]:
        return [Work(path) for path in sorted((self.path / "robots").glob("*"))]
