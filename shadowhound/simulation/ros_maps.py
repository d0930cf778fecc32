"""A ROS occupancy map as a scene, read by the rules of Nav2's map_server. All but free cells are solid."""

import warnings
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from pydantic import BaseModel, BeforeValidator, Field, model_validator

from shadowhound.errors import UserError
from shadowhound.geometry import ORIGIN, Pose
from shadowhound.settings import AnyCase
from shadowhound.simulation.scene import MAX_SHAPES, Angle, Box, Coordinate, Number, Scene
from shadowhound.simulation.solids import body_gap, solids_of
from shadowhound.yaml_files import validated

MAX_PIXELS = 4096 * 4096
FORMATS = ("PPM", "PNG", "BMP")  # what map_saver writes; Pillow counts PGM as PPM
SAVED_UNKNOWN = 205  # map_saver's grey for unknown cells
WALL_HEIGHT = 2.4
START_CLEARANCE = 0.25  # m round the body
START_TRIES = 2000

Cells = NDArray[np.bool_]

# map_saver writes a yaw of -nan when the mapper left the orientation unset, as some do for an unturned map.
Yaw = Annotated[Angle, BeforeValidator(lambda yaw: 0.0 if yaw in ("nan", "-nan") else yaw)]


class _MapFile(BaseModel):
    """Other keys are ignored, as map_server ignores them."""

    image: str = Field(min_length=1)
    resolution: Number = Field(ge=0.001, le=1)
    origin: tuple[Coordinate, Coordinate, Yaw]  # of the picture's bottom left corner
    negate: bool
    occupied_thresh: Number = Field(ge=0, le=1)
    free_thresh: Number = Field(ge=0, le=1)
    mode: Annotated[Literal["trinary", "scale", "raw"], AnyCase] = "trinary"

    @model_validator(mode="after")
    def _check_thresholds(self) -> "_MapFile":
        if self.free_thresh > self.occupied_thresh:
            raise ValueError("free_thresh is above occupied_thresh")
        return self


def map_scene(content: Any, path: Path) -> Scene:
    """`content` is that of the map's YAML file at `path`."""
    spec = validated(_MapFile, content, path)
    free = _free_cells(_read_picture(path.parent / Path(spec.image).expanduser()), spec)[::-1]
    rectangles = _outline(free)
    if len(rectangles) > MAX_SHAPES:
        raise UserError(f"{path}: the map's outline has over {MAX_SHAPES} pieces: crop it or remove speckle")
    origin, cell = Pose(*spec.origin), spec.resolution
    boxes = tuple(
        Box.model_construct(
            at=origin.offset((left + right) / 2 * cell, (bottom + top) / 2 * cell),
            size=((right - left) * cell, (top - bottom) * cell),
            yaw=origin.yaw,
            height=WALL_HEIGHT,
            name="wall",
        )
        for left, right, bottom, top in rectangles.tolist()
    )
    start = _start(free, origin, cell, boxes)
    if start is None:
        raise UserError(
            f"{path}: the map has no free space that the robot fits in: check negate and resolution"
        )
    return validated(Scene, {"name": path.stem, "start": start, "boxes": boxes}, path)


def _read_picture(path: Path) -> Image.Image:
    """As L, RGB or RGBA."""
    too_large = UserError(f"{path}: larger than the limit of {MAX_PIXELS:,} pixels")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)  # our own limit is lower
            with Image.open(path, formats=FORMATS) as picture:
                if picture.width * picture.height > MAX_PIXELS:
                    raise too_large
                if picture.mode.startswith("I"):  # 16 bits, which convert() would clip
                    return Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
                opaque = "L" if picture.mode in ("1", "L") else "RGB"
                return picture.convert("RGBA" if picture.has_transparency_data else opaque)
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        raise UserError(f"{path}: not a PGM, PNG or BMP picture") from None
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises all three for damaged files
        raise UserError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _free_cells(picture: Image.Image, spec: _MapFile) -> Cells:
    pixels = np.atleast_3d(np.asarray(picture))
    grey = pixels[..., :3].mean(axis=2, dtype=np.float32)
    if spec.mode == "raw":
        return np.asarray(grey < 0.5)
    has_alpha = picture.mode == "RGBA"
    shade = (3 * grey + pixels[..., 3]) / 4 if has_alpha and spec.mode == "trinary" else grey
    free: Cells = (shade if spec.negate else 255 - shade) < 255 * spec.free_thresh
    if spec.mode == "trinary":
        # Nav2 saves free_thresh 0.25 beside this grey, which would turn the unknown into open floor.
        free &= grey != SAVED_UNKNOWN
    elif has_alpha:
        free &= pixels[..., 3] == 255
    return free


def _outline(free: Cells) -> NDArray[np.int64]:
    """Rectangles (left, right, bottom, top) over the solid cells, or the outside, next to free ones."""
    padded = np.pad(free, 2)
    near = padded[:-2] | padded[1:-1] | padded[2:]
    near = near[:, :-2] | near[:, 1:-1] | near[:, 2:]
    shell = near & ~padded[1:-1, 1:-1]
    # Runs along each row, then stacks of equal runs in adjacent rows.
    rows, columns = np.nonzero(np.diff(shell, axis=1, prepend=False, append=False))
    runs = np.column_stack([columns[::2], columns[1::2], rows[::2]])
    runs = runs[np.lexsort(runs.T[::-1])]
    continues = (np.diff(runs, axis=0) == (0, 0, 1)).all(axis=1)
    firsts, lasts = np.r_[True, ~continues][: len(runs)], np.r_[~continues, True][: len(runs)]
    return np.column_stack([runs[firsts] - 1, runs[lasts, 2]])  # less the padding


def _start(free: Cells, origin: Pose, cell: float, boxes: tuple[Box, ...]) -> Pose | None:
    """The map frame's zero, where mapping began, or failing that a roomy place near it."""
    solids = solids_of(boxes)
    column, row = (int(value // cell) for value in origin.relative(ORIGIN.position))
    on_map = 0 <= row < free.shape[0] and 0 <= column < free.shape[1]
    if on_map and free[row, column] and body_gap(solids, 0.0, 0.0, 0.0)[0] > 0:
        return ORIGIN
    stride = max(1, int(np.sqrt(free.sum() / START_TRIES)))
    cells = np.argwhere(free[::stride, ::stride]) * stride
    for y, x in cells[np.argsort(np.hypot(*(cells - (row, column)).T), kind="stable")].tolist():
        pose = Pose(*origin.offset((x + 0.5) * cell, (y + 0.5) * cell), origin.yaw)
        if body_gap(solids, *pose)[0] > START_CLEARANCE:
            return pose
    return None
