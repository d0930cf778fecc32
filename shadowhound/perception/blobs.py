"""Patches of one vivid colour, and their outlines.

Hue and saturation hardly change from a lit side to a shaded one, so brightness plays no part. This is plain
NumPy, since Numba would more than double the memory of the perception process.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shadowhound.perception.optics import Floats
from shadowhound.perception.regions import Mask, region_at

LEAST_CHROMA = 16  # of 255; below it, hue is mostly noise
SEED_SATURATIONS = (0.8, 0.6)  # the most vivid things claim their pixels first
SEED_SPACING_PX = 2
MAX_SEEDS = 100  # of each saturation, which bounds the time that a speckled picture takes
HUE_SPREAD = 10.0  # degrees from a patch's mean
FADING = 0.72  # the least share of a patch's mean saturation that a pixel may have
WOOD_HUES = (15, 45)
LEAST_WOODY_SATURATION = 0.75  # wood and skin are a pale orange
FADING_ON_WOOD = 0.86  # only saturation parts an orange thing from a wooden floor in lamplight
FLOODS = 3  # at most, each from the mean colour of the last
SETTLED_HUE, SETTLED_SATURATION = 0.5, 0.01  # a mean that moves less than this needs no more floods
FIRST_REACH_PX = 32  # of a flood from its seed; it is widened if it is reached
SPOKES = 48
STEP_PX = 0.5
EDGE_SEARCH_PX = 2.0

Plane = NDArray[np.float32]
Window = tuple[slice, slice]


class Blob(NamedTuple):
    hue: float  # degrees
    saturation: float
    window: Window  # a part of the picture that holds it
    pixels: Mask  # which of the window's are its own

    @property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))


def find_blobs(rgb: NDArray[np.uint8], least_area: int) -> Iterator[Blob]:
    hue, unclaimed = _hue_and_saturation(rgb)  # a pixel's saturation is zeroed when a blob claims it
    is_wood = (hue > WOOD_HUES[0]) & (hue < WOOD_HUES[1]) & (unclaimed < LEAST_WOODY_SATURATION)
    for least in SEED_SATURATIONS:
        seeds = _seeds(hue, (unclaimed >= least) & ~is_wood)
        for _ in range(MAX_SEEDS):
            if not len(seeds):
                break
            blob = _grow(hue, unclaimed, *divmod(int(seeds[0]), hue.shape[1]))
            unclaimed[blob.window][blob.pixels] = 0
            seeds = seeds[unclaimed.ravel()[seeds] > 0]
            if blob.area >= least_area:
                yield blob


def _hue_and_saturation(rgb: NDArray[np.uint8]) -> tuple[Plane, Plane]:
    """Hue is in degrees. Saturation is zero where a pixel is too dull to tell its hue."""
    red, green, blue = (rgb[..., channel].astype(np.int16) for channel in range(3))
    most = np.maximum(np.maximum(red, green), blue)
    chroma = most - np.minimum(np.minimum(red, green), blue)
    sixths = np.where(
        most == red, green - blue, np.where(most == green, 2 * chroma + blue - red, 4 * chroma + red - green)
    )
    hue = np.float32(60) * sixths / (chroma + np.float32(1e-6))
    return hue, chroma * (chroma >= LEAST_CHROMA) / (most + np.float32(1e-6))


def _hue_gap(hue: Plane, other: Plane | float) -> Plane:
    gap: Plane = hue - other
    gap -= 360 * np.rint(gap / 360)
    return gap


def _seeds(hue: Plane, vivid: Mask) -> NDArray[np.intp]:
    """Flat indices of pixels in the thick of their colour, since edges are mixtures. Specks' come last."""
    width = hue.shape[1]
    lattice = (_count_around(vivid) == 9)[::SEED_SPACING_PX, ::SEED_SPACING_PX]
    rows, columns = np.nonzero(lattice)
    seeds = SEED_SPACING_PX * (rows * width + columns)
    around = np.array([down + across for down in (-width, 0, width) for across in (-1, 0, 1)])
    gaps = _hue_gap(hue.take(seeds + around[:, None]), hue.take(seeds))
    lattice[rows, columns] = (np.abs(gaps) <= HUE_SPREAD / 2).all(axis=0)
    neighbours = _count_around(lattice)[lattice]
    ordered: NDArray[np.intp] = seeds[lattice[rows, columns]][np.argsort(9 - neighbours, kind="stable")]
    return ordered


def _count_around(mask: Mask) -> NDArray[np.uint8]:
    """How many of each pixel and its eight neighbours are true."""
    padded = np.pad(mask, 1).view(np.uint8)
    columns = padded[:-2] + padded[1:-1] + padded[2:]
    counts: NDArray[np.uint8] = columns[:, :-2] + columns[:, 1:-1] + columns[:, 2:]
    return counts


