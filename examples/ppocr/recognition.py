"""Reading one line of text with a CTC recognizer."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import proa
import settings
from pictures import Box, Pixels
from ppocr.models import Model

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
        self._engine = model.load(proa.Pixels(mean=127.5, std=127.5), argmax=-1)
        shape = self._engine.outputs[0].shape
        classes = int(self._engine.metadata.get(f"{self._engine.outputs[0].name}.classes", 0))
        if len(shape) != 2 or not classes:
            raise ValueError(f"{model.path} is not a text recognizer: its output is {shape}")
        characters = _characters(model, self._engine, dictionary)
        if classes - len(characters) not in (1, 2):
            raise ValueError(
                f"the dictionary has {len(characters)} characters, "
                f"but {model.path} needs {classes - 2}"
            )
        # The first class is CTC's blank. Most models add a space after the dictionary.
        self._alphabet = ["", *characters, " "]
        self._height = _line_height(model, self._engine)

    def read(self, pixels: Pixels, boxes: list[Box]) -> list[Line]:
        """Runs each line at its own width. Padding it into a batch could change its text."""
        name = self._engine.inputs[0].name
        results = self._engine.run_many({name: self._strip(pixels, box)[None]} for box in boxes)
        return [
            self._decode(*(steps[0] for steps in result.values()), box=box)
            for result, box in zip(results, boxes, strict=True)
        ]

    def _strip(self, pixels: Pixels, box: Box) -> NDArray[Any]:
        strip = _cut_out(pixels, box)
        width = round(self._height * strip.shape[1] / strip.shape[0])
        return cv2.resize(strip, (min(max(width, MIN_WIDTH), MAX_WIDTH), self._height))

    def _decode(self, best: NDArray[Any], probability: NDArray[Any], *, box: Box) -> Line:
        (starts,) = np.nonzero((best != 0) & (np.diff(best, prepend=0) != 0))
        text = "".join(self._alphabet[index] for index in best[starts]).strip()
        return Line(text, float(probability[starts].mean()) if text else 0.0, box)


def _cut_out(pixels: Pixels, box: Box) -> NDArray[Any]:
    width, height = (max(1, round(math.dist(box[0], corner))) for corner in (box[1], box[3]))
    upright = np.array([[0, 0], [width, 0], [width, height], [0, height]], np.float32)
    transform = cv2.getPerspectiveTransform(box, upright)
    strip = cv2.warpPerspective(
        pixels, transform, (width, height), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
    )
    return np.rot90(strip) if height >= VERTICAL_ASPECT * width else strip


def _line_height(model: Model, engine: proa.Engine) -> int:
    if shape := model.before("RecResizeImg").get("image_shape"):
        return int(shape[1])
    declared = engine.inputs[0].shape[1]
    return declared if isinstance(declared, int) else DEFAULT_HEIGHT


def _characters(model: Model, engine: proa.Engine, dictionary: Path | None) -> list[str]:
    if dictionary:
        return _lines(dictionary.read_text(encoding="utf-8-sig"))
    if listed := model.after().get("character_dict"):
        return [str(character) for character in listed]
    if embedded := engine.metadata.get("character"):
        return _lines(embedded)
    raise ValueError(
        f"{model.path} has no dictionary in its metadata or in an {settings.FILE}; "
        "name one with --dictionary"
    )


def _lines(text: str) -> list[str]:
    # Not splitlines(), which also breaks at characters that a dictionary may list.
    return text.removesuffix("\n").split("\n")
