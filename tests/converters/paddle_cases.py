"""The layers of networks, in each mode that their converters tell apart."""

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.converters.operands import (
    floats,
    image,
    integers,
    several,
    weights,
)
from tests.converters.paddle_models import (
    call,
    op,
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

OPS = EMBEDDINGS + NORMALIZATIONS + RECURRENT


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
