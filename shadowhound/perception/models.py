"""The detectors and the embedder that were chosen, as plain data that another process can open."""

from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:  # reading the settings loads neither NumPy nor Pillow
    from shadowhound.perception.detector import Detector


class Models(Struct, frozen=True, kw_only=True):
    """A model that is None is not used."""

    colour: bool
    yolo: str | None
    yolo_threshold: float
    owlvit: str | None
    owlvit_threshold: float
    embedder: str | None
    threads: int

    def open_detectors(self) -> list["Detector"]:
        from shadowhound.perception.colour import ColourDetector
        from shadowhound.perception.owlvit import OwlVitDetector
        from shadowhound.perception.yolo import YoloDetector

        detectors: list[Detector] = [ColourDetector()] if self.colour else []
        if self.yolo:
            detectors.append(YoloDetector(Path(self.yolo), self.yolo_threshold, self.threads))
        if self.owlvit:
            detectors.append(OwlVitDetector(self.owlvit, self.owlvit_threshold))
        return detectors
