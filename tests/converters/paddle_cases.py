"""The layers of networks, in each mode that their converters tell apart."""

from itertools import product

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.converters.operands import (
    f32,
    fed,
    floats,
    image,
    integers,
    several,
    weights,
)
from tests.converters.paddle_models import (
    call,
    constant,
    op,
    size_of,
)

X = image()
NHWC = floats("n", "h", "w", 3)

EMBEDDINGS = [
    op("lookup_table_v2", W=weights(4, 5), Ids=integers(0, 4, "n", "w")),
    op("lookup_table_v2", W=weights(4, 5), Ids=integers(0, 4, "w", dtype=np.int32), padding_idx=2),
    op("lookup_table", W=weights(4, 5), Ids=integers(0, 4, "w", 1), padding_idx=0),
]


def batch_norm(x, channels, **attributes):
    vectors = several(4, channels, low=0.2)
    slots = dict(zip(["Mean", "Variance", "Scale", "Bias"], vectors, strict=True))
    return op("batch_norm", X=x, **slots, is_test=True, **attributes)


NORMALIZATIONS = [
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


RECURRENT = [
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

OPS = EMBEDDINGS + NORMALIZATIONS + RECURRENT + CONVOLUTIONS + POOLS + RESIZES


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


CALLS = [
    call("resize", lambda x: F.interpolate(x, [paddle.shape(x)[3] * 2, 5], mode="bilinear"), X),
    call("conv1d", lambda x, w: F.conv1d(x, w, padding=1), floats("n", 4, "w"), weights(2, 4, 3)),
    call(
        "batch norm", layer(lambda: paddle.nn.BatchNorm2D(3, weight_attr=False, bias_attr=False)), X
    ),
    call("plain batch norm", plain_batch_norm, X, *several(4, 3, low=0.2), only=3),
    call("embedding", layer(lambda: paddle.nn.Embedding(4, 5, 1)), integers(0, 4, "n", "w")),
    call("attention", layer(lambda: paddle.nn.MultiHeadAttention(8, 2)), floats("n", "w", 8)),
    call("lstm", lstm_with_lengths, floats("n", "w", 5), integers(1, 6, "n")),
]
