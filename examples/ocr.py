"""Reads the text in a picture or a folder with PP-OCR, and draws a box around each line."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from PIL import Image
from tqdm import tqdm

import hub
import pictures
import proa
from ppocr import models
from ppocr.detection import Detector
from ppocr.recognition import Recognizer

# Below this, a "line" is usually a pattern that the detector mistook for text.
MIN_CONFIDENCE = 0.5
FAILURES = (proa.Error, OSError, ValueError, Image.DecompressionBombError)


class Reader:
    def __init__(self, options: argparse.Namespace) -> None:
        det = options.det or hub.download_model(models.OFFICIAL_DETECTOR)
        rec = options.rec or hub.download_model(models.OFFICIAL_RECOGNIZER)
        start = perf_counter()
        self._detector = Detector(models.Model.find(det, options.threads))
        self._recognizer = Recognizer(models.Model.find(rec, options.threads), options.dictionary)
        self._loading, self._detecting, self._recognizing = perf_counter() - start, 0.0, 0.0
        self._count = 0

    def read(self, picture: Image.Image, output: Path) -> list[str]:
        """Saves the picture with its boxes, and returns each line after its confidence."""
        pixels = pictures.to_pixels(picture)
        start = perf_counter()
        boxes = self._detector.find_lines(pixels)
        detected = perf_counter()
        lines = self._recognizer.read(pixels, boxes)
        self._detecting += detected - start
        self._recognizing += perf_counter() - detected

        lines = [line for line in lines if line.confidence >= MIN_CONFIDENCE]
        self._count += len(lines)
        pictures.draw_boxes(picture, (line.box for line in lines)).save(output)
        return [f"{line.confidence:.2f}  {line.text}" for line in lines]

    def report(self, output: Path) -> None:
        print(
            f"\nLines read: {self._count}. Loading took {1e3 * self._loading:.0f} ms, detection "
            f"{1e3 * self._detecting:.0f} ms and recognition {1e3 * self._recognizing:.0f} ms.\n"
            f"The boxes are drawn in {output}",
            file=sys.stderr,
        )


def read_page(options: argparse.Namespace) -> int:
    picture = pictures.read_picture(options.image) if options.image else pictures.draw_sample()
    reader = Reader(options)
    for line in reader.read(picture, options.output):
        print(line, flush=True)
    reader.report(options.output)
    return 0


def read_folder(options: argparse.Namespace) -> int:
    """Goes on past a picture that cannot be read, and then returns 1."""
    files = pictures.pictures_in(options.image)
    reader = Reader(options)
    output = options.output.with_suffix("")
    output.mkdir(parents=True, exist_ok=True)
    status = 0
    for file in tqdm(files, unit="picture"):
        try:
            for line in reader.read(pictures.read_picture(file), output / f"{file.name}.png"):
                tqdm.write(f"{file.name}  {line}")
        except FAILURES as error:
            tqdm.write(f"ocr: {file}: {error}", sys.stderr)
            status = 1
    reader.report(output)
    return status


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "image",
        nargs="?",
        type=Path,
        help="a picture, or a folder of them (default: a sample page)",
    )
    model = "a Paddle model's folder or an ONNX file (default: {} from the Hugging Face hub)"
    add("--det", type=Path, help=f"the detector: {model.format(models.OFFICIAL_DETECTOR)}")
    add("--rec", type=Path, help=f"the recognizer: {model.format(models.OFFICIAL_RECOGNIZER)}")
    add("--dictionary", type=Path, help="the recognizer's characters, one to a line")
    add("--output", type=Path, default=Path("ocr-boxes.png"), help="default: %(default)s")
    add("--threads", type=int, help="default: one for each physical core")
    options = parser.parse_args(argv)
    try:
        is_folder = options.image is not None and options.image.is_dir()
        return read_folder(options) if is_folder else read_page(options)
    except hub.RefusedError as error:
        print(f"ocr: {error}\nName models of your own with --det and --rec.", file=sys.stderr)
        return hub.REFUSED_STATUS
    except FAILURES as error:
        print(f"ocr: {error}", file=sys.stderr)
        return 1


if __name__ == "__main__":
    sys.exit(main())
