"""Finding a PP-OCR model, and the settings that come with it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

import hub
import proa

OFFICIAL_DETECTOR = "PaddlePaddle/PP-OCRv5_mobile_det"
OFFICIAL_RECOGNIZER = "PaddlePaddle/PP-OCRv5_mobile_rec"
SETTINGS_FILE = "inference.yml"


def download(repository: str) -> Path:
    """Returns the folder of an official model."""
    files = ("inference.json", "inference.pdiparams", SETTINGS_FILE)
    (folder,) = {hub.download(repository, file).parent for file in files}
    return folder


@dataclass(frozen=True)
class Model:
    """A network with one input and one output, and its `inference.yml` if it has one."""

    path: Path
    threads: int | None
    settings: dict[str, Any]

    @classmethod
    def find(cls, path: Path, threads: int | None) -> "Model":
        file = (path if path.is_dir() else path.parent) / SETTINGS_FILE
        return cls(path, threads, _read_settings(file) if file.exists() else {})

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


def _read_settings(file: Path) -> dict[str, Any]:
    try:
        # The Python parser takes a second over a recognizer's dictionary.
        settings = yaml.load(file.read_bytes(), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"{file} is not valid YAML: {error}") from error
    if not isinstance(settings, dict):
        raise ValueError(f"{file} does not hold a table of settings")
    return settings
