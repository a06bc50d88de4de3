"""Costs of proa's own, which no peer has a part in."""

from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np

LAYERS = 50
LAYER_WIDTH = 128
BUILD_LIMIT_MS = 10
CALL_LIMIT_US = 5
TOTAL_LENGTHS = (1_000, 4_000, 16_000, 64_000)
# The time per row at the largest length, over that at the smallest. Caches account for a little.
LINEARITY_LIMIT = 1.5


@dataclass
class Check:
    what: str
    figure: float
    limit: float


def time_building(threads: int) -> Check:
    """From the builder's first call to the engine, through Python."""
    import proa

    weights = np.random.default_rng(0).standard_normal(
        (LAYERS, LAYER_WIDTH + 1, LAYER_WIDTH), np.float32
    )

    def build() -> None:
        b = proa.Builder()
        x = b.input("x", np.float32, ("batch", LAYER_WIDTH))
        for layer in weights:
            product = b.matmul(x, b.constant(layer[1:]), transpose_b=True)
            x = b.activation(b.add(product, b.constant(layer[0])), "relu")
        b.output("y", x)
        b.build(threads=threads)

    milliseconds = 1e3 * median(repeat(build, number=1, repeat=15))
    return Check(f"ms to build {LAYERS} layers, {LAYER_WIDTH} wide", milliseconds, BUILD_LIMIT_MS)


def time_python_call() -> Check:
    """An upper bound on what Python adds, since it includes the run of a one-element network."""
    import proa

    b = proa.Builder()
    b.output("y", b.activation(b.input("x", np.float32, ("size",)), "relu"))
    engine, inputs = b.build(threads=1), {"x": np.ones(1, np.float32)}
    calls = 1000
    seconds = median(repeat(lambda: engine.run(inputs), number=calls, repeat=15)) / calls
    return Check("µs of a Python call, per input and output", 1e6 * seconds / 2, CALL_LIMIT_US)


def time_saved_load(row: str, model: Path, threads: int) -> Check:
    import proa

    def seconds(path: Path) -> float:
        return median(repeat(lambda: proa.load(path, threads=threads), number=1, repeat=7))

    with TemporaryDirectory() as folder:
        proa.load(model).save(saved := Path(folder, "saved.proa"))
        return Check(
            f"{row}: load of the .proa file, over that of its source",
            seconds(saved) / seconds(model),
            1,
        )


def time_lengths(model: Path, threads: int) -> Check:
    """For a model of ragged words, with always 32 sequences."""
    import proa

    engine = proa.load(model, threads=threads)

    def seconds_per_row(total: int) -> float:
        words = proa.Ragged(
            np.arange(total)[:, None] % 1000, [np.linspace(0, total, 33, dtype=int)]
        )
        return median(repeat(lambda: engine.run({"words": words}), number=1, repeat=7)) / total

    times = [seconds_per_row(total) for total in TOTAL_LENGTHS]
    what = f"{model.parent.name}: time per row, of long batches over short ones"
    return Check(what, max(times[1:]) / times[0], LINEARITY_LIMIT)
