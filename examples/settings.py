"""The settings that an exported Paddle model has beside it."""

from pathlib import Path
from typing import Any

import yaml

FILE = "inference.yml"
# PaddleDetection's own exports have the second name.
_NAMES = (FILE, "infer_cfg.yml")


def beside(model: Path) -> dict[str, Any]:
    """Those in the model's folder. Empty if there are none."""
    folder = model if model.is_dir() else model.parent
    return next((_read(folder / name) for name in _NAMES if (folder / name).exists()), {})


def _read(file: Path) -> dict[str, Any]:
    try:
        # The Python parser takes a second over a recognizer's dictionary.
        settings = yaml.load(file.read_bytes(), yaml.CSafeLoader)
    except yaml.YAMLError as error:
        raise ValueError(f"{file} is not valid YAML: {error}") from error
    if not isinstance(settings, dict):
        raise ValueError(f"{file} does not hold a table of settings")
    return settings
