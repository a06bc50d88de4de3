"""Reads the text on a page with PP-OCR, and saves a picture with a box around each line."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter

from PIL import Image

import hub
import proa
from ppocr import models, pictures
from ppocr.detection import Detector
from ppocr.recognition import Recognizer

# Below this, a "line" is usually a pattern that the detector mistook for text.
MIN_CONFIDENCE = 0.5


def read_page(options: argparse.Namespace) -> None:
    picture = pictures.read_picture(options.image) if options.image else pictures.draw_sample()
    pixels = pictures.to_pixels(picture)
    det = options.det or models.download(models.OFFICIAL_DETECTOR)
    rec = options.rec or models.download(models.OFFICIAL_RECOGNIZER)

    start = perf_counter()
    detector = Detector(models.Model.find(det, options.threads))
    recognizer = Recognizer(models.Model.find(rec, options.threads), options.dictionary)
    loaded = perf_counter()
    boxes = detector.find_lines(pixels)
    detected = perf_counter()
    lines = recognizer.read(pixels, boxes)
    finished = perf_counter()

    lines = [line for line in lines if line.confidence >= MIN_CONFIDENCE]
    for line in lines:
        print(f"{line.confidence:.2f}  {line.text}", flush=True)
    print(
        f"\nLines read: {len(lines)}. Loading took {1e3 * (loaded - start):.0f} ms, detection "
        f"{1e3 * (detected - loaded):.0f} ms and recognition {1e3 * (finished - detected):.0f} ms.",
        file=sys.stderr,
    )
    pictures.draw_boxes(picture, (line.box for line in lines)).save(options.output)
    print(f"The boxes are drawn in {options.output}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("image", nargs="?", type=Path, help="the picture to read (default: a sample page)")
    model = "a Paddle model's folder or an ONNX file (default: {} from the Hugging Face hub)"
    add("--det", type=Path, help=f"the detector: {model.format(models.OFFICIAL_DETECTOR)}")
    add("--rec", type=Path, help=f"the recognizer: {model.format(models.OFFICIAL_RECOGNIZER)}")
    add("--dictionary", type=Path, help="the recognizer's characters, one to a line")
    add("--output", type=Path, default=Path("ocr-boxes.png"), help="default: %(default)s")
    add("--threads", type=int, help="default: one for each physical core")
    try:
        read_page(parser.parse_args(argv))
    except hub.RefusedError as error:
        print(f"ocr: {error}\nName models of your own with --det and --rec.", file=sys.stderr)
        return hub.REFUSED_STATUS
    except (proa.Error, OSError, ValueError, Image.DecompressionBombError) as error:
        print(f"ocr: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
