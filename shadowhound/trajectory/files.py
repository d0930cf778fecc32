"""Every way in which the log changes a disk. Tests subclass `Files` to stall it, fill it or cut its power."""

import contextlib
import errno
import fcntl
import mmap
import os
import shutil
from pathlib import Path

from shadowhound.errors import UserError

UNFINISHED = ".tmp"
RESERVE_BYTES = 64 << 20
BLOCK = 4096
_HUGE_PAGE = 2 << 20


class Files:
    def open(self, path: Path) -> int:
        """For writing, created if absent. The log shows the inside of a home, so others may not read it."""
        return os.open(path, os.O_RDWR | os.O_CREAT, 0o640)

    def bypass_cache(self, descriptor: int) -> None:
        """Where the filesystem allows it. Writes must then be of whole blocks, from `aligned_zeros`."""
        with contextlib.suppress(OSError, AttributeError):
            fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_DIRECT)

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
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)

    def require_room(self, directory: Path) -> None:
        """Records leave the last of a disk alone, so that recovery and a sync can still run."""
        disk = shutil.disk_usage(directory)
        if disk.free < min(RESERVE_BYTES, disk.total // 8):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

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


DISK = Files()
_sync_data = getattr(os, "fdatasync", os.fsync)  # macOS has no fdatasync


def whole_blocks(size: int) -> int:
    return -(-size // BLOCK) * BLOCK


def aligned_zeros(size: int) -> memoryview:
    """Memory to write from. A disk takes one huge page in half the time of the same bytes in small ones."""
    memory = mmap.mmap(-1, -(-size // _HUGE_PAGE) * _HUGE_PAGE, mmap.MAP_PRIVATE)
    with contextlib.suppress(OSError, AttributeError):  # not every kernel has them
        memory.madvise(mmap.MADV_HUGEPAGE)
    return memoryview(memory)[: whole_blocks(size)]


def read_uncached(path: Path) -> bytes:
    """What the disk holds, and not what the kernel remembers of it."""
    with path.open("rb") as file:
        if hasattr(os, "posix_fadvise"):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        try:
            return file.read()
        except OSError as error:
            error.filename = str(path)  # a bad sector's error does not say where it is
            raise


class DirectoryInUse(UserError):
    """Another process is writing there."""


def lock(directory: Path) -> int:
    """Become the directory's one writer, until the descriptor is closed or the process dies."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise DirectoryInUse(f"another process is writing to {directory}: stop it first") from None
    return descriptor
