"""ONNX's control flow, sequences and functions."""

import numpy as np
import pytest

import proa
from bench.engines import OnnxRuntime
from tests.converters.onnx_control_cases import RECURRENCE, TEXTS, THREE, X, text
from tests.converters.operands import SIZES, assert_agrees, weights

ONES = np.ones((1, 4), np.float32)


@pytest.mark.parametrize("case", TEXTS, ids=str)
def test_agrees_with_onnx_runtime(case, tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(case.build().SerializeToString())
    assert_agrees(path, case.inputs, OnnxRuntime(path, threads=1).load())


@pytest.mark.parametrize("case", TEXTS, ids=str)
def test_a_saved_engine_gives_the_same_bits(case):
    engine = proa.load(case.build().SerializeToString())
    saved = proa.load(engine.to_bytes())
    rng = np.random.default_rng(0)
    for sizes in SIZES:
        inputs = {name: operand.sample(rng, sizes) for name, operand in case.inputs.items()}
        for name, actual in saved.run(inputs).items():
            np.testing.assert_array_equal(actual, engine.run(inputs)[name], strict=True)


def test_validation_sees_through_a_loop(tmp_path):
    path = tmp_path / "model.onnx"
    path.write_bytes(text("", RECURRENCE, turns=THREE, x=X).build().SerializeToString())
    inputs = {"turns": np.array(3), "x": weights(64, 4)}
    assert proa.validate(path, inputs)
    # The tuned tanh is not exact.
    strict = proa.validate(path, inputs, tolerance=0)
    assert not strict
    assert strict.culprit


def load(source, **inputs):
    return proa.load(text("", source, **inputs).build().SerializeToString())


def functions(bodies):
    """A model that calls F0, where function Fi has the ith body, from `a` to `b`."""
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    definitions = [f"{header} F{i} (a) => (b) {{ {body} }}" for i, body in enumerate(bodies)]
    return "\n".join(["(y) { y = local.F0(x) }", *definitions])


def test_only_the_functions_that_are_called_must_be_supported():
    assert load(functions(["b = Neg(a)", "b = Frob(a)"]), x=X).run({"x": ONES})["y"].sum() == -4
    with pytest.raises(proa.UnsupportedError, match=r"operator: Frob$"):
        load(functions(["b = local.F1(a)", "b = Frob(a)"]), x=X)


def test_a_function_that_calls_itself_is_refused():
    with pytest.raises(proa.LimitError, match="nested 65 deep, and the limit 'depth' is 64"):
        load(functions(["b = local.F0(a)"]), x=X)


def test_a_function_does_not_see_the_names_of_its_caller():
    with pytest.raises(proa.ModelError, match="'x' is used before anything defines it"):
        load(functions(["b = Neg(x)"]), x=X)


@pytest.mark.parametrize(
    ("use", "message"),
    [("Identity", "output 'y': only tensors"), ("Shape", "Shape 'y': a sequence as input 0")],
)
def test_a_sequence_does_not_pass_for_a_tensor(use, message):
    with pytest.raises(proa.UnsupportedError, match=message):
        load(f"(y) {{ list = SequenceConstruct(x) y = {use}(list) }}", x=X)


def test_a_loop_that_is_known_never_to_run_gives_empty_outputs():
    never = RECURRENCE.replace("<float[4, 4] w", "<int64 turns = {0}, float[4, 4] w")
    h, means = load(never, x=X).run({"x": ONES}).values()
    assert (h.tolist(), means.shape) == (ONES.tolist(), (0, 4))
