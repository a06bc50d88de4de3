"""Finding lines of text with a DB (differentiable binarization) detector."""

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

import proa
from pictures import Box, Pixels
from ppocr.models import Model

# The network halves its input five times.
STRIDE = 32
# Text that touches the edge of the input is often missed.
MARGIN = 16
# The cost follows the area. Capping that, and not the longer side, keeps a long receipt legible.
MAX_PIXELS = 1_000_000
MAX_SIDE = 4000
# In pixels of the network's input. Anything thinner is a speck or a rule.
MIN_THICKNESS = 3
# Added to a box, as a share of its thickness. Cut any closer, lines lose spaces and full stops.
CLEARANCE = 0.2


class Detector:
    def __init__(self, model: Model) -> None:
        normalize, after = model.before("NormalizeImage"), model.after()
        mean = normalize.get("mean", [0.485, 0.456, 0.406])
        std = normalize.get("std", [0.229, 0.224, 0.225])
        self._engine = model.load(proa.Pixels(scale=1 / 255, mean=mean, std=std))
        shapes = [output.shape for output in self._engine.outputs]
        if len(shapes) != 1 or len(shapes[0]) != 4 or shapes[0][1] != 1:
            raise ValueError(f"{model.path} is not a text detector: its outputs are {shapes}")
        self._pixel_threshold = after.get("thresh", 0.3)
        self._box_threshold = after.get("box_thresh", 0.6)
        self._unclip_ratio = after.get("unclip_ratio", 1.5)

    def find_lines(self, pixels: Pixels) -> list[Box]:
        """Returns a box around each line, in reading order."""
        size = np.array(pixels.shape[1::-1])
        scale = min(1, math.sqrt(MAX_PIXELS / size.prod()), MAX_SIDE / size.max())
        reduced = np.maximum(1, np.round(size * scale)).astype(int)
        page = _with_margins(cv2.resize(pixels, reduced.tolist(), interpolation=cv2.INTER_AREA))

        (maps,) = self._engine.run({self._engine.inputs[0].name: page[None]}).values()
        probability = maps[0, 0]

        is_text = (probability > self._pixel_threshold).astype(np.uint8)
        outlines, _ = cv2.findContours(is_text, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
        boxes = [box for o in outlines if (box := self._box_around(o, probability)) is not None]
        return in_reading_order([((b - MARGIN) * size / reduced).astype(np.float32) for b in boxes])

    def _box_around(self, outline: NDArray[Any], probability: NDArray[np.float32]) -> Box | None:
        centre, (width, height), angle = cv2.minAreaRect(outline)
        if min(width, height) < MIN_THICKNESS:
            return None
        if _mean_inside(outline, probability) < self._box_threshold:
            return None
        # The network marks only a line's core, which training shrank by this rule.
        growth = self._unclip_ratio * width * height / (width + height)
        growth += CLEARANCE * (min(width, height) + growth)
        return _from_top_left(cv2.boxPoints((centre, (width + growth, height + growth), angle)))


def in_reading_order(boxes: list[Box]) -> list[Box]:
    """Top to bottom, and left to right among boxes that share a row."""
    rows: list[list[Box]] = []
    for box in sorted(boxes, key=_middle):
        if rows and _middle(box) - _middle(rows[-1][0]) < math.dist(box[0], box[3]) / 2:
            rows[-1].append(box)
        else:
            rows.append([box])
    return [box for row in rows for box in sorted(row, key=lambda box: float(box[0, 0]))]


def _middle(box: Box) -> float:
    return float(box[:, 1].mean())


def _with_margins(pixels: NDArray[Any]) -> NDArray[Any]:
    """Surrounds the picture with its own paper colour, up to a multiple of the stride."""
    bottom, right = (MARGIN + -(side + 2 * MARGIN) % STRIDE for side in pixels.shape[:2])
    paper = np.median(pixels[::8, ::8], axis=(0, 1)).tolist()
    return cv2.copyMakeBorder(
        pixels, MARGIN, bottom, MARGIN, right, cv2.BORDER_CONSTANT, value=paper
    )


def _mean_inside(outline: NDArray[Any], values: NDArray[np.float32]) -> float:
    left, top, width, height = cv2.boundingRect(outline)
    inside = np.zeros((height, width), np.uint8)
    cv2.fillPoly(inside, [outline], (1,), offset=(-left, -top))
    return float(values[top : top + height, left : left + width][inside == 1].mean())


def _from_top_left(corners: NDArray[Any]) -> Box:
    """Starts clockwise corners at the side that runs most nearly left to right."""
    sides = np.roll(corners, -1, axis=0) - corners
    first = np.argmax(sides[:, 0] / np.hypot(sides[:, 0], sides[:, 1]))
    return np.roll(corners, -first, axis=0)
