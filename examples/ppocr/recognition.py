"""Reading one line of text with a CTC recognizer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from ppocr.models import SETTINGS_FILE, Model
from ppocr.pictures import Box, Pixels

# For a model that says nothing of its own. It has been 48 since PP-OCRv3.
DEFAULT_HEIGHT = 48
MIN_WIDTH, MAX_WIDTH = 16, 4000
# A box this much taller than it is wide holds vertical writing.
VERTICAL_ASPECT = 1.5


@dataclass(frozen=True)
class Line:
    text: str
    confidence: float
    box: Box


class Recognizer:
    def __init__(self, model: Model, dictionary: Path | None = None) -> None:
        shape = model.engine.outputs[0].shape
        if len(shape) != 3 or not isinstance(classes := shape[2], int):
            raise ValueError(f"{model.path} is not a text recognizer: its output is {shape}")
        characters = _characters(model, dictionary)
        if classes - len(characters) not in (1, 2):
            raise ValueError(
                f"the dictionary has {len(characters)} characters, "
                f"but {model.path} needs {classes - 2}"
            )
        self._model = model
        # The first class is CTC's blank. Most models add a space after the dictionary.
        self._alphabet = ["", *characters, " "]
        self._height = _line_height(model)

    def read(self, pixels: Pixels, box: Box) -> Line:
        """Runs the line alone, at its own width. Padding it into a batch could change its text."""
        strip = _cut_out(pixels, box)
        width = round(self._height * strip.shape[1] / strip.shape[0])
        strip = cv2.resize(strip, (min(max(width, MIN_WIDTH), MAX_WIDTH), self._height))
        normalized = strip.transpose(2, 0, 1)[None] / np.float32(127.5) - 1
        probabilities = self._model.run(normalized)[0]

        best = probabilities.argmax(axis=1)
        (starts,) = np.nonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        text = "".join(self._alphabet[index] for index in best[starts]).strip()
        return Line(text, float(probabilities[starts, best[starts]].mean()) if text else 0.0, box)


def _cut_out(pixels: Pixels, box: Box) -> NDArray[Any]:
    width, height = (max(1, round(math.dist(box[0], corner))) for corner in (box[1], box[3]))
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    transform = cv2.getPerspectiveTransform(box, upright)
    strip = cv2.warpPerspective(
        pixels, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return np.rot90(strip) if height >= VERTICAL_ASPECT * width else strip


def _line_height(model: Model) -> int:
    if shape := model.before("RecResizeImg").get("image_shape"):
        return int(shape[1])
    declared = model.engine.inputs[0].shape[2]
    return declared if isinstance(declared, int) else DEFAULT_HEIGHT


def _characters(model: Model, dictionary: Path | None) -> list[str]:
    if dictionary:
        return _lines(dictionary.read_text(encoding="utf-8-sig"))
    if listed := model.after().get("character_dict"):
        return [str(character) for character in listed]
    if embedded := model.engine.metadata.get("character"):
        return _lines(embedded)
    raise ValueError(
        f"{model.path} has no dictionary in its metadata or in an {SETTINGS_FILE}; "
        "name one with --dictionary"
    )


def _lines(text: str) -> list[str]:
    # Not splitlines(), which also breaks at characters that a dictionary may list.
    return text.removesuffix("\n").split("\n")
