"""Carrying a slow detector's boxes from frame to frame, by odometry and by their looks."""

import math
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from PIL import Image

from shadowhound.geometry import Point
from shadowhound.perception import optics
from shadowhound.perception.box import WHOLE, Box
from shadowhound.perception.detector import Picture, Spotted
from shadowhound.perception.ranging import camera_pose
from shadowhound.senses import Frame

PATCH = 16  # px square, to which a thing and its margin are shrunk
MARGIN = 1.3  # a plain thing is known only by its edges
SEARCH = 10  # px of the patch's, each way round the expected place
ZOOMS = (1.0, 0.94, 1.06)
LEAST_LIKENESS = 0.6
MOST_RECOLOURING = 0.35  # as a share of the brighter of two colours, which allows for a change of exposure
COLOUR_NOISE = 15  # of 255
LEAST_IN_PICTURE = 0.5
WIDEST_SLOPE = 1.5  # a lens's model means nothing far outside its picture


def _patch(picture: Picture, box: Box, side: int) -> NDArray[np.float32]:
    """Beyond the picture's edge it is black."""
    left, top, right, bottom = box.scaled(*picture.image.size)
    x, y = math.floor(left), math.floor(top)
    crop = picture.image.crop((x, y, math.ceil(right), math.ceil(bottom)))
    shrunk = crop.resize((side, side), Image.Resampling.BILINEAR, (left - x, top - y, right - x, bottom - y))
    return np.asarray(shrunk, np.float32)


def _pattern(patches: NDArray[np.float32]) -> NDArray[np.float32]:
    """With brightness and contrast taken out, so that a dot product is a correlation."""
    flat = patches.reshape(*patches.shape[:-3], -1)
    flat = flat - flat.mean(axis=-1, keepdims=True)
    pattern: NDArray[np.float32] = flat / np.sqrt(np.einsum("...i,...i", flat, flat) + 1)[..., None]
    return pattern


def _colour(picture: Picture, box: Box) -> NDArray[np.float32]:
    """Of the thing's middle. Its pattern alone would go on matching the background once it had gone."""
    colour: NDArray[np.float32] = _patch(picture, box.grown(0.7), 1)[0, 0]
    return colour


def _alike(colour: NDArray[np.float32], other: NDArray[np.float32]) -> bool:
    brighter = max(math.hypot(*colour), math.hypot(*other))
    return math.dist(colour, other) <= MOST_RECOLOURING * brighter + COLOUR_NOISE


@dataclass
class Track:
    spotted: Spotted
    frame: Frame  # in which it was last seen
    position: Point
    looks: NDArray[np.float32]  # in the keyframe, so that errors do not add up
    colour: NDArray[np.float32]  # likewise

    @classmethod
    def begin(cls, spotted: Spotted, frame: Frame, picture: Picture, position: Point) -> "Track":
        looks = _pattern(_patch(picture, spotted.box.grown(MARGIN), PATCH))
        return cls(spotted, frame, position, looks, _colour(picture, spotted.box))

    def follow(self, frame: Frame, picture: Picture) -> bool:
        """Move on to a later frame, if the thing is in it."""
        expected = self._expected(frame)
        if expected is None or expected.within(WHOLE).area < LEAST_IN_PICTURE * expected.area:
            return False
        likeness, box = max(self._match(picture, expected.grown(zoom)) for zoom in ZOOMS)
        if likeness < LEAST_LIKENESS or not _alike(self.colour, _colour(picture, box)):
            return False
        self.spotted, self.frame = replace(self.spotted, box=box), frame
        return True

    def _expected(self, frame: Frame) -> Box | None:
        """Where the box would be if only the robot had moved."""
        before, old, new = self.frame, camera_pose(self.frame), camera_pose(frame)
        size = np.array([frame.lens.width, frame.lens.height])
        left, top, right, bottom = self.spotted.box.scaled(before.lens.width, before.lens.height)
        across, down = (left + right) / 2, (top + bottom) / 2
        edges = optics.rays(before.lens, [(left, down), (across, top), (right, down), (across, bottom)])
        edges = edges @ optics.rotation(before.mounting).T
        edges *= math.dist(old.position, self.position) / np.hypot(edges[:, :1], edges[:, 1:2])
        moved = np.array([(*new.relative(old.offset(x, y)), z) for x, y, z in edges])
        moved = moved @ optics.rotation(frame.mounting)
        if (np.hypot(moved[:, 1], moved[:, 2]) >= WIDEST_SLOPE * moved[:, 0]).any():
            return None
        (left, _), (_, top), (right, _), (_, bottom) = (optics.pixels(frame.lens, moved) / size).tolist()
        return Box(left, top, right, bottom) if left < right and top < bottom else None

    def _match(self, picture: Picture, box: Box) -> tuple[float, Box]:
        side = PATCH + 2 * SEARCH
        region = _patch(picture, box.grown(MARGIN * side / PATCH), side)
        likeness = _pattern(sliding_window_view(region, (PATCH, PATCH, 3))[:, :, 0]) @ self.looks
        row, column = np.unravel_index(likeness.argmax(), likeness.shape)
        across = (int(column) - SEARCH) * (box.right - box.left) * MARGIN / PATCH
        down = (int(row) - SEARCH) * (box.bottom - box.top) * MARGIN / PATCH
        shifted = Box(box.left + across, box.top + down, box.right + across, box.bottom + down)
        return float(likeness[row, column]), shifted
