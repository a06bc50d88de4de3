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
    engine: proa.Engine
    settings: dict[str, Any]

    @classmethod
    def load(cls, path: Path, threads: int | None) -> "Model":
        engine = proa.load(path, threads=threads)
        if (len(engine.inputs), len(engine.outputs)) != (1, 1):
            raise ValueError(f"{path} is not a PP-OCR model, which has one input and one output")
        file = (path if path.is_dir() else path.parent) / SETTINGS_FILE
        return cls(path, engine, _read_settings(file) if file.exists() else {})

    def run(self, batch: Any) -> Any:
        (output,) = self.engine.run({self.engine.inputs[0].name: batch}).values()
        return output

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
