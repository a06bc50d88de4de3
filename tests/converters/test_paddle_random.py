"""Operators that draw random numbers follow Paddle's distributions."""

import numpy as np
import pytest

import proa
from tests.converters import paddle_models
from tests.converters.operands import fed, floats
from tests.converters.paddle_models import op

COUNT = 40_000
# Five standard errors of a mean of that many numbers, for a standard deviation of 1.
MARGIN = 5 / np.sqrt(COUNT)
SHAPE = {"ShapeTensor": fed([COUNT]), "shape": []}
WEIGHTS = np.array([1, 0, 3, 4], np.float32)


@pytest.fixture(params=[".pdmodel", ".json"])
def draw(request, tmp_path):
    def draw(case, x=None):
        paddle_models.save(case, tmp_path / "inference")
        engine = proa.load((tmp_path / "inference").with_suffix(request.param), threads=1)
        return next(iter(engine.run({"x0": np.array([COUNT]) if x is None else x}).values()))

    return draw


def assert_frequencies(values, expected):
    frequencies = np.bincount(values.ravel(), minlength=len(expected)) / values.size
    np.testing.assert_allclose(frequencies, expected, atol=MARGIN / 2)


def test_gaussian(draw):
    values = draw(op("gaussian_random", **SHAPE, mean=3.0, std=0.5))
    np.testing.assert_allclose([values.mean(), values.std()], [3, 0.5], atol=MARGIN / 2)


def test_uniform(draw):
    values = draw(op("uniform_random", **SHAPE, min=-1.0, max=3.0))
    assert_frequencies(np.floor(values + 1).astype(int), [0.25] * 4)


def test_integers(draw):
    assert_frequencies(draw(op("randint", **SHAPE, low=-2, high=2)) + 2, [0.25] * 4)


def test_bernoulli(draw):
    values = draw(op("bernoulli", X=floats("n")), np.full(COUNT, 0.2, np.float32))
    assert_frequencies(values.astype(int), [0.8, 0.2])


def test_multinomial_with_replacement(draw):
    case = op("multinomial", X=floats(4), num_samples=COUNT, replacement=True)
    assert_frequencies(draw(case, WEIGHTS), WEIGHTS / 8)


def test_multinomial_without_replacement(draw):
    values = draw(op("multinomial", X=floats("n", 4), num_samples=3), np.tile(WEIGHTS, (COUNT, 1)))
    assert_frequencies(values[:, 0], WEIGHTS / 8)
    assert (np.sort(values) == [0, 2, 3]).all()


def test_two_operators_draw_different_numbers(draw):
    first, second = (op("gaussian_random", **SHAPE) for _ in range(2))
    assert abs(draw(op("elementwise_mul", X=first, Y=second)).mean()) < MARGIN
