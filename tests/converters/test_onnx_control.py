"""ONNX's control flow, sequences and functions."""

import pytest

from bench.engines import OnnxRuntime
from tests.converters.onnx_control_cases import TEXTS
from tests.converters.operands import assert_agrees


@pytest.mark.parametrize("case", TEXTS, ids=str)
def test_agrees_with_onnx_runtime(case, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(case.build().SerializeToString())
    assert_agrees(path, case.inputs, OnnxRuntime(path, threads=1).load())
