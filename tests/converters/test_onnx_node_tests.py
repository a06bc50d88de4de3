"""ONNX's own tests of single nodes: each is passed or refused, and none is answered wrongly."""

import re
import warnings
from dataclasses import dataclass

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import TensorProto, numpy_helper

import proa
from tests.build_tree import GPU_EMULATOR

LEAST_SHARE = 0.95
PLAIN_TYPES = {
    *(TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE, TensorProto.BOOL),
    *(TensorProto.INT8, TensorProto.INT16, TensorProto.INT32, TensorProto.INT64),
    *(TensorProto.UINT8, TensorProto.UINT16, TensorProto.UINT32, TensorProto.UINT64),
}
# These expect the draws of NumPy's own generator.
RANDOM = r"test_bernoulli\w*_expanded"
# These expect a rounding error that proa does not make, or digits that their graphs lose. Each is
# held to an absolute tolerance of that size instead.
ROUNDED_OTHERWISE = {
    # NumPy's transform leaves 2e-7 where the answer is 0.
    r"test_dft_inverse_opset19": 2e-7,
    # They take the logarithm of 1 + 3e-8 or less.
    r"test_(logsoftmax|sce)_small_.*_expanded.*": 2e-7,
    # One step of float16 below 1: proa does not round between operators.
    r"test_attention_4d_causal_fp16_expanded": 2**-11,
}


@dataclass
class Outcome:
    name: str
    passed_by_onnx_runtime: bool
    refusal: str | None = None
    mistake: str | None = None


def is_plain(case):
    values = [*case.model.graph.input, *case.model.graph.output]
    return all(value.type.tensor_type.elem_type in PLAIN_TYPES for value in values)


def as_array(value):
    return numpy_helper.to_array(value) if isinstance(value, TensorProto) else np.asarray(value)


def check(case, run, floor):
    """Compares as ONNX's test runner does, with `floor` as the absolute tolerance."""
    for inputs, outputs in case.data_sets:
        names = [value.name for value in case.model.graph.input]
        results = run(dict(zip(names, map(as_array, inputs), strict=True)))
        for actual, expected in zip(results, map(as_array, outputs), strict=True):
            np.testing.assert_allclose(actual, expected, case.rtol, floor, strict=True)


def passes_on_onnx_runtime(case):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        session = onnxruntime.InferenceSession(case.model.SerializeToString(), options)
        check(case, lambda arrays: session.run(None, arrays), case.atol)
    except Exception:  # Its errors have no base class of their own.
        return False
    return True


def floor_for(case):
    floors = (floor for name, floor in ROUNDED_OTHERWISE.items() if re.fullmatch(name, case.name))
    return next(floors, case.atol)


def attempt(case, device):
    outcome = Outcome(case.name, passes_on_onnx_runtime(case))
    try:
        engine = proa.load(case.model.SerializeToString(), threads=1, device=device)
        check(case, lambda arrays: engine.run(arrays).values(), floor_for(case))
    except proa.UnsupportedError as error:
        outcome.refusal = str(error)
    except (proa.Error, AssertionError) as error:
        outcome.mistake = " ".join(str(error).split())
    return outcome


@pytest.fixture(scope="module", params=["cpu", "cuda"])
def outcomes(request):
    # Making the cases overflows and divides by zero on purpose.
    with warnings.catch_warnings(action="ignore"), pytest.MonkeyPatch.context() as patch:
        patch.setenv("PROA_CUDA_LIBRARY", str(GPU_EMULATOR))
        from onnx.backend.test.case.node import collect_testcases

        cases = [case for case in collect_testcases() if not re.fullmatch(RANDOM, case.name)]
        return [attempt(case, request.param) for case in cases if is_plain(case)]


def test_none_is_answered_wrongly(outcomes):
    assert {each.name: each.mistake for each in outcomes if each.mistake} == {}


def test_nearly_all_that_onnx_runtime_passes_are_passed(outcomes):
    eligible = [each for each in outcomes if each.passed_by_onnx_runtime]
    missed = {each.name: each.refusal or each.mistake for each in eligible}
    missed = {name: reason for name, reason in missed.items() if reason}
    passed = len(eligible) - len(missed)
    print(f"onnx {onnx.__version__}: passed {passed} of {len(eligible)}")
    assert len(eligible) > 1000
    assert passed >= LEAST_SHARE * len(eligible), missed
