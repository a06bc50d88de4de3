"""Operands for detection operators. Random floats do not tie, so their order is never in doubt."""

import numpy as np

from tests.converters.operands import Fed


def uniform(low, high, *shape):
    return Fed(shape, np.float32, lambda rng, shape: rng.uniform(low, high, shape))


def scores(*shape):
    return uniform(0, 1, *shape)


def boxes(*shape, extent=20.0, sides=(0.3, 0.7)):
    """Boxes that often overlap, and may reach past a picture of that extent."""

    def draw(rng, shape):
        centres = rng.uniform(0.2, 0.8, [*shape[:-1], 2])
        halves = rng.uniform(*sides, centres.shape) / 2
        return extent * np.concatenate([centres - halves, centres + halves], axis=-1)

    return Fed((*shape, 4), np.float32, draw)
