"""The converters of ONNX's general operators, against ONNX Runtime or else ONNX's reference."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator

from bench.engines import OnnxRuntime
from tests.converters.onnx_general_cases import CASES, REFERENCE_CASES
from tests.converters.onnx_models import build
from tests.converters.operands import assert_agrees


@pytest.mark.parametrize("case", CASES, ids=str)
def test_agrees_with_onnx_runtime(case, tmp_path):
    model, inputs = build(case)
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString())
    assert_agrees(path, inputs, OnnxRuntime(path, threads=1).load())


@pytest.mark.parametrize("case", REFERENCE_CASES, ids=str)
def test_agrees_with_the_reference(case):
    model, inputs = build(case)
    reference = ReferenceEvaluator(model)

    def oracle(arrays):
        return [np.asarray(y, np.float32) for y in reference.run(None, arrays)]

    assert_agrees(model.SerializeToString(), inputs, oracle)
