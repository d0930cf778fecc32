"""Which models look through the camera."""

import os
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, Field, model_validator
from pydantic_settings import NoDecode

from shadowhound.errors import UserError
from shadowhound.perception.models import Models
from shadowhound.pretrained import require
from shadowhound.settings import Settings, UserPath


def _names(value: object) -> object:
    return (
        value.lower().replace("color", "colour").replace(",", " ").split()
        if isinstance(value, str)
        else value
    )


Detectors = Annotated[tuple[Literal["colour", "owlvit", "yolo"], ...], NoDecode, BeforeValidator(_names)]


def _folder_in_full(model: str) -> str:
    """So that a child process finds it from any working directory."""
    folder = Path(model).expanduser()
    return str(folder.absolute()) if folder.is_dir() else model


class CameraEmbeddingSettings(Settings):
    """The brainstem embeds views with this model, and the cortex searches them with it."""

    camera_embedding_model: Annotated[str, AfterValidator(_folder_in_full)] = "google/siglip-base-patch16-224"


class PerceptionSettings(CameraEmbeddingSettings):
    detectors: Detectors = ()  # by default colour, and yolo if it has a file
    owlvit_model: str = "google/owlvit-base-patch32"
    owlvit_threshold: float = Field(0.12, gt=0, lt=1)
    yolo_model: UserPath | None = None
    yolo_threshold: float = Field(0.4, gt=0, lt=1)
    camera_embedding: bool = False
    perception_threads: int = Field(default_factory=lambda: max((os.cpu_count() or 1) // 2, 1), ge=1, le=256)
    verify: bool = False  # ask a cortex's vision-language model before announcing a find

    @model_validator(mode="after")
    def _check_yolo(self) -> "PerceptionSettings":
        if "yolo" in self.detectors and not self.yolo_model:
            raise ValueError("the yolo detector needs an ONNX file: name it in SHADOWHOUND_YOLO_MODEL")
        return self

    def models(self) -> Models:
        """Raises UserError if one is not installed, so that a service does not start blind."""
        if "owlvit" in self.detectors or self.camera_embedding:
            purpose = "SHADOWHOUND_CAMERA_EMBEDDING" if self.camera_embedding else "The owlvit detector"
            require(purpose, "perception", "torch", "transformers", "sentencepiece")
        if self.yolo_model:
            require("The yolo detector", "perception", "onnxruntime")
            if not self.yolo_model.is_file():
                raise UserError(f"the YOLO model {self.yolo_model} is not a file")
        names = self.detectors or ("colour", "yolo")
        return Models(
            colour="colour" in names,
            yolo=str(self.yolo_model) if "yolo" in names and self.yolo_model else None,
            yolo_threshold=self.yolo_threshold,
            owlvit=self.owlvit_model if "owlvit" in names else None,
            owlvit_threshold=self.owlvit_threshold,
            embedder=self.camera_embedding_model if self.camera_embedding else None,
            threads=self.perception_threads,
        )
