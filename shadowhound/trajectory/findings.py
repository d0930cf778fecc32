"""What a check of a log found wrong, and how to say it."""

from typing import Literal

import msgspec

from shadowhound.trajectory.entries import counted
from shadowhound.trajectory.scanning import Extent


class Loss(msgspec.Struct):
    robot: str
    session: str
    first: int  # seq_id
    last: int

    def __str__(self) -> str:
        through = f"-{self.last}" if self.last > self.first else ""
        return f"{self.robot}/{self.session} seq {self.first}{through}"


class Finding(msgspec.Struct):
    file: str
    kind: Literal["torn", "damaged", "missing", "manifest"]
    extents: list[Extent] = []
    lost: list[Loss] = []
    exact: bool = True  # if not, the last records of a session may be lost too
    kept: str = ""  # where recovery put the original bytes

    @property
    def lost_count(self) -> int:
        return sum(loss.last - loss.first + 1 for loss in self.lost)

    def __str__(self) -> str:
        if self.kind == "manifest":
            return f"{self.file}: is missing, damaged or at odds with the segments, which can rebuild it"
        where = ", ".join(f"{start}-{end}" if end > start else f"from {start}" for start, end in self.extents)
        what = {
            "torn": f"bytes {where} are an unfinished write",
            "damaged": f"bytes {where} are damaged",
            "missing": "is missing or empty",
        }
        lost = f"{counted(self.lost_count)} lost: {', '.join(map(str, self.lost))}"
        parts = [
            what[self.kind],
            lost if self.lost else "no acknowledged record is known to be lost",
            "" if self.exact else "a session that ended there may have lost its last records",
            self.kept and f"the original is kept as {self.kept}",
        ]
        return f"{self.file}: " + "; ".join(filter(None, parts))
