"""A small Paddle program for each operator and mode that the converters tell apart."""

from itertools import product

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.converters.operands import (
    f32,
    fed,
    floats,
    i32,
    image,
    integers,
    positives,
    several,
    weights,
)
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
NHWC = floats("n", "h", "w", 3)
ROWS = floats("n", "w")
WHOLE = integers(-9, 9, "n", "w")


ELEMENTWISE = [
    *(
        op(type, X=X)
        for type in (
            *("abs", "assign", "ceil", "erf", "exp", "floor", "gelu", "hard_sigmoid", "hard_swish"),
            *("leaky_relu", "relu", "sigmoid", "silu", "square", "swish", "tanh"),
        )
    ),
    *(op(type, X=positives("n", "w")) for type in ("log", "reciprocal", "rsqrt", "sqrt")),
    op("relu6", X=op("scale", X=X, scale=3.0)),
    op("abs", X=WHOLE),
    op("gelu", X=X, approximate=True),
    op("hard_sigmoid", X=X, slope=0.3, offset=0.4),
    op("leaky_relu", X=X, alpha=0.3),
    op("pow", X=positives("n", "w"), factor=2.5),
    op("clip", X=X, min=-1.0, max=2.0),
    op("clip", X=X, Min=fed([-0.5], np.float32), min=-3.0, max=2.0),
    op("clip", X=WHOLE, min=-2.0, max=3.0),
    op("scale", X=X, scale=0.3, bias=2.0),
    op("scale", X=X, scale=0.3, bias=2.0, bias_after_scale=False),
    op("scale", X=X, ScaleTensor=positives(1), scale=0.3, bias=1.0),
    op("scale", X=WHOLE, scale=3.0, bias=-1.0),
    *(
        op("dropout", X=X, dropout_prob=0.3, is_test=True, dropout_implementation=mode)
        for mode in ("downgrade_in_infer", "upscale_in_train")
    ),
    *(op("cast", X=X, in_dtype=FLOAT32, out_dtype=to) for to in (BOOL, INT32, INT64, FLOAT64)),
    *(
        op(f"elementwise_{name}", X=positives("n", 3, "h", "w"), Y=positives("n", 1, 1, "w"))
        for name in ("add", "sub", "mul", "div", "pow", "min", "max")
    ),
    op("elementwise_sub", X=X, Y=weights(3), axis=1),
    op("elementwise_sub", X=floats(3, "h"), Y=X, axis=1, translates=False),
    op("elementwise_mul", X=X, Y=floats("n", 3), axis=0),
    op("elementwise_div", X=WHOLE, Y=integers(1, 5, "w")),
    op("sum", X=[X, image(), X]),
    op("prelu", X=X, Alpha=weights(1), mode="all"),
    op("prelu", X=X, Alpha=weights(1, 3, 1, 1), mode="channel"),
    op("prelu", X=NHWC, Alpha=weights(3), mode="channel", data_format="NHWC"),
    op("prelu", X=floats("n", 3, 4), Alpha=weights(1, 3, 4), mode="element"),
]


def plus(x, y):
    return op("elementwise_add", X=x, Y=y)


SOURCES = [
    op("shape", Input=X),
    op("shape64", input=X, only=3),
    plus(X, op("fill_constant", shape=[3, 1, 1], dtype=FLOAT32, value=0.25)),
    plus(WHOLE, op("fill_constant", shape=[1], dtype=INT64, str_value=str(2**40 + 1))),
    op("elementwise_max", X=X, Y=op("fill_constant", shape=[], dtype=FLOAT32, str_value="-inf")),
    op("fill_constant", ShapeTensor=fed([2, 5]), shape=[], dtype=INT32, value=7.0),
    op("fill_constant", ShapeTensorList=[size_of(X, 3), constant(2)], shape=[], value=1.5),
    op("fill_constant", ValueTensor=floats(1), shape=[2, 3], dtype=FLOAT32),
    op("fill_any_like", X=X, value=2.5),
    op("fill_any_like", X=X, value=2.0, dtype=INT64),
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
]

