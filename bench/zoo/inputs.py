"""Inputs of any shape that make a model's outputs informative.

A text detector answers noise with a map of zeros, and a recognizer with blanks. Almost any engine
would agree with those, so pictures here hold drawn text.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

Array = NDArray[Any]
Shape = tuple[int, ...]
Inputs = dict[str, Array]
Content = Callable[[Shape, Generator], Inputs]

PROSE = (
    "The harbour master wrote 27 letters before noon, and quickly judged every vessel by size. "
    "Invoice 4096 lists Rope, Canvas and Oil at $315.80; payment is due on Friday."
)


class Shapes:
    """The shapes that an input may take. Each axis is one size or a range of them."""

    def __init__(self, *axes: int | range) -> None:
        self.axes = [range(a, a + 1) if isinstance(a, int) else a for a in axes]

    @property
    def count(self) -> int:
        return math.prod(len(axis) for axis in self.axes)

    @property
    def smallest(self) -> Shape:
        return tuple(axis[0] for axis in self.axes)

    @property
    def middle(self) -> Shape:
        return tuple(axis[len(axis) // 2] for axis in self.axes)

    @property
    def largest(self) -> Shape:
        return tuple(axis[-1] for axis in self.axes)

    def draw(self, rng: Generator) -> Shape:
        return tuple(axis[rng.integers(len(axis))] for axis in self.axes)

    def draw_distinct(self, count: int, rng: Generator, avoid: tuple[Shape, ...]) -> list[Shape]:
        """Draws `count` shapes that differ from each other and from those in `avoid`."""
        if count + len(avoid) > self.count:
            raise ValueError(f"{self} holds too few shapes to draw {count} new ones")
        seen = dict.fromkeys(avoid)
        known = len(seen)
        while len(seen) < known + count:
            seen[self.draw(rng)] = None
        return list(seen)[known:]

    def __str__(self) -> str:
        return " x ".join(f"{a[0]}-{a[-1]}" if len(a) > 1 else str(a[0]) for a in self.axes)


def between(first: int, last: int, step: int = 1) -> range:
    """The sizes from `first` to `last`, both included."""
    return range(first, last + 1, step)


@dataclass(frozen=True)
class Text:
    """NCHW pictures of grainy printed text, scaled to [-1, 1]."""

    name: str = "x"
    single_line: bool = False

    def __call__(self, shape: Shape, rng: Generator) -> Inputs:
        batch, _, height, width = shape
        pictures = np.stack([self._draw(height, width, rng) for _ in range(batch)])
        grain = rng.random(shape, dtype=np.float32) - 0.5
        return {self.name: pictures / np.float32(127.5) - 1 + 0.1 * grain}

    def _draw(self, height: int, width: int, rng: Generator) -> Array:
        paper, ink = rng.integers(190, 245, 3).tolist(), rng.integers(10, 70, 3).tolist()
        picture = Image.new("RGB", (width, height), tuple(paper))
        pen = ImageDraw.Draw(picture)
        top = 0
        while top < height:
            pitch = height if self.single_line else min(height, int(rng.integers(28, 64)))
            size = pitch * (0.75 if self.single_line else 0.55)
            # No run of letters averages less than a third of the font's size in width.
            words = " ".join(rng.choice(PROSE.split(), 1 + int(width / size)))
            line = words[: 1 + int(3 * width / size)]
            font = ImageFont.load_default(size)
            pen.text((2, top + pitch / 2), line, tuple(ink), font, anchor="lm")
            top += pitch
        # In C order, or else each engine would be timed on the copy that puts it so.
        return np.ascontiguousarray(np.asarray(picture).transpose(2, 0, 1))


@dataclass(frozen=True)
class Blobs:
    """NCHW pictures of coloured patches at several scales, with values of about unit size."""

    name: str = "x"

    def __call__(self, shape: Shape, rng: Generator) -> Inputs:
        batch, channels, height, width = shape
        pictures = np.zeros(shape, np.float32)
        for patch in (1, 4, 16, 64):
            grid = (batch, channels, -(-height // patch), -(-width // patch))
            coarse = rng.standard_normal(grid, dtype=np.float32)
            pictures += coarse.repeat(patch, 2).repeat(patch, 3)[..., :height, :width] / 2
        return {self.name: pictures}


@dataclass(frozen=True)
class Features:
    """Rows of measurements, each of about unit size."""

    name: str

    def __call__(self, shape: Shape, rng: Generator) -> Inputs:
        return {self.name: rng.standard_normal(shape, dtype=np.float32)}


@dataclass(frozen=True)
class Scenes:
    """PaddleDetection's inputs: pictures, each with the factors by which it was resized."""

    with_sizes: bool = False

    def __call__(self, shape: Shape, rng: Generator) -> Inputs:
        batch, _, height, width = shape
        inputs = Blobs("image")(shape, rng)
        inputs["scale_factor"] = rng.uniform(0.5, 2, (batch, 2)).astype(np.float32)
        if self.with_sizes:
            inputs["im_shape"] = np.full((batch, 2), (height, width), np.float32)
        return inputs


def _lengths(shape: Shape, rng: Generator) -> Array:
    """Those of a padded batch of sentences, of which the first fills its row."""
    batch, longest = shape
    lengths = rng.integers(1, longest + 1, batch)
    lengths[0] = longest
    return lengths


@dataclass(frozen=True)
class Characters:
    """The inputs of PaddleNLP's lexical analyser, for random sentences."""

    vocabulary: int

    def __call__(self, shape: Shape, rng: Generator) -> Inputs:
        ids = rng.integers(0, self.vocabulary, shape)
        return {"token_ids": ids, "length": _lengths(shape, rng)}


def sentences(shape: Shape, rng: Generator) -> Inputs:
    """BERT's inputs for random sentences."""
    first_word, vocabulary = 1000, 30522
    mask = (np.arange(shape[1]) < _lengths(shape, rng)[:, None]).astype(np.int64)
    return {
        "input_ids": rng.integers(first_word, vocabulary, shape) * mask,
        "attention_mask": mask,
        "token_type_ids": rng.integers(0, 2, shape) * mask,
    }


# The name of the offsets that go with a ragged input.
LOD = "@lod0"


def ragged_offsets(shape: Shape, rng: Generator) -> Array:
    """For `shape[0]` sequences, of up to `shape[1]` rows."""
    return np.cumsum([0, *rng.integers(1, shape[1] + 1, shape[0])])


@dataclass(frozen=True)
class AlignedWords:
    """Several ragged inputs whose sentences are equally long, by the size of their vocabularies."""

    vocabularies: dict[str, int]

    def __call__(self, shape: Shape, rng: Generator) -> Inputs:
        offsets = ragged_offsets(shape, rng)
        inputs = {}
        for name, vocabulary in self.vocabularies.items():
            inputs[name] = rng.integers(0, vocabulary, (offsets[-1], 1))
            inputs[name + LOD] = offsets
        return inputs


@dataclass(frozen=True)
class Words:
    """A ragged batch of random sentences."""

    vocabulary: int
    name: str = "words"

    def __call__(self, shape: Shape, rng: Generator) -> Inputs:
        offsets = ragged_offsets(shape, rng)
        return {
            self.name: rng.integers(0, self.vocabulary, (offsets[-1], 1)),
            self.name + LOD: offsets,
        }
