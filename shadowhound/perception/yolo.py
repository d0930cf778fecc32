"""A YOLO model of the user's, as Ultralytics exports it to ONNX."""

import ast
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from shadowhound.errors import UserError
from shadowhound.perception.box import WHOLE, Box
from shadowhound.perception.detector import Picture, Spotted, strongest

PADDING = (114, 114, 114)  # the grey round the pictures that it was trained on
SAME_OBJECT = 0.5
MAX_CANDIDATES = 300
EXPORT = "export it with `yolo export format=onnx`"


class YoloDetector:
    name = "yolo"
    slow = False
    smallest = 1 / 32

    def __init__(self, path: Path, threshold: float, threads: int) -> None:
        self._path, self._threshold = path, threshold
        self._session = _open(path, threads)
        image, about = self._session.get_inputs()[0], self._session.get_modelmeta().custom_metadata_map
        self._input, self._dtype = image.name, np.float16 if "float16" in image.type else np.float32
        try:
            names = ast.literal_eval(about["names"])
            self._names = [str(names[index]).replace("_", " ") for index in range(len(names))]
            self._height, self._width = map(int, ast.literal_eval(about["imgsz"]))
        except (KeyError, ValueError, SyntaxError, TypeError):
            raise UserError(f"{path} does not name its classes and its picture size: {EXPORT}") from None
        if about.get("task", "detect") not in ("detect", "segment", "pose"):
            raise UserError(f"{path} is for the task {about['task']!r}, which gives no upright boxes")
        self.labels: Sequence[str] | None = self._names
        self.detect(Picture(Image.new("RGB", (self._width, self._height), PADDING)))  # a misfit fails now

    def detect(self, picture: Picture, wanted: Sequence[str] = ()) -> list[Spotted]:
        fitted = ImageOps.contain(picture.image, (self._width, self._height), Image.Resampling.BILINEAR)
        corner = (self._width - fitted.width) // 2, (self._height - fitted.height) // 2
        padded = Image.new("RGB", (self._width, self._height), PADDING)
        padded.paste(fitted, corner)
        batch = (np.asarray(padded, np.float32) / 255).transpose(2, 0, 1)[None].astype(self._dtype)
        try:
            output = self._session.run(None, {self._input: batch})[0][0].astype(np.float32)
        except Exception as error:  # ONNX Runtime's errors have no common base
            raise UserError(f"{self._path} does not take one RGB picture: {_first_line(error)}") from None
        corners, scores, classes = self._decode(output)
        corners = (corners - corner * 2) / (fitted.size * 2)
        (sure,) = np.nonzero((scores >= self._threshold) & np.isfinite(corners).all(axis=1))
        spotted = [
            Spotted(self._names[classes[row]], float(scores[row]), Box(*corners[row].tolist()).within(WHOLE))
            for row in sure[np.argsort(-scores[sure])[:MAX_CANDIDATES]]
        ]
        return strongest([found for found in spotted if found.box.area], SAME_OBJECT, by_label=True)

    def _decode(self, output: NDArray[np.float32]) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any]]:
        """Corners in pixels, scores and classes."""
        count = len(self._names)
        rows, columns = output.shape if output.ndim == 2 else (0, 0)
        if rows > columns >= 6 and output[:, 5].max() < count and (output[:, 5] % 1 == 0).all():
            # YOLOv10, YOLO26 and `nms=True`: a row a box, of two corners, a score and a class.
            return output[:, :4], output[:, 4], output[:, 5].astype(int)
        if columns > rows >= 4 + count:
            # YOLOv8 and YOLO11: a column an anchor, of centre, size and a score for each class.
            centres, sizes, scores = output[:2].T, output[2:4].T, output[4 : 4 + count]
            return np.hstack([centres - sizes / 2, centres + sizes / 2]), scores.max(0), scores.argmax(0)
        raise UserError(f"{self._path} gives {output.shape}, not boxes of {count} classes: {EXPORT}")


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]


def _open(path: Path, threads: int) -> Any:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    here = onnxruntime.get_available_providers()
    providers = [name for name in ("CUDAExecutionProvider", "CPUExecutionProvider") if name in here]
    try:
        return onnxruntime.InferenceSession(path, options, providers)
    except Exception as error:
        raise UserError(f"{path} is not an ONNX model ({_first_line(error)[-80:]}): {EXPORT}") from None