MOVEMENT = [
    op("reshape2", X=X, shape=[0, -1, 3]),
    op("reshape2", X=X, ShapeTensor=[size_of(X, 3), constant(-1)], shape=[-1, -1]),
    op("reshape2", X=X, Shape=fed([0, -1, 3], np.int32), shape=[0, -1, 3]),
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
    op("slice", Input=X, axes=[2, 3], starts=[1, -4], ends=[2**31 - 1, -1]),
    op("slice", Input=X, axes=[3], starts=[6], ends=[8]),
    op("slice", Input=X, axes=[1, 2], starts=[2, 0], ends=[3, 1], decrease_axis=[1, 2]),
    op("slice", Input=floats("w"), axes=[0], starts=[1], ends=[2], decrease_axis=[0]),
    op("slice", Input=X, axes=[2], StartsTensor=fed([-4], np.int32), ends=[-1], infer_flags=[-1]),
    op(
        "slice",
        Input=X,
        axes=[3],
        starts=[1],
        EndsTensorList=[size_of(X, 2)],
        ends=[-1],
        infer_flags=[-1],
    ),
    op(
        "slice",
        Input=X,
        axes=[2],
        StartsTensor=fed([-1], np.int32),
        ends=[0],
        infer_flags=[-1],
        decrease_axis=[2],
    ),
    *(
        op(
            "strided_slice",
            Input=X,
            axes=[3],
            starts=[start],
            ends=[end],
            strides=[step],
            infer_flags=[1],
            only=only,
        )
        for start, end, step, only in [
            (1, 100, 2, None),
            (-1, -100, -1, 3),
            (8, 1, -3, None),
            (-2, -4, -1, None),
        ]
    ),
    op("expand_v2", X=floats("n", 1), shape=[2, -1, 4]),
    op("expand_v2", X=weights(3, 1, 1), Shape=op("shape", Input=X)),
    op(
        "expand_v2",
        X=weights(1, 3),
        expand_shapes_tensor=[size_of(X, 2), constant(-1)],
        shape=[-1, -1],
    ),
    op("gather", X=X, Index=integers(0, 5, "n"), axis=2),
    op("gather", X=X, Index=i32(2, 0).reshape(2, 1), Axis=constant(1)),
    op("index_select", X=X, Index=constant(4, 0, 4), dim=-1),
    op("lookup_table_v2", W=weights(4, 5), Ids=integers(0, 4, "n", "w")),
    op("lookup_table_v2", W=weights(4, 5), Ids=integers(0, 4, "w", dtype=np.int32), padding_idx=2),
    op("lookup_table", W=weights(4, 5), Ids=integers(0, 4, "w", 1), padding_idx=0),
]


def batch_norm(x, channels, **attributes):
    vectors = several(4, channels, low=0.2)
    slots = dict(zip(["Mean", "Variance", "Scale", "Bias"], vectors, strict=True))
    return op("batch_norm", X=x, **slots, is_test=True, **attributes)


REDUCTIONS = [
    *(
        op(f"reduce_{name}", X=X, **attributes)
        for name in ("max", "mean", "sum")
        for attributes in [{"dim": [-1, 1]}, {"dim": [2], "keep_dim": True}, {"reduce_all": True}]
    ),
    op("reduce_sum", X=WHOLE, dim=[0], in_dtype=INT64, out_dtype=FLOAT32),
    op("reduce_sum", X=X, dim=constant(1, 3), translates=False),
    op("mean", X=X),
    *(op("softmax", X=X, axis=axis) for axis in (1, -1)),
    batch_norm(X, 3, epsilon=1e-3),
    batch_norm(NHWC, 3, data_layout="NHWC"),
    batch_norm(floats("n", 4), 4, use_global_stats=True),
    op(
        "layer_norm",
        X=floats("n", "w", 6),
        Scale=weights(6),
        Bias=weights(6, low=0),
        begin_norm_axis=2,
        epsilon=1e-3,
    ),
    op("layer_norm", X=floats("n", 4, 6), Scale=weights(24)),
    op("layer_norm", X=X, begin_norm_axis=2),
]


def lstm(layers, directions, **optional):
    cells = layers * directions
    matrices = [
        matrix
        for cell in range(cells)
        for matrix in (
            several(cells, 12, 5 if cell < directions else 3 * directions)[cell],
            several(cells + 1, 12, 3)[cell],
        )
    ]
    return op(
        "rnn",
        {"Out": 1, "State": 2},
        Input=floats("w", "n", 5),
        PreState=[floats(cells, "n", 3), floats(cells, "n", 3)],
        WeightList=matrices + several(2 * cells, 12),
        **optional,
        mode="LSTM",
        num_layers=layers,
        is_bidirec=directions == 2,
        input_size=5,
        hidden_size=3,
        is_test=True,
    )


PRODUCTS = [
    op("matmul_v2", X=floats("n", "h", 6), Y=weights(6, 5)),
    op("matmul_v2", X=floats("n", 1, "w", "h"), Y=floats(2, 3, "w"), trans_x=True, trans_y=True),
    op("matmul_v2", X=floats("w"), Y=floats("n", "w", 3), trans_x=True),
    op("matmul_v2", X=floats("w"), Y=floats("w")),
    op("matmul", X=floats("n", 6), Y=weights(5, 6), transpose_Y=True, alpha=0.5),
    op("matmul", X=floats("n", "w", "h"), Y=floats("n", "w", 2), transpose_X=True),
    op("bmm", X=floats("n", "h", "w"), Y=floats("n", "w", 2)),
    op("mul", X=floats("n", 2, 3), Y=weights(6, 5)),
    op(
        "mul",
        X=floats("n", "w", 6),
        Y=weights(2, 3, 4, 2),
        x_num_col_dims=2,
        y_num_col_dims=2,
        translates=False,
    ),
    *(lstm(layers, directions) for layers in (1, 2) for directions in (1, 2)),
    lstm(2, 2, SequenceLength=integers(1, 6, "n", dtype=np.int32)),
]

