"""Operators that make tensors from attributes, or only move elements."""

import numpy as np
import paddle

from tests.converters.operands import booleans, fed, floats, image, integers, typed, weights
from tests.converters.paddle_models import (
    BOOL,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    call,
    constant,
    literal,
    op,
    size_of,
)

X = image()
ROWS = floats("n", "w")
WHOLE = integers(-9, 9, "n", "w")


def plus(x, y):
    return op("elementwise_add", X=x, Y=y)


def real(value):
    return fed([value], np.float32)


SOURCES = [
    op("shape", Input=X),
    op("shape64", input=X, only=3),
    op("size", Input=X),
    plus(X, op("fill_constant", shape=[3, 1, 1], dtype=FLOAT32, value=0.25)),
    plus(WHOLE, op("fill_constant", shape=[1], dtype=INT64, str_value=str(2**40 + 1))),
    op("elementwise_max", X=X, Y=op("fill_constant", shape=[], dtype=FLOAT32, str_value="-inf")),
    op("fill_constant", ShapeTensor=fed([2, 5]), shape=[], dtype=INT32, value=7.0),
    op("fill_constant", ShapeTensor=fed([2, 5]), shape=[], dtype=BOOL, value=1.0),
    op("fill_constant", ShapeTensorList=[size_of(X, 3), constant(2)], shape=[], value=1.5),
    op("fill_constant", ValueTensor=floats(1), shape=[2, 3], dtype=FLOAT32),
    op("fill_any", X=X, value=2.5),
    op("fill_any_like", X=X, value=2.5),
    op("fill_any_like", X=X, value=2.0, dtype=INT64),
    op("fill_zeros_like", X=X, only=2),
    op(
        "fill_constant_batch_size_like",
        Input=X,
        shape=[2, -1],
        value=3.0,
        input_dim_idx=2,
        output_dim_idx=1,
    ),
    plus(floats("n", 2), literal(FLOAT32, [1, 2], [0.5, -2.0])),
    plus(WHOLE, literal(INT64, [1], [2**60 + 1])),
    op("range", Start=constant(1), End=size_of(X, 3), Step=constant(2), translates=False),
    op("range", Start=real(2), End=real(-1.1), Step=real(-0.3), translates=False),
    op("linspace", Start=real(-1), Stop=real(2.5), Num=size_of(X, 3), dtype=FLOAT32),
    op("linspace", Start=real(0), Stop=real(10), Num=size_of(X, 0), dtype=FLOAT64),
    op("linspace", Start=constant(0), Stop=constant(20), Num=size_of(X, 2), dtype=INT32),
]

MOVEMENT = [
    op("reshape2", X=X, shape=[0, -1, 3]),
    op("reshape2", X=X, ShapeTensor=[size_of(X, 3), constant(-1)], shape=[-1, -1]),
    op("reshape2", X=X, Shape=fed([0, -1, 3], np.int32), shape=[0, -1, 3]),
    op("reshape", X=X, shape=[0, -1, 3]),
    op("flatten_contiguous_range", X=X, start_axis=1, stop_axis=-2),
    op("flatten_contiguous_range", X=X, start_axis=0, stop_axis=3),
    op("flatten2", X=X, axis=2, translates=False),
    op("squeeze2", X=floats("n", 1, "w", 1), axes=[1, -1]),
    op("squeeze2", X=floats("n", 1, "w", 1), axes=[]),
    op("scale", X=op("squeeze2", X=X, axes=[0, 1]), scale=2.0),
    op("transpose2", X=op("squeeze2", X=floats("n", 1, "w"), axes=[1]), axis=[1, 0]),
    op("unsqueeze2", X=ROWS, axes=[0, -1, 2]),
    op("unsqueeze2", X=ROWS, axes=[2, 0]),
    op("transpose2", X=X, axis=[2, 0, 3, 1]),
    op("transpose", X=WHOLE, axis=[1, 0], translates=False),
    *(op("concat", X=[X, image(), X], axis=axis) for axis in (0, 1, -1)),
    op("concat", X=[X, image()], AxisTensor=constant(2)),
    *(op("stack", X=[ROWS, floats("n", "w")], axis=axis) for axis in (0, -1)),
    op("split", {"Out": 3}, X=image(6), axis=1, num=3),
    op("split", {"Out": 3}, X=X, axis=2, sections=[1, -1, 2]),
    op(
        "split",
        {"Out": 2},
        X=X,
        axis=3,
        SectionsTensorList=[size_of(X, 0), constant(-1)],
        sections=[-1, -1],
    ),
    op("unstack", {"Y": 3}, X=X, axis=1, num=3),
    op("unbind", {"Out": 3}, X=X, axis=1),
    op("flip", X=X, axis=[1, -1]),
    op("reverse", X=WHOLE, axis=[0, 1]),
    op("roll", X=X, shifts=[-3, 11], axis=[2, -1]),
    op("roll", X=ROWS, shifts=[4]),
    op("roll", X=ROWS, ShiftsTensor=fed([-2]), axis=[1]),
    op("pad", X=X, paddings=[0, 1, 0, 0, 2, 3, 1, 0], pad_value=0.5),
]

