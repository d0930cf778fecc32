"""The bytes of a segment: a signature, then checksummed frames. docs/log-format.md is the reference."""

import struct
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from zlib_ng.zlib_ng import crc32  # the same sums as zlib, four times as fast

VERSION = 1
MAGIC = b"SHWAL\r\n\x1a"
SIGNATURE = MAGIC + struct.pack("<II", VERSION, VERSION ^ 0xFFFFFFFF)

# The kinds of frame.
OPENING, RECORD, SYNCED, SEAL = b"ORYS"

_MARK = b"\xf5SH"
_HEAD = struct.Struct("<3sBIIII")  # mark, kind, length, commit, check, crc
OVERHEAD = _HEAD.size


class Frame(NamedTuple):
    kind: int
    offset: int
    commit: int  # everything before this offset was on the disk before this frame was written
    payload: bytes

    @property
    def end(self) -> int:
        return self.offset + OVERHEAD + len(self.payload)


def encode(kind: int, payloads: Iterable[bytes], offset: int) -> bytes:
    """The frames of one commit, to be written at `offset`."""
    commit, pack, seed = offset, _HEAD.pack, offset ^ kind
    parts: list[bytes] = []
    for payload in payloads:
        length = len(payload)
        parts += pack(_MARK, kind, length, commit, seed ^ length ^ offset, crc32(payload, seed)), payload
        offset += OVERHEAD + length
    return b"".join(parts)


def decode(data: bytes, base: int = 0) -> Iterator[Frame]:
    """Every intact frame in `data`, which was read at offset `base`. Whatever is not one is skipped."""
    last = len(data) - OVERHEAD
    position = data.find(_MARK)
    while 0 <= position <= last:
        _, kind, length, commit, check, crc = _HEAD.unpack_from(data, position)
        offset = base + position
        # `check` ties a head to its place, so that a frame quoted inside a record is not taken for one.
        if check == kind ^ length ^ commit ^ offset:
            position += OVERHEAD + length
            payload = data[position - length : position]
            if len(payload) == length and crc32(payload, commit ^ kind) == crc:
                yield Frame(kind, offset, commit, payload)
        else:
            position += 1
        position = data.find(_MARK, position)


def version_of(data: bytes) -> int | None:
    """The format that a segment says it is in, or None if its signature is damaged."""
    if len(data) < len(SIGNATURE) or not data.startswith(MAGIC):
        return None
    version, inverse = struct.unpack_from("<II", data, len(MAGIC))
    return int(version) if version ^ inverse == 0xFFFFFFFF else None


def size_at(head: bytes, offset: int) -> int:
    """The size of the frame whose first bytes these are, or 0 if they are not a frame's."""
    if len(head) < OVERHEAD:
        return 0
    _, kind, length, commit, check, _ = _HEAD.unpack_from(head)
    return OVERHEAD + length if check == kind ^ length ^ commit ^ offset else 0
