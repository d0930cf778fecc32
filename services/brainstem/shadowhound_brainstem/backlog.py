"""Records in memory that neither the logger nor the spool has yet, oldest first."""

from collections import deque
from typing import NamedTuple

from shadowhound.trajectory.entries import Entry, gap

BATCH_BYTES = 256 << 10
GROWN_GAP_RECORDS = 100


class _Waiting(NamedTuple):
    entry: Entry
    since: float


class Backlog:
    def __init__(self) -> None:
        self.size = 0  # bytes
        self._waiting: deque[_Waiting] = deque()

    def __len__(self) -> int:
        return len(self._waiting)

    def longest_wait(self, now: float) -> float:
        return now - self._waiting[0].since if self._waiting else 0

    def add(self, entry: Entry, now: float) -> None:
        self._waiting.append(_Waiting(entry, now))
        self.size += len(entry.data)

    def add_gap(self, dropped: Entry, reason: str, now: float) -> None:
        """A run of dropped records shares one gap."""
        first = dropped.first
        if self._waiting and _can_widen(previous := self._waiting[-1].entry, dropped, reason):
            self._waiting.pop()
            self.size -= len(previous.data)
            first = previous.first
        self.add(gap(dropped.session, first, dropped.last, reason, dropped.record()), now)

    def oldest(self, *, growing_gap: bool = True) -> list[Entry]:
        """A batch, which stays here until `release`. Without `growing_gap`, a short gap at the end waits."""
        batch, size = [], 0
        for entry, _ in self._waiting:
            batch.append(entry)
            size += len(entry.data)
            if size >= BATCH_BYTES:
                break
        if not growing_gap and batch and len(batch) == len(self) and _is_short_gap(batch[-1]):
            batch.pop()
        return batch

    def release(self, stored: list[Entry]) -> None:
        """Forget what is now on a disk. The sender and the spooler may both have taken the same entries."""
        reached = {entry.session: entry.last for entry in stored}
        while self._waiting and (head := self._waiting[0].entry).last <= reached.get(head.session, 0):
            self._waiting.popleft()
            self.size -= len(head.data)


def _can_widen(previous: Entry, dropped: Entry, reason: str) -> bool:
    return (
        previous.kind == "gap"
        and (previous.session, previous.task) == (dropped.session, dropped.task)
        and previous.last + 1 == dropped.first
        and previous.record().gap.reason == reason
    )


def _is_short_gap(entry: Entry) -> bool:
    return entry.kind == "gap" and entry.last - entry.first < GROWN_GAP_RECORDS
