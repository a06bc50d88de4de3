"""ONNX's random operators, by their moments: no other runtime draws the same numbers."""

import math

import numpy as np
import pytest

import proa
from tests.converters.onnx_general_cases import DRAWN, DRAWS, LIKE
from tests.converters.onnx_models import build, node


def draw(case, threads=1):
    model, inputs = build(case)
    engine = proa.load(model.SerializeToString(), threads=threads)
    (values,) = engine.run({name: np.zeros(DRAWN, np.float32) for name in inputs}).values()
    return values


@pytest.mark.parametrize(("case", "mean", "deviation"), DRAWS, ids=str)
def test_draws_have_the_moments_asked_for(case, mean, deviation):
    values = draw(case)
    margin = 4 * deviation / math.sqrt(DRAWN)
    assert values.mean() == pytest.approx(mean, abs=margin)
    assert values.std() == pytest.approx(deviation, abs=margin)


def test_two_nodes_draw_independently():
    difference = draw(node("Sub", node("RandomNormalLike", LIKE), node("RandomNormalLike", LIKE)))
    assert difference.std() == pytest.approx(math.sqrt(2), rel=0.03)


def test_draws_do_not_depend_on_the_threads():
    case = node("RandomNormalLike", LIKE)
    np.testing.assert_array_equal(draw(case, threads=1), draw(case, threads=2))
