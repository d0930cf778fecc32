"""Messages between a process and its child: MessagePack over a socket pair, so that nothing is unpickled."""

import socket
import sys
from typing import Any, Generic, TypeVar

import msgspec
import numpy as np

Message = TypeVar("Message")

_LENGTH_BYTES = 4
# Arrays cross as flat float32.
_encoder = msgspec.msgpack.Encoder(
    enc_hook=lambda value: value.astype(np.float32).tobytes() if value.ndim else value.item()
)


def encode(message: object) -> bytes:
    body = _encoder.encode(message)
    return len(body).to_bytes(_LENGTH_BYTES, "little") + body


class Reader(Generic[Message]):
    """Cuts a stream of bytes into messages of the given union."""

    def __init__(self, kinds: Any) -> None:
        self._decoder: msgspec.msgpack.Decoder[Message] = msgspec.msgpack.Decoder(
            kinds, dec_hook=lambda _, raw: np.frombuffer(raw, np.float32)
        )
        self._buffer = bytearray()

    def feed(self, data: bytes) -> list[Message]:
        self._buffer += data
        messages = []
        while len(self._buffer) >= (
            end := _LENGTH_BYTES + int.from_bytes(self._buffer[:_LENGTH_BYTES], "little")
        ):
            messages.append(self._decoder.decode(self._buffer[_LENGTH_BYTES:end]))
            del self._buffer[:end]
        return messages


def from_parent(setup_kind: type[Message]) -> tuple[socket.socket, Message]:
    """In a process that `child_process` started: its end of the pipe, and the setup that it was given."""
    _, descriptor, setup = sys.argv
    return socket.socket(fileno=int(descriptor)), msgspec.json.decode(setup, type=setup_kind)