WINDOWS = [
    {"strides": [1, 1], "paddings": [1, 0]},
    {"strides": [2, 3], "paddings": [0, 1, 2, 1]},
    {"strides": [3, 2], "paddings": [1, 1], "padding_algorithm": "VALID"},
    {"strides": [3, 2], "paddings": [1, 1], "padding_algorithm": "SAME"},
]
FILTER_WINDOWS = [
    *WINDOWS,
    {"dilations": [2, 3], "paddings": [1, 1]},
    {"dilations": [2, 3], "padding_algorithm": "SAME"},
]
UPSAMPLING = {"Filter": weights(3, 2, 3, 3), "strides": [2, 3], "paddings": [1, 0]}

CONVOLUTIONS = [
    *(op("conv2d", Input=X, Filter=weights(5, 3, 3, 2), **each) for each in FILTER_WINDOWS),
    op("conv2d", Input=NHWC, Filter=weights(5, 3, 3, 2), data_format="NHWC"),
    op("conv2d", Input=image(4), Filter=weights(6, 2, 3, 3), groups=2),
    op("depthwise_conv2d", Input=X, Filter=weights(6, 1, 3, 3), groups=3, paddings=[1, 1]),
    *(
        op("conv2d_transpose", Input=X, Filter=weights(3, 5, 4, 3), **each)
        for each in FILTER_WINDOWS
    ),
    op("conv2d_transpose", Input=NHWC, **UPSAMPLING, data_format="NHWC"),
    op("conv2d_transpose", Input=X, **UPSAMPLING, output_padding=[1, 2]),
    op("conv2d_transpose", Input=floats("n", 3, 4, 5), **UPSAMPLING, output_size=[8, 16]),
    op("conv2d_transpose", Input=image(4), Filter=weights(4, 3, 2, 2), groups=2, strides=[2, 2]),
    op("depthwise_conv2d_transpose", Input=X, Filter=weights(3, 1, 2, 2), groups=3, strides=[2, 2]),
]

KINDS = [{"pooling_type": "max"}, {"pooling_type": "avg"}]

POOLS = [
    *(
        op("pool2d", X=X, ksize=[3, 4], ceil_mode=ceil_mode, **kind, **window)
        for kind in [*KINDS, {"pooling_type": "avg", "exclusive": False}]
        for window in WINDOWS
        for ceil_mode in (False, True)
    ),
    *(
        op("pool2d", X=x, data_format=layout, **kind, **size)
        for kind in KINDS
        for x, layout in [(X, "NCHW"), (NHWC, "NHWC")]
        for size in [
            {"ksize": [2, 2], "strides": [2, 2]},
            {"ksize": [2, 2], "global_pooling": True, "paddings": [1, 1]},
        ]
    ),
    *(
        op("pool2d", X=x, data_format=layout, pooling_type="avg", ksize=size, adaptive=True)
        for x, layout in [(X, "NCHW"), (NHWC, "NHWC")]
        for size in ([1, 1], [3, 7])
    ),
    op("max_pool2d_with_index", X=X, ksize=[2, 3], adaptive=True),
    op("max_pool2d_with_index", X=X, ksize=[3, 3], strides=[2, 2], paddings=[1, 1]),
]

ALIGNMENTS = [
    {"align_corners": True},
    {"align_corners": False, "align_mode": 0},
    {"align_corners": False, "align_mode": 1},
]
TARGETS = [
    {"scale": [2.5, 0.6]},
    {"out_h": 1, "out_w": 20},
    {"SizeTensor": [size_of(X, 3), constant(4)], "scale": [2.0, 2.0]},
    {"OutSize": fed([13, 4], np.int32)},
    {"OutSize": fed([13, 4], np.int32), "scale": [2.0, 2.0]},
    {"Scale": f32(1.5)},
]

