"""The real models that proa must get right, and the shapes to try on each."""

import zlib
from dataclasses import dataclass

import numpy as np
import pytest

from bench.engines import OnnxRuntime, PaddleUnoptimized
from bench.zoo import models
from bench.zoo.inputs import Content, Shape, Shapes, between, sentences
from bench.zoo.models import BLOBS, LINE, PAGE, PHOTO
from bench.zoo.sources import Source, form_of

SHAPES_PER_MODEL = 20


@dataclass(frozen=True)
class Case:
    name: str
    source: Source
    content: Content
    shapes: Shapes
    widest: Shape
    # Shapes that the model was not meant for, but that its own runtime accepts.
    unusual: tuple[Shape, ...] = ()
    slow: bool = False

    def rng(self, *key):
        return np.random.default_rng([zlib.crc32(self.name.encode()), *key])

    def inputs(self, shape):
        return self.content(shape, self.rng(*shape))

    def trial_shapes(self):
        extremes = (self.shapes.smallest, self.widest)
        count = SHAPES_PER_MODEL - len(extremes)
        return [*extremes, *self.shapes.draw_distinct(count, self.rng(), avoid=extremes)]

    def as_parameter(self):
        return pytest.param(self, id=self.name, marks=[pytest.mark.slow] if self.slow else [])


def detector(name, source, side=640, widest=4000, slow=False):
    sides = between(32, side, 32)
    shapes = Shapes(between(1, 2), 3, sides, sides)
    # A side may fall up to three short of a multiple of 32.
    unusual = ((1, 3, 29, 29), (1, 3, 61, 94))
    return Case(name, source, PAGE, shapes, (1, 3, 32, widest), unusual, slow)


def recognizer(name, source, height=48, other_heights=()):
    shapes = Shapes(between(1, 4), 3, height, between(8, 700))
    # At a width of 1, the last pooling window is wider than its input.
    unusual = ((1, 3, height, 1), *((2, 3, other, 100) for other in other_heights))
    return Case(name, source, LINE, shapes, (1, 3, height, 3200), unusual)


def classifier(name, source):
    shapes = Shapes(between(1, 8), 3, between(33, 96), between(3, 400))
    unusual = ((2, 3, 1, 1), (2, 3, 32, 100))
    return Case(name, source, BLOBS, shapes, (2, 3, 48, 3200), unusual)


CASES = (
    detector("v4-det-onnx", models.V4_DET_ONNX),
    detector("v3-det", models.V3_DET),
    detector("v4-det", models.V4_DET),
    detector("v5-det", models.V5_DET),
    detector("v5-server-det", models.V5_SERVER_DET, side=352, widest=2048, slow=True),
    recognizer("v4-rec-onnx", models.V4_REC_ONNX),
    recognizer("v2-rec-en", models.V2_REC_EN, height=32, other_heights=(16, 24, 48)),
    recognizer("v4-rec", models.V4_REC, other_heights=(32, 64)),
    recognizer("v4-rec-pir", models.V4_REC_PIR, other_heights=(32, 64)),
    recognizer("v5-rec", models.V5_REC, other_heights=(32, 64)),
    classifier("v2-cls-onnx", models.V2_CLS_ONNX),
    classifier("v2-cls", models.V2_CLS),
    classifier("textline-orientation", models.TEXTLINE_ORIENTATION),
    Case(
        "mtcnn-pnet",
        models.MTCNN_PNET,
        BLOBS,
        Shapes(between(1, 4), 3, between(13, 300), between(13, 300)),
        widest=(1, 3, 13, 4001),
        # The outputs lose each spatial axis that has shrunk to 1.
        unusual=((2, 3, 12, 12), (2, 3, 12, 40), (2, 3, 40, 12)),
    ),
    Case(
        "mtcnn-rnet",
        models.MTCNN_RNET,
        BLOBS,
        Shapes(between(1, 64), 3, 24, 24),
        widest=(1000, 3, 24, 24),
        unusual=((2, 3, 23, 23), (2, 3, 26, 25)),
    ),
    Case(
        "resnet50",
        models.RESNET50,
        PHOTO,
        Shapes(between(1, 2), 3, between(1, 256), between(1, 256)),
        widest=(1, 3, 32, 2000),
    ),
    Case(
        "modnet",
        models.MODNET,
        models.PORTRAIT,
        Shapes(between(1, 2), 3, between(64, 256, 32), between(64, 256, 32)),
        widest=(2, 3, 64, 1024),
    ),
    Case(
        "lac-paddlenlp",
        models.LAC_PADDLENLP,
        models.CHARACTERS,
        Shapes(between(1, 8), between(1, 64)),
        widest=(2, 512),
    ),
    Case("minilm", models.MINILM, sentences, Shapes(between(1, 8), between(1, 128)), (2, 512)),
)


def load_own_runtime(model):
    """ONNX Runtime, or Paddle with its optimizations off."""
    oracle = OnnxRuntime if form_of(model) == "onnx" else PaddleUnoptimized
    return oracle(model, threads=1).load()
