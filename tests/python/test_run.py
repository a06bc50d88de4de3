import array
import gc
import pickle
import sys
import tracemalloc
from types import MappingProxyType

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import helper

import proa
from tests import failures, tiny_models

X = tiny_models.rows(4)
DTYPES = ["?", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]


def load(model):
    return proa.load(model.SerializeToString())


@pytest.fixture(scope="module")
def linear():
    return load(tiny_models.linear())


class DLPackOnly:
    """Stands for another framework's tensor."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.values.__dlpack_device__()


class OnGpu:
    def __dlpack__(self, **options):
        raise BufferError("not on the host")

    def __dlpack_device__(self):
        return (2, 0)


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def misaligned(x):
    shifted = np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)
    assert not shifted.flags.aligned
    return shifted


def field_of_records(x):
    """Its strides are no multiple of its item size."""
    records = np.zeros(x.shape, [("value", x.dtype), ("tag", "u1")])
    records["value"] = x
    return records["value"]


LAYOUTS = {
    "column-major": np.asfortranarray,
    "every other": lambda x: np.repeat(x, 2, axis=1)[:, ::2],
    "reversed": lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
    "read-only": read_only,
    "byte-swapped": lambda x: x.astype(">f4"),
    "misaligned": misaligned,
    "field of records": field_of_records,
    "float64": lambda x: x.astype(np.float64),
    "strided float16": lambda x: np.asfortranarray(x, np.float16),
    "memoryview": memoryview,
    "byte-swapped memoryview": lambda x: memoryview(x.astype(">f4")),
    "DLPack": DLPackOnly,
    "read-only DLPack": lambda x: DLPackOnly(read_only(x)),
}


@pytest.mark.parametrize("lay_out", LAYOUTS.values(), ids=LAYOUTS)
def test_any_layout_gives_the_same_answer(linear, lay_out):
    y = linear.run({"x": lay_out(X)})["y"]
    assert_array_equal(y, tiny_models.linear_answer(X), strict=True)


def test_a_broadcast_input_works(linear):
    x = np.broadcast_to(X[1], (5, 3))
    assert_array_equal(linear.run({"x": x})["y"], tiny_models.linear_answer(x))


def test_any_mapping_and_any_buffer_work():
    inputs = MappingProxyType({"x": array.array("f", [1, 2])})
    assert load(tiny_models.identity(np.float32)).run(inputs)["y"].tolist() == [1, 2]


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_comes_and_goes(dtype):
    x = np.array([0, 1, 100]).astype(dtype)
    assert_array_equal(load(tiny_models.identity(dtype)).run({"x": x})["y"], x, strict=True)


def test_bfloat16_comes_out_as_float32():
    engine = load(tiny_models.to_bfloat16())
    x = np.array([1.5, -(2.0**100)], np.float32)
    assert engine.outputs[0].dtype == np.float32
    assert_array_equal(engine.run({"x": x})["y"], x, strict=True)


@pytest.mark.parametrize("x", [np.array(7, np.float32), np.float32(7)], ids=["array", "scalar"])
def test_rank_zero_works(x):
    y = load(tiny_models.identity(np.float32, shape=())).run({"x": x})["y"]
    assert (y.shape, y) == ((), 7)


def test_an_empty_batch_works(linear):
    assert linear.run({"x": X[:0]})["y"].shape == (0, 2)


def test_integers_are_converted_only_if_they_fit():
    engine = load(tiny_models.identity(np.int32))
    assert engine.run({"x": np.array([-(2**31), 5])})["y"].tolist() == [-(2**31), 5]
    with pytest.raises(proa.InputError, match=r"'x'.*int32"):
        engine.run({"x": np.array([5, 2**31])})
    with pytest.raises(proa.InputError, match=r"'x'.*float32"):
        engine.run({"x": np.ones(2, np.float32)})


def test_outputs_come_in_the_models_order():
    ids, kinds = np.array([[0, 1, 1]]), np.array([[0, 0, 1]])
    outputs = load(tiny_models.embedding()).run({"kinds": kinds, "ids": ids})
    assert list(outputs) == ["vectors", "index"]
    assert_array_equal(outputs["vectors"], tiny_models.WEIGHT[ids + kinds])


def test_sizes_of_one_name_must_agree():
    inputs = {"ids": np.zeros((1, 4), int), "kinds": np.zeros((1, 5), int)}
    with pytest.raises(proa.InputError, match=r"'kinds'.*length"):
        load(tiny_models.embedding()).run(inputs)


def test_an_index_out_of_range_is_an_error():
    inputs = {"ids": np.array([[1, 700]]), "kinds": np.array([[0, 0]])}
    with pytest.raises(proa.InputError, match="700"):
        load(tiny_models.embedding()).run(inputs)


def test_outputs_outlive_later_runs_and_the_engine():
    engine = load(tiny_models.linear())
    first = engine.run({"x": X})["y"]
    engine.run({"x": X + 1})
    del engine
    gc.collect()
    assert_array_equal(first, tiny_models.linear_answer(X))


def test_writing_to_an_output_changes_nothing_else():
    nodes = [helper.make_node("Identity", [a], [b]) for a, b in ("xa", "xb", "wc")]
    x, *outputs = (tiny_models.tensor(name, [2]) for name in "xabc")
    engine = load(tiny_models.model(nodes, [x], outputs, w=tiny_models.BIAS))
    ones = np.ones(2, np.float32)

    first = engine.run({"x": ones})
    first["a"][:] = first["c"][:] = -1
    assert ones.tolist() == first["b"].tolist() == [1, 1]
    assert_array_equal(engine.run({"x": ones})["c"], tiny_models.BIAS)


def test_numpy_copies_neither_inputs_nor_outputs(linear):
    x = read_only(tiny_models.rows(100_000))[::2]
    tracemalloc.start()
    try:
        y = linear.run({"x": x})["y"]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < y.nbytes / 10


def test_no_reference_to_an_input_is_kept(linear):
    x = X.copy()
    before = sys.getrefcount(x)
    linear.run({"x": x})
    with pytest.raises(proa.InputError):
        linear.run({"x": x, "other": None})
    gc.collect()
    assert sys.getrefcount(x) == before


@failures.each_bad_input
def test_a_bad_input_is_explained(linear, tmp_path, case):
    with pytest.raises(proa.InputError) as caught:
        linear.run(case.inputs)
    assert not failures.unmatched(case, str(caught.value), tmp_path), caught.value
    assert_array_equal(linear.run({"x": X})["y"], tiny_models.linear_answer(X))


NO_TENSORS = {
    "bare array": (X, "dict from names to arrays, not .*ndarray"),
    "nothing": (None, "dict from names to arrays, not NoneType"),
    "number as name": ({0: X}, "name must be a str, not int"),
    "lone surrogate": ({"\ud800": X}, "not valid Unicode"),
    "list": ({"x": X.tolist()}, "'x' is a list"),
    "None": ({"x": None}, "'x' is a NoneType"),
    "complex": ({"x": X.astype(np.complex64)}, "'x' has dtype complex64"),
    "objects": ({"x": X.astype(object)}, "'x' has dtype object"),
    "text": ({"x": np.array(["a"])}, "'x' has dtype <U1"),
    "dates": ({"x": X.astype("M8[s]")}, "'x' has dtype datetime64"),
    "nine axes": ({"x": np.ones([1] * 9)}, "'x' has rank 9"),
    "GPU tensor": ({"x": OnGpu()}, "'x' is in another device's memory"),
}


@pytest.mark.parametrize(("inputs", "pattern"), NO_TENSORS.values(), ids=NO_TENSORS)
def test_what_is_no_tensor_is_refused(linear, inputs, pattern):
    with pytest.raises(proa.InputError, match=pattern):
        linear.run(inputs)


def test_an_input_too_large_for_memory_is_a_limit(linear):
    with pytest.raises(proa.LimitError):
        linear.run({"x": np.broadcast_to(X[0], (2**50, 3))})
    assert_array_equal(linear.run({"x": X})["y"], tiny_models.linear_answer(X))


def test_an_error_can_cross_to_another_process(linear):
    with pytest.raises(proa.Error) as caught:
        linear.run({})
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (type(copy), str(copy)) == (proa.InputError, str(caught.value))