BROADCASTING = [
    op("expand_v2", X=floats("n", 1), shape=[2, -1, 4]),
    op("expand_v2", X=weights(3, 1, 1), Shape=op("shape", Input=X)),
    op(
        "expand_v2",
        X=weights(1, 3),
        expand_shapes_tensor=[size_of(X, 2), constant(-1)],
        shape=[-1, -1],
    ),
    op("expand", X=ROWS, expand_times=[2, 3], only=2),
    op("expand_as_v2", X=floats(3, 1), target_shape=[2, 3, 4]),
    op("tile", X=ROWS, repeat_times=[2, 1, 3]),
    op("tile", X=booleans("n", "h", "w"), repeat_times=[2]),
    op("tile", X=ROWS, repeat_times_tensor=[size_of(X, 2), constant(2)], repeat_times=[-1, 2]),
    op("tile", X=ROWS, RepeatTimes=fed([3, 2], np.int32)),
    op("broadcast_tensors", {"Out": 2}, X=[floats(3, 1, 4), floats(2, 1)]),
    op("meshgrid", {"Out": 3}, X=[floats("h"), floats("w"), floats(2)]),
]

DIAGONALS = [
    *(op("tril_triu", X=X, diagonal=k, lower=lower) for k in (0, -2) for lower in (False, True)),
    op("tril_triu", X=booleans("h", "w"), diagonal=1),
    *(op("diag_v2", X=floats("w"), offset=k, padding_value=0.5) for k in (2, -1)),
    op("diag_v2", X=floats(4, 6), offset=1),
    op("diag_embed", Input=floats("n", 4), offset=-1, dim1=2, dim2=0),
    op("diagonal", Input=floats("n", 4, 3, 6), offset=-1, axis1=3, axis2=1),
    op("trace", Input=floats(4, 6, "n"), offset=1),
    plus(floats(3, 4), op("eye", num_rows=3, num_columns=4)),
    plus(floats(3, 3), op("eye", num_rows=3)),
]

OPS = SOURCES + MOVEMENT + BROADCASTING + DIAGONALS


def moved(x):
    return [paddle.concat([x, x], 1), x.transpose([1, 0]), x[:, 1:], x.flip(1), x.tile([2, 1])]


def ranges(x):
    count = paddle.shape(x)[3]
    return [
        paddle.arange(count),
        paddle.arange(count, dtype="float32"),
        paddle.arange(count, 0, -2, dtype="int32"),
        paddle.arange(0, 1, 0.1, dtype="float32"),
    ]


# What Paddle 3 itself writes differs from what its translator makes of the operators above: sizes
# are int64 and of rank 0, and more of the attributes are operands.
CALLS = [
    call("shape", lambda x: [paddle.shape(x), paddle.shape(x)[2] * 2 + 1, x.numel()], X),
    call("reshape", lambda x: x.reshape([paddle.shape(x)[3], -1, 3]), X),
    call("split", lambda x: [paddle.split(x, 3, 1), paddle.split(x, [2, -1], 2)], X),
    call("full", lambda x: [paddle.full([paddle.shape(x)[0], 2], 0.5), paddle.ones_like(x)], X),
    call(
        "empty",
        lambda x: x + 0 * paddle.empty([5], "int64") * paddle.empty_like(x),
        integers(0, 9, "n", 5),
    ),
    call(
        "empty like",
        lambda x: x + 0 * paddle._C_ops.empty_like(x, x.dtype, paddle.CPUPlace()),
        WHOLE,
        only=3,
    ),
    call("infinity", lambda x: paddle.minimum(x, paddle.full([], np.inf)), X),
    call("literal", lambda x: x + paddle.assign(weights(3, 1, 1)), X),
    call("ranges", ranges, X),
    call("linspace", lambda x: x + paddle.linspace(-1, 1, 5), floats("n", 5)),
    call("eye", lambda x: paddle.eye(paddle.shape(x)[1]), ROWS, only=3),
    call("expand", lambda x, y: y.expand([paddle.shape(x)[2], -1]), X, weights(1, 3)),
    call("expand as", lambda x, y: y.expand_as(x), X, floats(3, 1, 1)),
    call("tile", lambda x: x.tile([paddle.shape(x)[1], 1]), ROWS),
    call("triangles", lambda x: [paddle.tril(x), paddle.triu(x, 1)], X),
    call("roll", lambda x: paddle.roll(x, (-2, 3), (2, 3)), X),
    call("pad", lambda x: paddle.nn.functional.pad(x, [1, 0, 0, 2], value=3.0), ROWS),
    *(call(f"move {t.__name__}", moved, typed(WHOLE, t)) for t in (np.float64, np.int32, np.bool_)),
]

# Paddle 1's names, which no release that we can run still writes.
COVERED = {"expand_as", "flatten", "one_hot", "squeeze", "unsqueeze"}
# In test_paddle_random.py.
COVERED |= {
    "bernoulli",
    "gaussian",
    "gaussian_random",
    "multinomial",
    "randint",
    "uniform",
    "uniform_random",
}
