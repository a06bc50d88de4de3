"""What an ONNX file declares, how it stores tensors, and what is refused in it."""

import numpy as np
import pytest
from onnx import TensorProto, helper

import proa
from tests import tiny_models
from tests.converters import onnx_models
from tests.converters.onnx_models import node
from tests.converters.operands import f32, fed, floats, i64, image, weights


def build(case):
    return onnx_models.build(case)[0]


def load(model):
    return proa.load(model.SerializeToString(), threads=1)


def ones(*shape):
    return np.ones(shape, np.float32)


def test_a_fixed_size_is_enforced():
    engine = load(build(node("Relu", floats("n", 3))))
    assert engine.inputs[0].shape == ("n", 3)
    with pytest.raises(proa.InputError, match="x0"):
        engine.run({"x0": ones(2, 4)})


def test_inputs_share_a_named_size():
    engine = load(build(node("Concat", floats("n"), floats("n"), axis=0)))
    with pytest.raises(proa.InputError, match="x1"):
        engine.run({"x0": ones(2), "x1": ones(3)})


@pytest.mark.parametrize("name", ["?", "-1", "None", None])
def test_placeholders_are_distinct_sizes(name):
    engine = load(build(node("Concat", floats(name), floats(name), axis=0)))
    (y,) = engine.run({"x0": ones(2), "x1": ones(3)}).values()
    assert y.shape == (5,)


def test_axes_of_one_input_never_share_a_size():
    engine = load(build(node("Add", floats("side", "side"), floats("side"))))
    (y,) = engine.run({"x0": ones(2, 3), "x1": ones(3)}).values()
    assert y.shape == (2, 3)


def test_an_initializer_that_is_listed_as_an_input_is_a_constant():
    model = build(node("Add", floats(2), f32(1, 2)))
    model.graph.input.append(helper.make_tensor_value_info("w0", TensorProto.FLOAT, [2]))
    engine = load(model)
    assert [each.name for each in engine.inputs] == ["x0"]
    (y,) = engine.run({"x0": ones(2)}).values()
    assert y.tolist() == [2, 3]


def test_an_input_without_a_name_is_refused():
    x = tiny_models.tensor("", ["n"])
    nameless = tiny_models.model([], [x, x], [x]).SerializeToString()
    with pytest.raises(proa.ModelError, match="has no name"):
        proa.load(nameless)


def test_metadata_is_kept():
    model = build(node("Relu", floats(2)))
    helper.set_model_props(model, {"character": "a\n字\n", "empty": ""})
    assert load(model).metadata == {"character": "a\n字\n", "empty": ""}


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    "dtype",
    [
        "float16",
        "float32",
        "float64",
        "int8",
        "int16",
        "int32",
        "int64",
        "uint8",
        "uint16",
        "uint32",
        "uint64",
        "bool",
    ],
)
def test_a_tensor_is_read_from_raw_bytes_or_a_typed_list(dtype, raw):
    values = np.array([[0, 1, -2.5], [100, -7, 3]]).astype(np.int64 if "int" in dtype else dtype)
    values = values.astype(dtype)
    model = build(node("Gather", values, fed([1, 0])))
    code = helper.np_dtype_to_tensor_dtype(values.dtype)
    stored = helper.make_tensor("w0", code, values.shape, values.tobytes() if raw else values, raw)
    model.graph.initializer[0].CopyFrom(stored)
    (y,) = load(model).run({"x0": i64(1, 0)}).values()
    np.testing.assert_array_equal(y, values[::-1], strict=True)


@pytest.mark.parametrize("padding", range(4))
def test_a_large_tensor_is_read_at_any_alignment(padding):
    table = weights(300, 200)
    model = build(node("Gather", table, fed([299, 0])))
    model.producer_name = "p" * (1 + padding)
    (y,) = load(model).run({"x0": i64(299, 0)}).values()
    np.testing.assert_array_equal(y, table[[299, 0]])


X = image()
SCALES = f32(1, 1, 2, 2)
VOLUME = floats("n", 1, 4, 4, 4)
LSTM = floats("w", "n", 5), weights(1, 12, 5), weights(1, 12, 3)

REFUSED = [
    (node("Relu", X, opset=6), "opset 6"),
    (node("Relu", X, novelty=1), "Relu 'y0_0'.*attribute 'novelty'"),
    (node("Relu", X, X), "Relu 'y0_0'.*input 1"),
    (node("Dropout", X, None, np.bool_(True)), "training_mode"),
    (node("DeformConv", VOLUME, weights(1, 1, 2, 2, 2), VOLUME), "2 spatial axes"),
    (node("Resize", X, None, SCALES, mode="lanczos"), "mode 'lanczos'"),
    (node("Resize", X, fed(SCALES, np.float32), opset=10), "scales computed at run time"),
    (node("Squeeze", floats("n", 1)), "rank would vary"),
    (node("Cast", X, to=TensorProto.STRING), "strings"),
    (node("LSTM", *LSTM, activations=["Softsign", "Tanh", "Tanh"]), "activation Softsign"),
]


@pytest.mark.parametrize(("case", "pattern"), REFUSED, ids=str)
def test_what_is_not_implemented_is_refused_by_name(case, pattern):
    with pytest.raises(proa.UnsupportedError, match=pattern):
        load(build(case))


def test_an_unimplemented_output_is_harmless_if_nothing_reads_it():
    engine = load(build(node("Neg", node("Dropout", floats(1), outputs=2))))
    (y,) = engine.run({"x0": ones(1)}).values()
    assert y.tolist() == [-1]


def test_the_unsupported_operators_include_those_in_branches():
    branch = build(node("Frob", f32(1))).graph
    model = build(node("If", fed(True, np.bool_), then_branch=branch, else_branch=branch))
    with pytest.raises(proa.UnsupportedError, match=r"operator: Frob$"):
        load(model)
