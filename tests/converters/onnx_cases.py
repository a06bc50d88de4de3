"""A small ONNX model for each operator, mode and opset that the converters tell apart."""

import numpy as np
from onnx import TensorProto

from tests.converters import onnx_image_cases, onnx_quantization_cases
from tests.converters.onnx_models import node
from tests.converters.operands import (
    f32,
    fed,
    floats,
    i32,
    i64,
    image,
    integers,
    positives,
    several,
    weights,
)

LARGEST = np.iinfo(np.int64).max
X = image()
SIGNAL = floats("n", 4, "w")
ROWS = floats("n", "w")
WHOLE = integers(-9, 9, "n", "w")


def size_of(x, axis):
    return node("Gather", node("Shape", x), i64(axis))


def joined(*sizes):
    return node("Concat", *sizes, axis=0)


ELEMENTWISE = [
    *(
        node(type, X)
        for type in (
            *("Abs", "Ceil", "Dropout", "Erf", "Exp", "Floor", "Gelu", "HardSigmoid", "HardSwish"),
            *("Identity", "LeakyRelu", "Neg", "Relu", "Sigmoid", "Tanh"),
        )
    ),
    *(node(type, positives("n", "w")) for type in ("Log", "Reciprocal", "Sqrt")),
    *(node(type, WHOLE) for type in ("Abs", "Neg")),
    node("Gelu", X, approximate="tanh"),
    node("HardSigmoid", X, alpha=0.3, beta=0.4),
    node("LeakyRelu", X, alpha=1.5),
    node("Swish", X, alpha=0.7, opset=24),
    node("Dropout", X, ratio=0.3, opset=7),
    node("Dropout", X, np.float32(0.3), np.bool_(False)),
    node("Clip", X, min=-1.0, max=2.0, opset=7),
    node("Clip", X, max=2.0, opset=7),
    node("Clip", X, np.float32(-1)),
    node("Clip", X, None, fed(1.5, np.float32)),
    node("Clip", X, np.float32(2), np.float32(1)),
    node("Clip", WHOLE, np.int64(-2), np.int64(3)),
    *(
        node(type, left, right)
        for type in ("Add", "Sub", "Mul", "Div")
        for left, right in [
            (X, positives("n", 1, 1, "w")),
            (weights(3, 1, 1), positives("n", 3, "h", "w")),
            (WHOLE, integers(1, 5, "w")),
        ]
    ),
    node("Pow", positives("n", "w"), floats("w")),
    node("Pow", X, np.int64(3)),
    node("Pow", integers(1, 9, "n"), np.float32(1.5)),
    node("PRelu", X, weights(3, 1, 1)),
    *(node(type, X, floats("w"), weights(3, 1, 1)) for type in ("Max", "Mean", "Min", "Sum")),
    node("Sum", X),
    *(
        node("Cast", X, to=to)
        for to in (TensorProto.INT32, TensorProto.DOUBLE, TensorProto.FLOAT16, TensorProto.INT8)
    ),
    node("Cast", WHOLE, to=TensorProto.BOOL),
    node("CastLike", WHOLE, f32(0)),
]

SOURCES = [
    node("Add", X, node("Constant", value=weights(3, 1, 1))),
    node("Add", X, node("Constant", value_float=0.25)),
    node("Add", floats("n", 2), node("Constant", value_floats=[0.5, 2.0])),
    node("Add", WHOLE, node("Constant", value_int=2**40 + 1)),
    node("Reshape", X, node("Constant", value_ints=[-1, 3])),
    node("ConstantOfShape", node("Shape", X)),
    node("ConstantOfShape", fed([2, 5]), value=i64(7)),
    node("Shape", X),
    node("Shape", X, start=1, end=-1),
    node("Shape", X, start=-9, end=9),
    node("Shape", X, start=3, end=1),
    node("Size", X),
]

MOVEMENT = [
    node("Reshape", X, i64(0, -1, 3)),
    node("Reshape", X, joined(size_of(X, 3), i64(-1), size_of(X, 0))),
    node("Reshape", X, fed([0, -1, 3])),
    node("Reshape", floats("n", 0, 2), i64(0, 5), allowzero=1),
    *(node("Flatten", X, axis=axis) for axis in (0, 1, -1, 4)),
    node("Squeeze", floats("n", 1, "w", 1), axes=[1, -1], opset=11),
    node("Squeeze", floats("n", 1, "w", 1), i64(3)),
    node("Squeeze", floats(2, 1, 3, 1)),
    node("Unsqueeze", ROWS, axes=[3, 0], opset=11),
    node("Unsqueeze", ROWS, i64(-1, 1)),
    node("Transpose", X),
    node("Transpose", X, perm=[2, 0, 3, 1]),
    *(node("Concat", X, image(), X, axis=axis) for axis in (0, 1, -1)),
    node("Split", image(6), axis=1, outputs=3, opset=11),
    node("Split", image(6), axis=1, split=[1, 5], outputs=2, opset=11),
    node("Split", image(6), i64(4, 0, 2), axis=-3, outputs=3),
    node("Split", image(6), fed([4, 2]), axis=1, outputs=2),
    node("Split", X, axis=2, num_outputs=3, outputs=3),
    node("Slice", X, starts=[1, -4], ends=[1000, -1], axes=[2, 3], opset=9),
    node("Slice", X, starts=[0, 1], ends=[1, 3], opset=9),
    node("Slice", X, i64(1), i64(LARGEST), i64(-1), i64(2)),
    node("Slice", X, i64(-1), i64(-LARGEST), i64(2), i64(-1)),
    node("Slice", X, i32(8, 100), i32(1, -100), i32(2, 3), i32(-3, -2)),
    *(node("Slice", X, i64(start), i64(-LARGEST), i64(3), i64(-1)) for start in (-8, -LARGEST - 1)),
    node("Slice", X, i64(6), i64(8), i64(3)),
    node("Slice", X, fed([-4]), fed([-1]), i64(2)),
    node("Slice", X, i64(0), size_of(X, 2), i64(3)),
    node("Gather", weights(9, 5), WHOLE),
    node("Gather", X, np.int32(-2), axis=-1),
    node("Gather", X, i64(2, 0, 2, 1).reshape(2, 2), axis=1),
    node("Expand", floats("n", 1), i64(2, 1, 4)),
    node("Expand", weights(3, 1, 1), node("Shape", X)),
]

