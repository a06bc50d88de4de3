import numpy as np

import proa


def normal(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def affine(**options):
    """y = 2 x + 3, for rows of 16."""
    b = proa.Builder()
    product = b.matmul(b.input("x", "float32", ("rows", 16)), b.constant(2 * np.eye(16, dtype="f")))
    b.output("y", b.add(product, b.constant(np.full(16, 3, "f"))))
    return b.build(**{"device": "cuda", **options})


def convolutions(weights, biases=None, **options):
    """Convolutions that keep the size, each followed by ReLU."""
    b = proa.Builder()
    x = b.input("x", "float32", ("n", weights[0].shape[1], "h", "w"))
    for i, w in enumerate(weights):
        bias = b.constant(biases[i]) if biases else None
        x = b.activation(b.conv(x, b.constant(w), bias, padding=[w.shape[-1] // 2] * 2), "relu")
    b.output("y", x)
    return b.build(**options)
