"""Plain, vividly coloured balls and boxes, with no model. What is in doubt is not reported."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from shadowhound.perception import blobs, optics
from shadowhound.perception.box import Box
from shadowhound.perception.detector import WORKING_WIDTH, Picture, Spotted
from shadowhound.perception.optics import Floats
from shadowhound.senses import Lens

# Hues in degrees. The gaps between them belong to neither side.
COLOURS = {
    "red": (-18, 11),
    "orange": (17, 42),
    "yellow": (46, 68),
    "green": (85, 165),
    "blue": (190, 252),
    "purple": (262, 305),
}
LEAST_SATURATION = 0.6
LEAST_WIDTH_PX = 10
LEAST_FILL = 0.75  # of the outline
WIDTHS_M = {"ball": (0.04, 0.8), "box": (0.17, 0.8)}  # so that books and furniture are no boxes

ROUNDNESS = 0.028  # how far a ball's outline strays from a circle, as a share of the radius...
RASTER_PX = 0.36  # ...and what pixels and JPEG add to that
LEAST_ROUNDNESS = 0.06  # however small it is; a square strays by 0.1
LEAST_ARC = 0.6  # of a ball's outline must show
LEAST_PARTLY_HIDDEN_PX = 22  # in a narrower ball, part of an outline proves nothing
LEAST_BOXINESS = 0.93  # the share of an outline that six corners enclose; a disc has 0.8, half of one 0.9
LEAST_UPRIGHTNESS = 0.78  # the share of its bounds that it fills
MOST_ELONGATION = 2.5

_SPOKE = np.arange(blobs.SPOKES)
# Which points of an outline to trust: all, or all but a stretch where something may be in front.
_STRETCHES = np.array(
    [_SPOKE >= 0]
    + [(_SPOKE - start) % blobs.SPOKES >= gap for gap in (9, 18) for start in range(0, blobs.SPOKES, 2)]
)


class ColourDetector:
    name = "colour"
    slow = False
    smallest = 1 / 28
    labels: Sequence[str] | None = [f"{colour} {shape}" for colour in COLOURS for shape in ("ball", "box")]

    def detect(self, picture: Picture, wanted: Sequence[str] = ()) -> list[Spotted]:
        image = picture.image.reduce(math.ceil(max(picture.image.size) / WORKING_WIDTH))
        lens = optics.resized(picture.lens, *image.size)
        rgb, spotted = np.asarray(image), []
        for blob in blobs.find_blobs(rgb, LEAST_WIDTH_PX**2 * 3 // 4):
            if (colour := _colour(blob)) and (match := _shape(blob, blobs.outline(rgb, blob), lens)):
                shape, confidence, points = match
                corners = np.array([points.min(axis=0), points.max(axis=0)]) / image.size
                box = Box(*corners.ravel().tolist())
                spotted.append(Spotted(f"{colour} {shape}", confidence, box, WIDTHS_M[shape]))
        return spotted


def _colour(blob: blobs.Blob) -> str | None:
    for name, (start, end) in COLOURS.items():
        least = blobs.LEAST_WOODY_SATURATION if name == "orange" else LEAST_SATURATION
        if (blob.hue - start) % 360 <= end - start and blob.saturation >= least:
            return name
    return None


def _shape(blob: blobs.Blob, outline: Floats, lens: Lens) -> tuple[str, float, Floats] | None:
    """Its name, the confidence, and the points of its whole outline."""
    if blob.area >= LEAST_FILL * _area(outline):
        for name, recognise in (("ball", _ball), ("box", _box)):
            if match := recognise(outline, lens):
                return name, *match
    return None


def _area(polygon: Floats) -> float:
    (x, y), (next_x, next_y) = polygon.T, np.roll(polygon, -1, axis=0).T
    return float(abs(x @ next_y - y @ next_x) / 2)


def _inside_picture(outline: Floats, lens: Lens) -> NDArray[np.bool_]:
    x, y = outline.T
    inside: NDArray[np.bool_] = (x > 1) & (x < lens.width - 1) & (y > 1) & (y < lens.height - 1)
    return inside


def _facing(directions: Floats) -> Floats:
    """The axes of a camera that looks straight at these directions, in which a ball is a true circle."""
    forward = directions.mean(axis=0)
    forward /= np.linalg.norm(forward)
    x, y, z = forward
    level = math.hypot(x, y)
    return np.array([forward, (-y / level, x / level, 0), (-x * z / level, -y * z / level, level)])


def _ball(outline: Floats, lens: Lens) -> tuple[float, Floats] | None:
    """The confidence, and the whole circle, if enough of the outline lies on one and none beyond it."""
    width_px = 2 * math.sqrt(_area(outline) / math.pi)
    trusted = (_STRETCHES if width_px >= LEAST_PARTLY_HIDDEN_PX else _STRETCHES[:1]) & _inside_picture(
        outline, lens
    )
    least = blobs.SPOKES * (0.5 if width_px >= LEAST_PARTLY_HIDDEN_PX else 1)
    if not len(trusted := trusted[trusted.sum(axis=1) >= least]):
        return None
    directions = optics.rays(lens, outline)
    axes = _facing(directions)
    # Stereographic coordinates, which keep every circle on the sphere of directions a circle.
    local = directions @ axes.T
    points = (local[:, 1] + 1j * local[:, 2]) / (1 + local[:, 0])
    scale = np.abs(points).mean()
    centres, radii = _fit_circles(points / scale, trusted)

    offsets = points / scale - centres[:, None]
    errors = np.abs(offsets) / radii[:, None] - 1
    smooth = (np.roll(errors, 1, axis=1) + errors + np.roll(errors, -1, axis=1)) / 3
    whole = trusted & np.roll(trusted, 1, axis=1) & np.roll(trusted, -1, axis=1)
    tolerance = min(math.hypot(ROUNDNESS, 2 * RASTER_PX / width_px), LEAST_ROUNDNESS)
    misfit = (
        np.sqrt((np.where(whole, smooth, errors) ** 2 * trusted).sum(axis=1) / trusted.sum(axis=1))
        / tolerance
    )
    turns = np.angle(np.roll(offsets, -1, axis=1) / offsets)
    arc = np.abs((turns * (trusted & np.roll(trusted, -1, axis=1))).sum(axis=1)) / math.tau
    # The less of it that shows, the better it has to fit.
    misfit /= arc.clip(1e-6) ** 1.5
    misfit[(arc < LEAST_ARC) | (smooth.max(axis=1) > 3 * tolerance)] = math.inf
    best = int(misfit.argmin())
    if not misfit[best] <= 1:
        return None
    circle = scale * (centres[best] + radii[best] * np.exp(1j * math.tau * _SPOKE / blobs.SPOKES))
    around = np.stack([1 - np.abs(circle) ** 2, 2 * circle.real, 2 * circle.imag], axis=1) @ axes
    return 1 - 0.5 * float(misfit[best]) ** 2, optics.pixels(lens, around)


def _fit_circles(
    points: NDArray[np.complex128], trusted: NDArray[np.bool_]
) -> tuple[NDArray[np.complex128], Floats]:
    """The centre and radius of the least-squares circle through each choice of points."""
    terms = np.stack([2 * points.real, 2 * points.imag, np.ones(len(points))], axis=1)
    weighted = terms.T * trusted[:, None, :]
    normal = weighted @ terms + 1e-9 * np.eye(3)  # so that points on one line do not raise
    x, y, offset = np.linalg.solve(normal, weighted @ (np.abs(points) ** 2)[:, None])[..., 0].T
    return x + 1j * y, np.sqrt(offset + x * x + y * y)


def _box(outline: Floats, lens: Lens) -> tuple[float, Floats] | None:
    """The confidence and the outline, if its sides are in view and straight."""
    width, height = np.ptp(outline, axis=0)
    if not _inside_picture(outline, lens)[outline[:, 1] < lens.height - 1].all():
        return None
    if min(width, height) < LEAST_WIDTH_PX or max(width, height) > MOST_ELONGATION * min(width, height):
        return None
    boxiness = _hexagon_area(outline) / _area(outline)
    upright = _area(outline) > LEAST_UPRIGHTNESS * width * height
    return (0.8, outline) if upright and LEAST_BOXINESS <= boxiness <= 1.1 else None


def _hexagon_area(outline: Floats) -> float:
    """Of a large hexagon on the outline's points: the largest quadrilateral, and its two best additions."""
    points = outline[:, 0] + 1j * outline[:, 1]
    spans = points[None, :] - points[:, None]
    triangles = (spans.conj()[:, :, None] * spans[:, None, :]).imag / 2  # signed, for every three points
    quadrilaterals = np.ptp(triangles, axis=2)
    start, end = np.unravel_index(quadrilaterals.argmax(), quadrilaterals.shape)
    corners = [start, triangles[start, end].argmin(), end, triangles[start, end].argmax()]
    additions = -triangles[corners, np.roll(corners, -1)].min(axis=1)
    return float(quadrilaterals.max() + np.sort(additions)[2:].sum())
