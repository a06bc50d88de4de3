"""Has Paddle export small networks in both of its formats, into the folder given as an argument.

It is a program of its own because the choice of format is global to Paddle's process.
"""

import sys
from pathlib import Path

import numpy as np
import paddle
from paddle import nn


def classifier():
    return nn.Sequential(
        nn.Conv2D(3, 20, 3, stride=2, padding=1),
        nn.BatchNorm2D(20),
        nn.Hardswish(),
        nn.Conv2D(20, 20, 3, padding=1, groups=20),
        nn.ReLU(),
        nn.AdaptiveAvgPool2D(1),
        nn.Flatten(),
        nn.Linear(20, 5),
    )


def head(channels, kernel):
    """As in a text detector. The kernel's first axis is the input's channels, unlike a Conv2D's."""
    return nn.Sequential(nn.Conv2DTranspose(12, channels, kernel, 2), nn.BatchNorm2D(channels))


def upsampler():
    return nn.Sequential(nn.Conv2D(3, 4, 1), nn.Upsample(scale_factor=2))


# Each network, with the channels of its input.
NETWORKS = {
    "classifier": (classifier, 3),
    "narrowing-head": (lambda: head(channels=5, kernel=2), 12),
    "widening-head": (lambda: head(channels=19, kernel=3), 12),
    "upsampler": (upsampler, 3),
}


def export(root, form):
    for name, (build, channels) in NETWORKS.items():
        network, rng = build(), np.random.default_rng(0)
        # The defaults, of zero biases and identity batch norms, would hide a wrong fusion.
        for key, parameter in network.state_dict().items():
            low, high = (0.5, 2) if key.endswith("_variance") else (-1, 1)
            parameter.set_value(rng.uniform(low, high, parameter.shape).astype(np.float32))
        network.eval()
        x = paddle.static.InputSpec([None, channels, None, None], "float32", "x")
        paddle.jit.save(network, str(root / f"{name}-{form}" / "inference"), [x])


if __name__ == "__main__":
    export(Path(sys.argv[1]), "pir")
    with paddle.pir_utils.DygraphOldIrGuard():
        export(Path(sys.argv[1]), "program")
