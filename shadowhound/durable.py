"""Changing a disk so that the change survives a pulled battery."""

import os
from pathlib import Path

UNFINISHED = ".tmp"

_sync_data = getattr(os, "fdatasync", os.fsync)  # macOS has no fdatasync


class Disk:
    """Tests override the single steps, to stall the disk, fill it or cut its power."""

    def open(self, path: Path) -> int:
        """For writing, created if absent. What a robot stores shows a home, so others may not read it."""
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o640)

    def close(self, descriptor: int) -> None:
        os.close(descriptor)

    def write(self, descriptor: int, offset: int, data: bytes | memoryview) -> None:
        written = os.pwrite(descriptor, data, offset)
        while written < len(data):  # a disk that fills takes what fits, and fails only the next call
            written += os.pwrite(descriptor, data[written:], offset + written)

    def truncate(self, descriptor: int, size: int) -> None:
        os.ftruncate(descriptor, size)

    def sync(self, descriptor: int) -> None:
        _sync_data(descriptor)

    def rename(self, old: Path, new: Path) -> None:
        old.replace(new)

    def remove(self, path: Path) -> None:
        path.unlink(missing_ok=True)

    def make_directory(self, path: Path) -> None:
        path.mkdir(0o750, exist_ok=True)

    def sync_directory(self, path: Path) -> None:
        _sync_path(path)

    def ensure_directory(self, path: Path) -> None:
        if not path.parent.is_dir():
            self.ensure_directory(path.parent)
        self.make_directory(path)
        self.sync_directory(path.parent)

    def replace(self, path: Path, data: bytes) -> None:
        """After a power cut the file holds what it held, or all of `data`."""
        draft = path.with_name(path.name + UNFINISHED)
        self.remove(draft)
        descriptor = self.open(draft)
        try:
            self.write(descriptor, 0, data)
            self.sync(descriptor)
        except OSError:
            self.remove(draft)
            raise
        finally:
            self.close(descriptor)
        self.rename(draft, path)
        self.sync_directory(path.parent)


def _sync_path(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_durably(path: Path, content: bytes) -> None:
    """After a power cut the file holds either its old content or the new."""
    disk = Disk()
    if not path.parent.is_dir():
        disk.ensure_directory(path.parent)
    disk.replace(path, content)


def publish_durably(draft: Path, folder: Path) -> None:
    """After a power cut `folder` is either absent, or holds all that `draft` did."""
    for path in (*draft.rglob("*"), draft):
        _sync_path(path)
    draft.rename(folder)
    _sync_path(folder.parent)


def remove_durably(path: Path) -> None:
    if path.exists():
        path.unlink()
        _sync_path(path.parent)
