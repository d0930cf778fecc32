"""What the bridge and its camera process say to each other. Any byte asks for one answer."""

from msgspec import Struct


class Setup(Struct, frozen=True):
    topic: str
    patience_s: float  # how long a request waits for a picture


class Picture(Struct, frozen=True):
    stamp: float  # ROS's
    size: tuple[int, int]
    jpeg: bytes


Answer = Picture | str  # or why there is none
