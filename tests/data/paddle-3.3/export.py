"""Writes a program of the operators that Paddle 3.3 added, with an input and Paddle's answers.

Run it with paddlepaddle 3.3.1. The other tests use an older release.
"""

from pathlib import Path

import numpy as np
import paddle
from paddle import _C_ops


def operators(x):
    row = x[0, 0]
    return [
        _C_ops.linear_v2(x, x[1].T, x[0, :, 0], False),
        _C_ops.linear_v2(x, x[1], x[0, :, 0], True),
        _C_ops.var(x, [0, 2], False, True, 1.0),
        _C_ops.var(x, [], True, False, 0.0),
        _C_ops.std(x, [-1], True, True, 2.0),
        _C_ops.nansum(x.log(), [1], paddle.float32, False),
        _C_ops.trunc_divide(x * 9, row),
        _C_ops.view_shape(x * 2, [6, 4]),
    ]


def with_rms_norm(x):
    return [
        *operators(x),
        _C_ops.fused_rms_norm_quant(x, None, x, x[0, 0], None, 0.1, 2, -1, 0, 0, 0)[0],
    ]


folder = Path(__file__).parent
x = np.random.default_rng(0).uniform(-2, 2, (2, 3, 4)).astype(np.float32)
declared = [paddle.static.InputSpec(x.shape, "float32", "x")]
paddle.jit.save(
    paddle.jit.to_static(with_rms_norm, declared, full_graph=True), str(folder / "inference")
)
answers = [y.numpy() for y in operators(paddle.to_tensor(x))]
# Paddle's own kernel for this one needs AVX-512.
answers.append(2 * x / np.sqrt(np.square(2 * x).mean(-1, keepdims=True) + 0.1) * x[0, 0])
np.savez(folder / "expected.npz", x, *answers)
