"""Reading and drawing pictures."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps, ImageStat

# Height x width x BGR, the order that PP-OCR was trained on.
Pixels = NDArray[np.uint8]
# Four (x, y) corners, clockwise from the top left.
Box = NDArray[np.float32]

# More detail than this does not help to read a line, and OpenCV warps no more than 32,767 pixels.
MAX_SIDE = 8192

SAMPLE_LINES = (
    "Notice to Mariners",
    "The north channel reopens on 14 March.",
    "Keep the red buoys to starboard when entering,",
    "and hold your speed below 6 knots.",
    "Pilots board one mile east of the lighthouse.",
    "Harbour dues are 25 dollars for each night.",
)


def pictures_in(folder: Path) -> list[Path]:
    """The files that are named like pictures, in order."""
    readable = {
        suffix for suffix, kind in Image.registered_extensions().items() if kind in Image.OPEN
    }
    if not (files := sorted(file for file in folder.iterdir() if file.suffix.lower() in readable)):
        raise ValueError(f"{folder} holds no pictures")
    return files


def read_picture(path: Path) -> Image.Image:
    """Returns the picture as a viewer shows it: upright, opaque and in RGB."""
    with Image.open(path) as stored:
        picture = ImageOps.exif_transpose(stored)
    if picture.mode.startswith("I"):
        # Pillow clips 16-bit grey to 8 bits, where it should scale it.
        grey = np.asarray(picture, np.float32)
        picture = Image.fromarray((grey * (255 / max(grey.max(), 1))).astype(np.uint8))
    if picture.has_transparency_data:
        picture = _on_contrasting_ground(picture.convert("RGBA"))
    picture = picture.convert("RGB")
    picture.thumbnail((MAX_SIDE, MAX_SIDE))
    return picture


def _on_contrasting_ground(picture: Image.Image) -> Image.Image:
    ink = ImageStat.Stat(picture.convert("L"), mask=picture.getchannel("A"))
    is_light = ink.sum[0] > 127 * ink.count[0]
    ground = Image.new("RGBA", picture.size, "black" if is_light else "white")
    return Image.alpha_composite(ground, picture)


def draw_sample() -> Image.Image:
    page = Image.new("RGB", (900, 520), "ivory")
    pen = ImageDraw.Draw(page)
    title, *body = SAMPLE_LINES
    pen.text((60, 50), title, "navy", ImageFont.load_default(56))
    for index, line in enumerate(body):
        pen.text((60, 165 + 60 * index), line, "black", ImageFont.load_default(34))
    return page


def to_pixels(picture: Image.Image) -> Pixels:
    return np.ascontiguousarray(np.asarray(picture)[..., ::-1])


def draw_boxes(picture: Image.Image, boxes: Iterable[Box]) -> Image.Image:
    marked = picture.copy()
    pen = ImageDraw.Draw(marked)
    for box in boxes:
        pen.polygon(box.ravel().tolist(), outline="red", width=max(2, min(picture.size) // 400))
    return marked
