"""Published models on a GPU against the CPU."""

import numpy as np
import pytest

import proa
from bench.agreement import require_agreement
from bench.all_models import ALL_MODELS
from bench.suite import ROWS
from bench.zoo.inputs import LOD
from bench.zoo.sources import Published

# The emulator takes these sizes.
SMALL = {
    "det-fixed": (1, 3, 32, 64),
    "rec-fixed": (1, 3, 48, 16),
    "cls-fixed": (1, 3, 48, 32),
    "lac-seg": (2, 4),
}
FULL = {
    name: row
    for name, row in (ALL_MODELS | ROWS).items()
    if isinstance(row.forms[0], Published) and not row.incomparable
}


def check(row, model, shapes):
    rng = np.random.default_rng(0)
    engines = proa.load(model, device="cuda"), proa.load(model)
    for shape in shapes:
        arrays = row.content(shape, rng)
        inputs = {
            x.name: proa.Ragged(arrays[x.name], [arrays[x.name + LOD]])
            if x.lod_level
            else arrays[x.name]
            for x in engines[0].inputs
        }
        gpu, cpu = ([getattr(y, "values", y) for y in e.run(inputs).values()] for e in engines)
        require_agreement(gpu, cpu, f"{row.name} at {shape}")


@pytest.mark.parametrize("name", SMALL)
def test_at_a_small_size(name, locate):
    check(FULL[name], locate(FULL[name].forms[0]), [SMALL[name]])


@pytest.mark.parametrize("name", FULL)
def test_at_real_sizes(name, locate, real_gpu):
    row, rng = FULL[name], np.random.default_rng(0)
    shapes = [row.shapes.smallest, row.shapes.largest, *(row.shapes.draw(rng) for _ in range(8))]
    check(row, locate(row.forms[0]), dict.fromkeys(shapes))
