"""What every detector is given, and what it gives back."""

import io
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Protocol

from msgspec import Struct
from msgspec.structs import astuple
from PIL import Image

from shadowhound.perception import optics
from shadowhound.perception.box import WHOLE, Box
from shadowhound.senses import Frame, Lens

WORKING_WIDTH = 640  # px; no detector here gains from more
MAX_PIXELS = 16_000_000


class Spotted(Struct, frozen=True):
    """A thing in a picture."""

    label: str
    confidence: float
    box: Box
    widths: tuple[float, float] = (0.0, math.inf)  # m; narrower or wider, it is something else


class BadFrame(Exception):
    """The message says what is wrong with it."""


def decode_jpeg(jpeg: bytes) -> Image.Image:
    """A large picture is shrunk as it is decoded, which takes a fraction of the time."""
    try:
        image = Image.open(io.BytesIO(jpeg), formats=["JPEG"])
        if image.width * image.height > MAX_PIXELS:
            raise BadFrame(f"the picture has over {MAX_PIXELS:,} pixels")
        image.draft("RGB", (WORKING_WIDTH, 1))
        return image.convert("RGB")
    except (OSError, ValueError, Image.DecompressionBombError):
        raise BadFrame("the picture is not a whole JPEG") from None


class Picture:
    def __init__(self, image: Image.Image, lens: Lens | None = None) -> None:
        self.image = image
        self._lens = lens

    @classmethod
    def of(cls, frame: Frame) -> "Picture":
        lens = frame.lens
        numbers = [lens.fx, lens.fy, lens.cx, lens.cy, *lens.distortion]
        numbers += [*astuple(frame.mounting), *frame.pose]
        if not (all(map(math.isfinite, numbers)) and min(lens.width, lens.height, lens.fx, lens.fy) > 0):
            raise BadFrame("the camera's calibration or pose is not valid")
        return cls(decode_jpeg(frame.jpeg), lens)

    @cached_property
    def lens(self) -> Lens:
        size = self.image.size
        return optics.resized(self._lens, *size) if self._lens else optics.guessed_lens(*size)


def crop_jpeg(jpeg: bytes, box: Box) -> bytes:
    """A thing and a little of what is round it."""
    image, cropped = Image.open(io.BytesIO(jpeg), formats=["JPEG"]), io.BytesIO()
    image.crop(box.grown(1.4).within(WHOLE).scaled(*image.size)).save(cropped, "JPEG", quality=90)
    return cropped.getvalue()


class Detector(Protocol):
    name: str
    slow: bool  # it is given keyframes only, and tracking fills in between
    smallest: float  # the narrowest thing that it sees reliably, as a share of the picture's width
    labels: Sequence[str] | None  # all that it can report; None if it takes any phrase

    def detect(self, picture: Picture, wanted: Sequence[str]) -> list[Spotted]:
        """`wanted` is what the robot is looking for, which matters only to an open vocabulary."""
        ...


def strongest(candidates: Sequence[Spotted], most_overlap: float, *, by_label: bool) -> list[Spotted]:
    """Non-maximum suppression, among things of one label or among all."""
    kept: list[Spotted] = []
    for candidate in sorted(candidates, key=lambda spotted: -spotted.confidence):
        rivals = (other for other in kept if other.label == candidate.label or not by_label)
        if all(candidate.box.overlap(rival.box) <= most_overlap for rival in rivals):
            kept.append(candidate)
    return kept
