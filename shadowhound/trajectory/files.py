"""What the log needs of a disk, beyond durable files: direct writes, a reserve, and one writer."""

import contextlib
import errno
import fcntl
import mmap
import os
import shutil
from pathlib import Path

from shadowhound.durable import Disk
from shadowhound.errors import UserError

RESERVE_BYTES = 64 << 20
BLOCK = 4096
_HUGE_PAGE = 2 << 20


class Files(Disk):
    def bypass_cache(self, descriptor: int) -> None:
        """Where the filesystem allows it. Writes must then be of whole blocks, from `aligned_zeros`."""
        with contextlib.suppress(OSError, AttributeError):
            fcntl.fcntl(descriptor, fcntl.F_SETFL, os.O_DIRECT)

    def require_room(self, directory: Path) -> None:
        """Records leave the last of a disk alone, so that recovery and a sync can still run."""
        disk = shutil.disk_usage(directory)
        if disk.free < min(RESERVE_BYTES, disk.total // 8):
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


DISK = Files()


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


def describe_failure(error: OSError, directory: Path) -> str:
    return f"cannot use {error.filename or directory}: {error.strerror or error}"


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
