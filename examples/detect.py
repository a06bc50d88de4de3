"""Finds objects with a PaddleDetection model, and saves a picture with their boxes and labels."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

import hub
import pictures
import proa
import settings

OFFICIAL_MODEL = "PaddlePaddle/PP-DocLayout-S"
IMAGENET = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
# A row is a class, a score, and the left, top, right and bottom of a box.
ROW_SIZE = 6


@dataclass(frozen=True)
class Detection:
    label: str
    score: float
    box: tuple[float, ...]


class Detector:
    def __init__(self, model: Path, threads: int | None) -> None:
        self._model = model
        self._engine = proa.load(model, threads=threads)
        shapes = {info.name: info.shape for info in self._engine.inputs}
        if len(shapes.get("image", ())) != 4:
            raise ValueError(f"{model} is not a detector: its inputs are {shapes}")
        own = settings.beside(model)
        self._steps = own.get("Preprocess") or _default_steps(shapes["image"][2:])
        self._labels = dict(enumerate(own.get("label_list", [])))
        self.threshold = float(own.get("draw_threshold", 0.5))

    def find(self, picture: Image.Image) -> list[Detection]:
        """Returns those that reach the threshold, the best first, in the picture's own pixels."""
        offered = _prepared(np.asarray(picture), self._steps)
        names = [info.name for info in self._engine.inputs]
        first, *_ = self._engine.run({n: offered[n] for n in names if n in offered}).values()
        rows = first.values if isinstance(first, proa.Ragged) else first
        # Paddle 1 marks an empty result with a lone -1.
        if rows.size <= 1:
            return []
        if rows.shape[1:] != (ROW_SIZE,):
            raise ValueError(f"{self._model} does not end in boxes: its output is {rows.shape}")
        # A model that is not told the picture's size gives fractions of it.
        scale = np.tile(picture.size, 2) if names == ["image"] else 1
        return [
            Detection(self._label(int(row[0])), float(row[1]), tuple((row[2:] * scale).tolist()))
            for row in rows[np.argsort(-rows[:, 1], kind="stable")]
            if row[0] >= 0 and row[1] >= self.threshold
        ]

    def _label(self, index: int) -> str:
        return str(self._labels.get(index, index))


def _default_steps(size: Sequence[int | str]) -> list[dict[str, Any]]:
    resize = [{"type": "Resize", "target_size": size, "keep_ratio": False}]
    is_fixed = all(isinstance(side, int) for side in size)
    return [*(resize if is_fixed else []), {"type": "NormalizeImage", **IMAGENET}]


def _prepared(rgb: NDArray[Any], steps: list[dict[str, Any]]) -> dict[str, NDArray[np.float32]]:
    """All the inputs that a detector may ask for, as a batch of one."""
    image, resized = rgb, rgb.shape[:2]
    for step in steps:
        match step:
            case {"type": "Resize", "target_size": [height, width]}:
                if step.get("keep_ratio", True):
                    size = np.array(image.shape[:2])
                    scale = (np.sort([height, width]) / np.sort(size)).min()
                    height, width = np.maximum(1, np.round(size * scale)).astype(int).tolist()
                interpolation = step.get("interp", cv2.INTER_LINEAR)
                image = cv2.resize(image, (width, height), interpolation=interpolation)
                resized = image.shape[:2]
            case {"type": "NormalizeImage", "mean": mean, "std": std}:
                image = image / (255 if step.get("is_scale", True) else 1)
                if step.get("norm_type", "mean_std") == "mean_std":
                    image = (image - mean) / std
            case {"type": "PadStride", "stride": stride}:
                padding = [(0, -side % max(stride, 1)) for side in image.shape[:2]]
                image = np.pad(image, [*padding, (0, 0)])
            case {"type": "Permute"}:
                pass  # Done last, below.
            case _:
                raise ValueError(f"this example lacks the pre-processing step {step}")
    inputs = {
        "image": image.transpose(2, 0, 1),
        "im_shape": np.array(resized),
        "scale_factor": np.divide(resized, rgb.shape[:2]),
    }
    return {name: array[None].astype(np.float32) for name, array in inputs.items()}


def draw(picture: Image.Image, detections: list[Detection]) -> Image.Image:
    corners = [[0, 1], [2, 1], [2, 3], [0, 3]]
    marked = pictures.draw_boxes(picture, (np.take(found.box, corners) for found in detections))
    pen = ImageDraw.Draw(marked)
    for found in detections:
        label = f"{found.label} {found.score:.2f}"
        pen.text((found.box[0], found.box[1]), label, "white", stroke_width=2, stroke_fill="black")
    return marked


def detect(options: argparse.Namespace) -> None:
    picture = pictures.read_picture(options.image) if options.image else pictures.draw_sample()
    detector = Detector(options.model or hub.download_model(OFFICIAL_MODEL), options.threads)
    if options.threshold is not None:
        detector.threshold = options.threshold
    detections = detector.find(picture)
    for found in detections:
        print(f"{found.score:.2f}", *(f"{side:6.0f}" for side in found.box), f" {found.label}")
    draw(picture, detections).save(options.output)
    print(f"Objects found: {len(detections)}. They are drawn in {options.output}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("image", nargs="?", type=Path, help="the picture (default: a sample page)")
    add("--model", type=Path, help=f"default: {OFFICIAL_MODEL} from the Hugging Face hub")
    add("--threshold", type=float, help="the lowest score (default: the model's own, or 0.5)")
    add("--output", type=Path, default=Path("detect-boxes.png"), help="default: %(default)s")
    add("--threads", type=int, help="default: one for each physical core")
    try:
        detect(parser.parse_args(argv))
    except hub.RefusedError as error:
        print(f"detect: {error}\nName a model of your own with --model.", file=sys.stderr)
        return hub.REFUSED_STATUS
    except (proa.Error, OSError, ValueError, Image.DecompressionBombError) as error:
        print(f"detect: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
