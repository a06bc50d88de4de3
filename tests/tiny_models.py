"""Small models for the tests of the interfaces, each with its answer in NumPy."""

from pathlib import Path

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

PADDLE_LINEAR = Path(__file__).parent / "data" / "linear"

WEIGHT = np.arange(6, dtype=np.float32).reshape(3, 2)
BIAS = np.array([10, 20], dtype=np.float32)
# One weight per channel and tap, all different, so that a mixed-up axis shows.
FILTERS = np.linspace(-1, 1, 16 * 3 * 3 * 3, dtype=np.float32).reshape(16, 3, 3, 3)


def tensor(name, shape, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def model(nodes, inputs, outputs, **constants):
    initializers = [numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "tiny", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def save(proto, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(proto, path)
    return path


def linear(x="x", y="y"):
    """The same function as PADDLE_LINEAR."""
    nodes = [
        helper.make_node("MatMul", [x, "weight"], ["product"], name="matmul"),
        helper.make_node("Add", ["product", "bias"], [y], name="add"),
    ]
    inputs, outputs = [tensor(x, ["batch", 3])], [tensor(y, ["batch", 2])]
    return model(nodes, inputs, outputs, weight=WEIGHT, bias=BIAS)


def linear_answer(x):
    return x @ WEIGHT + BIAS


def rows(count):
    """An input of `linear`, of small integers, so that its answer is exact."""
    return np.arange(count * 3, dtype=np.float32).reshape(count, 3)


def identity(dtype, shape=("n",)):
    node = helper.make_node("Identity", ["x"], ["y"])
    return model([node], [tensor("x", shape, dtype)], [tensor("y", shape, dtype)])


def to_bfloat16():
    node = helper.make_node("Cast", ["x"], ["y"], to=TensorProto.BFLOAT16)
    y = helper.make_tensor_value_info("y", TensorProto.BFLOAT16, ["n"])
    return model([node], [tensor("x", ["n"])], [y])


def embedding():
    """Looks up `ids + kinds` in WEIGHT. Like a text encoder's, its inputs share their sizes."""
    nodes = [
        helper.make_node("Add", ["ids", "kinds"], ["index"]),
        helper.make_node("Gather", ["table", "index"], ["vectors"]),
    ]
    inputs = [tensor(name, ["batch", "length"], np.int64) for name in ("ids", "kinds")]
    outputs = [
        tensor("vectors", ["batch", "length", 2]),
        tensor("index", ["batch", "length"], np.int64),
    ]
    return model(nodes, inputs, outputs, table=WEIGHT)


def convolution():
    """Takes a text line, as a recognizer does, and is large enough to be split over threads."""
    nodes = [
        helper.make_node("Conv", ["x", "filters"], ["sums"], name="conv", pads=[1, 1, 1, 1]),
        helper.make_node("Relu", ["sums"], ["y"], name="relu"),
    ]
    inputs = [tensor("x", ["batch", 3, 48, "width"])]
    outputs = [tensor("y", ["batch", 16, 48, "width"])]
    return model(nodes, inputs, outputs, filters=FILTERS)


def convolution_answer(x):
    padded = np.pad(x, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), axis=(2, 3))
    return np.maximum(np.einsum("nchwij,ocij->nohw", windows, FILTERS, optimize=True), 0)


def line(width, batch=1):
    return np.random.default_rng(width).random((batch, 3, 48, width), dtype=np.float32)
