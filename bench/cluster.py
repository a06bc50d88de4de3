"""Times a Ray Data job of PP-OCRv4's recognizer on one one-core node, and on two."""

import argparse
import sys
from pathlib import Path
from time import perf_counter

import numpy as np
import ray

import proa
from bench.local_ray import local_cluster
from bench.zoo import models
from bench.zoo.sources import DEFAULT_MODELS, MissingModelError
from proa.ray.data import infer

ROWS_PER_BLOCK = 16


def seconds_for(rows: int, model: Path, nodes: int) -> float:
    """The whole job, with the start of its actors but not of the cluster."""
    rng = np.random.default_rng(0)
    lines = rng.integers(0, 256, (rows, 48, 320, 3), np.uint8)
    pixels = proa.Pixels(mean=127.5, std=127.5)
    with local_cluster(nodes):
        ray.data.DataContext.get_current().enable_progress_bars = False
        dataset = ray.data.from_numpy(np.split(lines, range(ROWS_PER_BLOCK, rows, ROWS_PER_BLOCK)))
        start = perf_counter()
        results = infer(
            dataset,
            model,
            columns={"x": "data"},
            actors=nodes,
            batch_size=ROWS_PER_BLOCK,
            images=pixels,
            argmax=-1,
        )
        if (count := results.materialize().count()) != rows:
            raise RuntimeError(f"the job gave {count} rows for {rows}")
        return perf_counter() - start


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.cluster", description=__doc__)
    add = parser.add_argument
    add("--rows", type=int, default=2000, help="lines of 48x320 pixels (default: %(default)s)")
    add("--models", type=Path, default=DEFAULT_MODELS, help="the folder of published models")
    options = parser.parse_args()
    try:
        model = models.V4_REC_ONNX.locate(options.models.resolve())
    except MissingModelError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    one, two = (options.rows / seconds_for(options.rows, model, nodes) for nodes in (1, 2))
    print(
        f"One node: {one:.1f} rows/s. Two: {two:.1f} rows/s, which is {two / one:.2f} times that."
    )
    return 0


if __name__ == "__main__":
    sys.exit(main())
