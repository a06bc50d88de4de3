"""A page's lines of text: proa takes them as they are, and the peers in sorted, padded batches."""

import numpy as np
from numpy.random import Generator

from bench.engines import OnnxRuntime, OpenVino, PaddleOneDnn, Proa, Run
from bench.zoo.inputs import Array, Inputs, Shape
from bench.zoo.models import LINE

# PaddleOCR's and RapidOCR's default.
BATCH = 6
NARROWEST = 60


def lines(shape: Shape, rng: Generator) -> Inputs:
    count, channels, height, widest = shape
    widths = rng.integers(NARROWEST, widest + 1, count)
    return {f"line{i}": LINE((1, channels, height, w), rng)["x"] for i, w in enumerate(widths)}


def _in_batches(run: Run) -> Run:
    def run_page(inputs: Inputs) -> list[Array]:
        ordered = sorted(inputs.values(), key=lambda line: line.shape[-1])
        outputs = []
        for first in range(0, len(ordered), BATCH):
            group = ordered[first : first + BATCH]
            batch = np.zeros((len(group), *group[-1].shape[1:]), np.float32)
            for row, line in zip(batch, group, strict=True):
                row[..., : line.shape[-1]] = line[0]
            outputs += run({"x": batch})
        return outputs

    return run_page


class ProaLines(Proa):
    def load(self) -> Run:
        engine = self.engine()

        def run(inputs: Inputs) -> list[Array]:
            results = engine.run_many({"x": line} for line in inputs.values())
            return [y for result in results for y in result.values()]

        return run


class OnnxRuntimeLines(OnnxRuntime):
    def load(self) -> Run:
        return _in_batches(super().load())


class OpenVinoLines(OpenVino):
    def load(self) -> Run:
        return _in_batches(super().load())


class PaddleLines(PaddleOneDnn):
    def load(self) -> Run:
        return _in_batches(super().load())