RESIZES = [
    case
    for method in ("nearest", "bilinear")
    for case in [
        *(
            op(f"{method}_interp_v2", X=X, interp_method=method, **target, **alignment)
            for target, alignment in product(TARGETS, ALIGNMENTS)
        ),
        op(
            f"{method}_interp_v2",
            X=NHWC,
            interp_method=method,
            scale=[2.0, 3.0],
            data_layout="NHWC",
        ),
        op(
            f"{method}_interp",
            X=X,
            interp_method=method,
            scale=1.5,
            align_corners=False,
            translates=False,
            only=3,
        ),
        *(
            op(
                f"{method}_interp_v2",
                X=floats(1, 3, 5, 5),
                interp_method=method,
                scale=scale,
                align_corners=False,
            )
            for scale in ([1.1, 1.1], [1.1, 2.0])
        ),
        op(f"{method}_interp", X=X, interp_method=method, out_h=4, out_w=15, translates=False),
    ]
]

OPS = ELEMENTWISE + SOURCES + MOVEMENT + REDUCTIONS + PRODUCTS + CONVOLUTIONS + POOLS + RESIZES


def layer(make):
    def apply(*operands):
        network = make()
        network.eval()
        return network(*operands)

    return apply


def lstm_with_lengths(x, lengths):
    network = paddle.nn.LSTM(5, 3, num_layers=2, direction="bidirect")
    network.eval()
    return network(x, sequence_length=lengths)


def plain_batch_norm(x, *vectors):
    """The Python API calls only the form that updates its statistics in place."""
    return paddle._C_ops.batch_norm(x, *vectors, True, 0.9, 1e-3, "NCHW", False, False)[0]


def in_place(name, *arguments):
    """Both the result and the operand that it overwrote are read afterwards."""

    def apply(x):
        operand = x * 2
        result = getattr(paddle._C_ops, name)(operand, *(x if a is X else a for a in arguments))
        return result + 1, operand + 1

    return call(name, apply, X, only=3)


# What Paddle 3 itself writes differs from what its translator makes of the operators above: sizes
# are int64 and of rank 0, and more of the attributes are operands.
CALLS = [
    call("arithmetic", lambda x: [-x, 2 - x, x / 3, x**2, paddle.pow(x, 3)], X),
    call("clip", lambda x: [paddle.clip(x, 0, 1), paddle.clip(x, min=0)], X),
    call("activations", lambda x: [F.leaky_relu(x), F.gelu(x), F.hardswish(x), F.swish(x)], X),
    call("dropout", lambda x: F.dropout(x, 0.3, training=False, mode="downscale_in_infer"), X),
    call("shape", lambda x: [paddle.shape(x), paddle.shape(x)[2] * 2 + 1], X),
    call("reshape", lambda x: x.reshape([paddle.shape(x)[3], -1, 3]), X),
    call("indexing", lambda x: [x[0], x[:, -1], x[..., 1::2], x[:, :, ::-1]], X, only=3),
    call("symbolic slice", lambda x: x[..., 1 : paddle.shape(x)[2]], X),
    call("split", lambda x: [paddle.split(x, 3, 1), paddle.split(x, [2, -1], 2)], X),
    call("full", lambda x: [paddle.full([paddle.shape(x)[0], 2], 0.5), paddle.ones_like(x)], X),
    call("infinity", lambda x: paddle.minimum(x, paddle.full([], np.inf)), X),
    call("literal", lambda x: x + paddle.assign(weights(3, 1, 1)), X),
    call("expand", lambda x, y: y.expand([paddle.shape(x)[2], -1]), X, weights(1, 3)),
    call("reductions", lambda x: [x.mean(), x.sum(1), x.max([2, 3], keepdim=True)], X),
    call("gather one", lambda x, i: paddle.gather(x, i, 2), X, integers(0, 5)),
    call("resize", lambda x: F.interpolate(x, [paddle.shape(x)[3] * 2, 5], mode="bilinear"), X),
    call("conv1d", lambda x, w: F.conv1d(x, w, padding=1), floats("n", 4, "w"), weights(2, 4, 3)),
    call(
        "batch norm", layer(lambda: paddle.nn.BatchNorm2D(3, weight_attr=False, bias_attr=False)), X
    ),
    call("plain batch norm", plain_batch_norm, X, *several(4, 3, low=0.2), only=3),
    call(
        "mul",
        lambda x, y: paddle._C_ops.matmul_with_flatten(x, y, 1, 1),
        floats("n", 2, 3),
        weights(6, 5),
        only=3,
    ),
    call("embedding", layer(lambda: paddle.nn.Embedding(4, 5, 1)), integers(0, 4, "n", "w")),
    call("attention", layer(lambda: paddle.nn.MultiHeadAttention(8, 2)), floats("n", "w", 8)),
    *(in_place(name, X) for name in ("add_", "divide_", "multiply_", "subtract_")),
    in_place("clip_", -1.0, 2.0),
    in_place("relu_"),
    in_place("scale_", 3.0, 1.0, True),
    call("lstm", lstm_with_lengths, floats("n", "w", 5), integers(1, 6, "n")),
]
