"""Finding a PP-OCR model, and the settings that come with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import proa
import settings

OFFICIAL_DETECTOR = "PaddlePaddle/PP-OCRv5_mobile_det"
OFFICIAL_RECOGNIZER = "PaddlePaddle/PP-OCRv5_mobile_rec"


@dataclass(frozen=True)
class Model:
    """A network with one input and one output, and its `inference.yml` if it has one."""

    path: Path
    threads: int | None
    settings: dict[str, Any]

    @classmethod
    def find(cls, path: Path, threads: int | None) -> "Model":
        return cls(path, threads, settings.beside(path))

    def load(self, pixels: proa.Pixels, argmax: int | None = None) -> proa.Engine:
        """An engine that takes the picture's own bytes."""
        return proa.load(self.path, threads=self.threads, images=pixels, argmax=argmax)

    def before(self, step: str) -> dict[str, Any]:
        """The settings of one step of pre-processing."""
        steps = self.settings.get("PreProcess", {}).get("transform_ops", [])
        return next((entry[step] for entry in steps if step in entry), None) or {}

    def after(self) -> dict[str, Any]:
        """The settings of post-processing."""
        return self.settings.get("PostProcess") or {}
