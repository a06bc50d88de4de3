"""Files that releases of Paddle-Lite's converter wrote, against Paddle on their sources."""

import numpy as np
import pytest

import proa
from bench.engines import PaddleUnoptimized
from tests.build_tree import ROOT

DATA = ROOT / "tests" / "data" / "lite"


@pytest.mark.parametrize("model", sorted(DATA.glob("*-*.nb")), ids=lambda path: path.stem)
def test_agrees_with_its_source(model):
    engine = proa.load(model)
    source = PaddleUnoptimized(DATA / f"{model.stem.split('-')[0]}.pdmodel", threads=1).load()
    # Each of its five layers has weights that are off by up to 2^-16 of the largest.
    tolerance = 1e-3 if model.stem.endswith("int16") else 1e-4
    for batch in (1, 2):
        inputs = {"x": np.random.default_rng(0).uniform(-1, 1, (batch, 3, 8, 8)).astype(np.float32)}
        (actual,), (expected,) = engine.run(inputs).values(), source(inputs)
        np.testing.assert_allclose(actual, expected, tolerance, tolerance, strict=True)