def _grow(hue: Plane, saturation: Plane, row: int, column: int) -> Blob:
    """The pixels that are joined to a seed, and near their own mean in colour."""
    mean_hue, mean_saturation = float(hue[row, column]), float(saturation[row, column])
    fading = FADING_ON_WOOD if WOOD_HUES[0] < mean_hue < WOOD_HUES[1] else FADING
    reach, floods = FIRST_REACH_PX, 0
    while True:
        top, left = max(row - reach, 0), max(column - reach, 0)
        window = slice(top, row + reach + 1), slice(left, column + reach + 1)
        gaps = _hue_gap(hue[window], mean_hue)
        alike = (np.abs(gaps) <= HUE_SPREAD) & (saturation[window] >= fading * mean_saturation)
        alike[row - top, column - left] = True
        pixels = region_at(alike, row - top, column - left)

        hue_shift = float(gaps[pixels].mean())
        saturation_shift = float(saturation[window][pixels].mean()) - mean_saturation
        mean_hue, mean_saturation = mean_hue + hue_shift, mean_saturation + saturation_shift
        settled = abs(hue_shift) < SETTLED_HUE and abs(saturation_shift) < SETTLED_SATURATION
        if _is_cut_off(pixels, window, hue.shape):
            reach *= 4
        elif settled or (floods := floods + 1) == FLOODS:
            return Blob(mean_hue % 360, mean_saturation, window, pixels)


def _is_cut_off(pixels: Mask, window: Window, picture_shape: tuple[int, ...]) -> bool:
    """Whether they touch an edge of the window beyond which the picture goes on."""
    return any(
        (span.start > 0 and lines[0].any()) or (span.stop < size and lines[-1].any())
        for lines, span, size in zip((pixels, pixels.T), window, picture_shape, strict=True)
    )


def outline(rgb: NDArray[np.uint8], blob: Blob) -> Floats:
    """The blob's outermost edge along each spoke from its middle, so that highlights leave no holes."""
    height, width = blob.pixels.shape
    rows, columns = np.nonzero(blob.pixels)
    x, y = columns.mean(), rows.mean()
    radii = np.arange(math.sqrt(((columns - x) ** 2 + (rows - y) ** 2).max()) + 1, 0, -STEP_PX)
    spokes = np.exp(1j * math.tau * np.arange(SPOKES) / SPOKES)
    inwards = complex(x + 0.5, y + 0.5) + spokes[:, None] * radii
    columns, rows = np.floor(inwards.real).astype(np.intp), np.floor(inwards.imag).astype(np.intp)
    on_blob = np.pad(blob.pixels, 1)[rows.clip(-1, height) + 1, columns.clip(-1, width) + 1]
    on_blob[:, -1] = True  # a spoke that misses it ends in the middle
    points = inwards[np.arange(SPOKES), on_blob.argmax(axis=1)]
    points += complex(blob.window[1].start, blob.window[0].start)

    x, y = points.real, points.imag
    in_picture = (x > 1) & (x < rgb.shape[1] - 1) & (y > 1) & (y < rgb.shape[0] - 1)
    for _ in range(2):
        points = points + in_picture * _edge_near(rgb, points, spokes) * spokes
    return np.stack([points.real, points.imag], axis=1)


def _edge_near(
    rgb: NDArray[np.uint8], points: NDArray[np.complex128], directions: NDArray[np.complex128]
) -> Floats:
    """How far along each direction the colour changes fastest. JPEG blurs hue, but keeps this sharp."""
    offsets = np.arange(-EDGE_SEARCH_PX, EDGE_SEARCH_PX + STEP_PX / 2, STEP_PX)
    colours = _colours_at(rgb, points[:, None] + directions[:, None] * offsets)
    change = (np.diff(colours, axis=1) ** 2).sum(axis=2)
    distances: Floats = change @ (offsets[1:] - STEP_PX / 2) / (change.sum(axis=1) + 1e-9)
    return distances


def _colours_at(rgb: NDArray[np.uint8], points: NDArray[np.complex128]) -> Floats:
    """A blend of the four pixels round each point, which is x + iy."""
    x, y = (
        (points.real - 0.5).clip(0, rgb.shape[1] - 1.001),
        (points.imag - 0.5).clip(0, rgb.shape[0] - 1.001),
    )
    column, row = x.astype(np.intp), y.astype(np.intp)
    right, down = (x - column)[..., None], (y - row)[..., None]
    upper = (1 - right) * rgb[row, column] + right * rgb[row, column + 1]
    lower = (1 - right) * rgb[row + 1, column] + right * rgb[row + 1, column + 1]
    colours: Floats = (1 - down) * upper + down * lower
    return colours
