"""Each ONNX converter against ONNX Runtime."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from bench.engines import OnnxRuntime
from tests.build_tree import report
from tests.converters import onnx_models
from tests.converters.onnx_cases import CASES
from tests.converters.onnx_control_cases import TEXTS
from tests.converters.onnx_general_cases import ALL_CASES as GENERAL
from tests.converters.onnx_models import node
from tests.converters.operands import assert_agrees, floats, weights


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnx_runtime(case, tmp_path):
    model, inputs = onnx_models.build(case)
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    assert_agrees(path, inputs, OnnxRuntime(path, threads=1).load())


def test_lstm_with_the_batch_first_agrees_with_the_reference():
    """ONNX Runtime lacks this layout."""
    operands = floats("n", "w", 5), weights(1, 12, 5), weights(1, 12, 3), weights(1, 24)
    model, inputs = onnx_models.build(node("LSTM", *operands, outputs=2, hidden_size=3, layout=1))
    reference = ReferenceEvaluator(model)

    def oracle(arrays):
        return [np.asarray(y, np.float32) for y in reference.run(None, arrays)]

    assert_agrees(model.SerializeToString(), inputs, oracle)


def test_every_operator_has_a_case():
    covered = set().union(*(case.types() for case in [*CASES, *GENERAL, *TEXTS]))
    covered.add("com.microsoft.DynamicQuantizeLSTM")  # In tests/quantization.
    assert covered == set(report("ops")["operators"]["onnx"])
