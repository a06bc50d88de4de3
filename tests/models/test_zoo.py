"""The weights that the other tests rely on are sound. proa plays no part here."""

import numpy as np
import pytest

from bench.agreement import require_agreement
from bench.zoo import models
from tests.models.cases import load_own_runtime


@pytest.mark.parametrize(
    ("source", "content", "shape"),
    [
        pytest.param(models.V4_DET, models.PAGE, (1, 3, 96, 160), id="det"),
        pytest.param(models.V4_REC, models.LINE, (1, 3, 48, 160), id="rec"),
    ],
)
def test_a_filled_program_equals_its_onnx_twin(source, content, shape, locate):
    inputs = content(shape, np.random.default_rng(0))
    paddle, onnx = (load_own_runtime(locate(form))(inputs) for form in (source, source.twin))
    require_agreement(paddle, onnx, "Paddle against ONNX Runtime")


def answer_to_new_input(source, locate):
    inputs = source.content((1, *source.sample_shape[1:]), np.random.default_rng(source.seed + 1))
    (probabilities,) = load_own_runtime(locate(source))(inputs)
    return probabilities


@pytest.mark.parametrize(
    "source",
    [
        pytest.param(models.V5_DET, id="mobile"),
        pytest.param(models.V5_SERVER_DET, id="server", marks=pytest.mark.slow),
    ],
)
def test_generated_weights_leave_a_sigmoid_neither_saturated_nor_flat(source, locate):
    low, high = np.quantile(answer_to_new_input(source, locate), [0.2, 0.8])
    assert 0.01 < low < high - 0.2 < high < 0.99


@pytest.mark.parametrize(
    "source", [pytest.param(models.V5_REC, id="pir"), pytest.param(models.RESNET50, id="program")]
)
def test_generated_weights_leave_a_softmax_neither_saturated_nor_flat(source, locate):
    probabilities = answer_to_new_input(source, locate)
    assert probabilities.max() < 0.9
    assert np.log(probabilities).std() > 0.5
