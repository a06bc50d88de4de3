"""BlazeFace, a Paddle 1 model that ends in anchors and suppression, against Paddle 2.6."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter

import proa
from bench.zoo import models
from tests.models.test_detectors import require_same_detections


def portrait(height, width, left, top, side=64):
    """A drawn face on a plain wall, prepared as the model expects."""
    picture = Image.new("RGB", (width, height), (90, 110, 130))
    pen = ImageDraw.Draw(picture)

    def oval(x, y, across, down, colour):
        corners = [x - across, y - down, x + across, y + down]
        pen.ellipse([(left, top)[i % 2] + side * c for i, c in enumerate(corners)], colour)

    oval(0.5, 0.4, 0.45, 0.5, (40, 25, 15))
    oval(0.5, 0.55, 0.37, 0.47, (225, 175, 145))
    for x in (0.34, 0.66):
        oval(x, 0.37, 0.1, 0.02, (70, 45, 30))
        oval(x, 0.46, 0.07, 0.035, (45, 30, 25))
    oval(0.5, 0.65, 0.07, 0.025, (170, 115, 95))
    oval(0.5, 0.8, 0.14, 0.035, (160, 70, 70))
    bgr = np.float32(picture.filter(ImageFilter.GaussianBlur(1)))[..., ::-1]
    return ((bgr - np.float32([104, 117, 123])) / 127.5).transpose(2, 0, 1)


@pytest.fixture(scope="module")
def program(locate):
    return locate(models.BLAZEFACE)


@pytest.mark.parametrize(("batch", "height", "width"), [(1, 128, 128), (2, 112, 176)])
def test_agrees_with_paddle_and_finds_each_face(program, paddle26, tmp_path, batch, height, width):
    corners = [(30, 30), (90, 20)][:batch]
    inputs = {"image": np.stack([portrait(height, width, *corner) for corner in corners])}
    (actual,) = proa.load(program).run(inputs).values()
    (expected,) = paddle26.exchange("model", inputs, tmp_path, str(program), "").values()
    require_same_detections(*((x.values, np.diff(x.offsets[0])) for x in (actual, expected)))
    for rows, corner in zip(actual, corners, strict=True):
        _, score, *box = rows[0]
        centre = np.reshape(box, (2, 2)).mean(axis=0) * [width, height]
        assert score > 0.5
        assert np.abs(centre - corner - 32).max() < 12
