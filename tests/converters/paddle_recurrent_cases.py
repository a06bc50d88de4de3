"""Paddle 2's recurrent layers."""

import paddle

from tests.converters.operands import floats
from tests.converters.paddle_models import call


def layer(kind, with_lengths, **settings):
    def apply(x):
        steps = paddle.shape(x)[1].astype("int32")
        lengths = paddle.arange(paddle.shape(x)[0], dtype="int32") % steps + 1
        network = getattr(paddle.nn, kind)(5, 7, **settings)
        network.eval()
        return network(x, sequence_length=lengths if with_lengths else None)

    return call(
        f"{kind}-{with_lengths}-{'-'.join(map(str, settings.values()))}", apply, floats("n", "w", 5)
    )


CALLS = [
    layer("GRU", False, num_layers=2),
    layer("GRU", True, direction="bidirect"),
    layer("SimpleRNN", False, direction="bidirect"),
    layer("SimpleRNN", True, activation="relu", num_layers=2),
]
