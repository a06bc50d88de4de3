"""Times proa beside its peers on a GPU: `python -m bench.gpu.speed`."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean, median
from time import perf_counter
from typing import Any

import numpy as np
import torch
from numpy.random import Generator

import proa
from bench.agreement import TOLERANCE, relative_error
from bench.gpu.entrants import Entrant, peers, proa_entrant
from bench.gpu.resnet import write_resnet50
from bench.suite import MANY_WIDTHS, ROWS, Row
from bench.zoo.inputs import Array, Shapes
from bench.zoo.sources import DEFAULT_MODELS

GPU_ROWS = {
    **{
        name: ROWS[name]
        for name in ("det-stream", "rec-stream", "det-fixed", "rec-fixed", "cls-fixed", "resnet50")
    },
    "resnet50-32": replace(ROWS["resnet50"], name="resnet50-32", shapes=Shapes(32, 3, 224, 224)),
}
STREAM_TARGET, FIXED_TARGET, LOAD_SECONDS = 2, 1, 2
# Eleven bits in each operand of some fifty layers.
NARROW_TOLERANCE = 3e-2
ROUNDS, FIXED_CALLS = 5, 30

FIRST_RESULT = """
import sys, time, numpy, proa
x = numpy.ones([int(size) for size in sys.argv[2:]], "float32")
start = time.perf_counter()
proa.load(sys.argv[1], device="cuda").run({"x": x})
print(time.perf_counter() - start)
"""


def _seconds(run: Callable[[Any], Any], inputs: Sequence[Any]) -> list[float]:
    seconds = []
    for x in inputs:
        start = perf_counter()
        run(x)
        torch.cuda.synchronize()
        seconds.append(perf_counter() - start)
    return seconds


def _draw(row: Row, shape: tuple[int, ...], rng: Generator) -> Array:
    (x,) = row.content(shape, rng).values()
    return x


def _time(row: Row, entrants: list[Entrant], rng: Generator) -> dict[str, dict[str, float]]:
    """By measure and entrant, the median round's seconds per call."""
    rounds: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    average = mean if row.is_stream else median
    for index in range(ROUNDS):
        inputs = [
            _draw(row, row.shapes.draw(rng), rng) for _ in range(row.calls if row.is_stream else 1)
        ]
        tensors = [torch.from_numpy(x).cuda() for x in inputs]
        calls = 1 if row.is_stream else FIXED_CALLS
        for entrant in entrants[:: -1 if index % 2 else 1]:
            rounds["host"][entrant.name].append(average(_seconds(entrant.on_host, inputs * calls)))
            if row.is_stream:
                rounds["host, seen"][entrant.name].append(mean(_seconds(entrant.on_host, inputs)))
            if entrant.on_device:
                measure = "device, seen" if row.is_stream else "device"
                rounds[measure][entrant.name].append(
                    average(_seconds(entrant.on_device, tensors * calls))
                )
    return {
        measure: {name: median(own) for name, own in by_name.items()}
        for measure, by_name in rounds.items()
    }


def contest(row: Row, model: Path, precision: str, compiles: bool, rng: Generator) -> Iterator[str]:
    """Prints the row's figures, and yields its failures."""
    largest = _draw(row, row.shapes.largest, rng)
    entrants = [
        proa_entrant(model, precision, largest),
        *peers(model, precision, largest, is_fixed=not row.is_stream, compiles=compiles),
    ]
    (expected,) = proa.load(model).run({"x": largest}).values()
    errors = {e.name: relative_error(e.on_host(largest), expected) for e in entrants}
    for name, error in errors.items():
        # A peer's rounding is its own affair, but in FP32 it shows that the network is the same.
        if not error <= (TOLERANCE if precision == "fp32" else NARROW_TOLERANCE) and (
            name == "proa" or precision == "fp32"
        ):
            yield f"{row.name}, {precision}: {name} differs from the CPU by {error:.1e}"
    for measure, seconds in _time(row, entrants, rng).items():
        own = seconds.pop("proa")
        peer = min(seconds, key=seconds.__getitem__)
        ratio = seconds[peer] / own
        print(
            f"| {row.name} | {precision} | {measure} | {own * 1e3:.2f} | {seconds[peer] * 1e3:.2f} "
            f"| {peer} | {ratio:.2f} | {errors['proa']:.0e} | {errors[peer]:.0e} |",
            flush=True,
        )
        target = STREAM_TARGET if row.is_stream else FIXED_TARGET
        if measure == "host" and row.name in ROWS and ratio < target:
            yield f"{row.name}, {precision}: {ratio:.2f} times {peer}, and the target is {target}"


def start_up(row: Row, model: Path) -> Iterator[str]:
    command = [sys.executable, "-c", FIRST_RESULT, str(model), *map(str, row.shapes.middle)]
    seconds = median(json.loads(subprocess.check_output(command)) for _ in range(3))
    print(f"{row.name}: {seconds:.2f} s from load to first result, in a fresh process")
    if seconds >= LOAD_SECONDS:
        yield f"{row.name}: the first result took {seconds:.2f} s"


def memory_over_shapes(model: Path, shapes: Shapes) -> Iterator[str]:
    engine = proa.load(model, device="cuda")
    free = []
    for widths in ([shapes.largest[-1]] * 2, shapes.axes[-1]):
        for width in widths:
            engine.run({"x": np.ones((*shapes.largest[:-1], width), np.float32)})
        free.append(torch.cuda.mem_get_info()[0])
    growth = (free[0] - free[1]) / 2**20
    print(f"Device memory grew by {growth:.0f} MiB over {shapes.count} shapes")
    # The driver hands out memory in pages of 2 MiB, and the buffer of partial sums may take a few.
    if growth > 8:
        yield f"device memory grew by {growth:.0f} MiB"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=GPU_ROWS, default=list(GPU_ROWS))
    parser.add_argument("--precisions", nargs="+", default=["fp32", "tf32", "fp16"])
    parser.add_argument(
        "--compile", action="store_true", help="add torch.compile, which takes minutes"
    )
    arguments = parser.parse_args()
    rng = np.random.default_rng()
    torch.set_grad_enabled(False)
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    failures: list[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        resnet = write_resnet50(Path(scratch, "resnet50.onnx"))
        rows = [GPU_ROWS[name] for name in arguments.rows]
        models = [
            resnet if row.forms == ROWS["resnet50"].forms else row.forms[0].locate(DEFAULT_MODELS)
            for row in rows
        ]
        for row, model in zip(rows, models, strict=True):
            if row.is_stream:
                failures += start_up(row, model)
            if row.name in MANY_WIDTHS:
                failures += memory_over_shapes(model, MANY_WIDTHS[row.name])
        print(
            "\n| Row | Precision | Tensors | proa, ms | Peer, ms | Fastest peer "
            "| Ratio | Error | Peer's error |"
        )
        print("|---|---|---|--:|--:|---|--:|--:|--:|")
        for precision in arguments.precisions:
            for row, model in zip(rows, models, strict=True):
                failures += contest(row, model, precision, arguments.compile, rng)
    for failure in failures:
        print(f"FAILED: {failure}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