REDUCTIONS = [
    *(
        case
        for type in ("ReduceMax", "ReduceMean", "ReduceSum")
        for case in [
            node(type, X, opset=11),
            node(type, X, axes=[-1, 1], keepdims=0, opset=11),
            node(type, X, i64(2, 3)),
            node(type, X, keepdims=0),
            node(type, X, noop_with_empty_axes=1),
        ]
    ),
    *(
        node(type, x)
        for type in ("GlobalAveragePool", "GlobalMaxPool")
        for x in (X, SIGNAL, floats("n", 2, 3, "h", "w"))
    ),
    *(node("Softmax", X, opset=opset) for opset in (11, 13)),
    *(node("Softmax", X, axis=axis, opset=opset) for opset in (11, 13) for axis in (0, 2, -1)),
    node("BatchNormalization", X, *several(4, 3, low=0.2), momentum=0.8, spatial=1, opset=7),
    node("BatchNormalization", SIGNAL, *several(4, 4, low=0.2), epsilon=0.1),
    node("BatchNormalization", floats("n", 4), *several(4, 4, low=0.2)),
    node("LayerNormalization", floats("n", "w", 6), *several(2, 6), epsilon=0.1),
    node("LayerNormalization", floats("n", 4, 6), weights(4, 6), axis=1),
    node("LayerNormalization", floats("n", 4, 6), *several(2, 6), axis=1),
]


def recurrent_layers(direction, count):
    lengths, hidden = integers(1, 6, "n", dtype=np.int32), floats(count, "n", 3)

    def layer(op, gates, *optional, **attributes):
        required = floats("w", "n", 5), weights(count, 3 * gates, 5), weights(count, 3 * gates, 3)
        outputs = 3 if op == "LSTM" else 2
        attributes |= {"direction": direction, "hidden_size": 3}
        return node(op, *required, *optional, outputs=outputs, **attributes)

    cell = floats(count, "n", 3)
    return [
        layer("LSTM", 4),
        layer("LSTM", 4, weights(count, 24), lengths, hidden, cell, weights(count, 9)),
        layer("LSTM", 4, weights(count, 24), None, None, cell, clip=0.8, input_forget=1),
        layer(
            "LSTM",
            4,
            activations=["HardSigmoid", "Tanh", "LeakyRelu"] * count,
            activation_alpha=[0.3, 0.1] * count,
            activation_beta=[0.4] * count,
        ),
        layer("GRU", 3),
        layer("GRU", 3, weights(count, 18), lengths, hidden),
        layer("GRU", 3, weights(count, 18), lengths, hidden, linear_before_reset=1),
        layer("RNN", 1, weights(count, 6), lengths, hidden),
        layer("RNN", 1, activations=["Relu"] * count, clip=0.8),
    ]


PRODUCTS = [
    node("MatMul", floats("n", "h", 6), weights(6, 5)),
    node("MatMul", floats("n", 1, "h", "w"), floats(2, "w", 3)),
    node("MatMul", floats("w"), floats("n", "w", 3)),
    node("MatMul", ROWS, floats("w")),
    node("MatMul", floats("w"), floats("w")),
    node("Gemm", floats("n", 6), weights(6, 5)),
    node("Gemm", floats("n", 6), weights(5, 6), weights(5), transB=1, opset=7),
    node("Gemm", floats(6, "n"), floats(6, "w"), floats("n", 1), transA=1, alpha=0.5, beta=-2.0),
    node("Gemm", floats("n", 6), weights(6, 5), weights(1, 5), beta=0.0),
    *recurrent_layers("forward", 1),
    *recurrent_layers("reverse", 1),
    *recurrent_layers("bidirectional", 2),
]

CASES = ELEMENTWISE + SOURCES + MOVEMENT + REDUCTIONS + PRODUCTS + onnx_image_cases.CASES
CASES += onnx_quantization_cases.CASES
