"""Reductions, norms and matrix products."""

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.converters.operands import (
    Fed,
    booleans,
    floats,
    image,
    integers,
    positives,
    typed,
    weights,
)
from tests.converters.paddle_models import FLOAT32, INT64, call, constant, op

X = image()
ROWS = floats("n", "w")
WHOLE = integers(-9, 9, "n", "w")
SMALL = positives("n", 3, 2, 2)
# A strong antidiagonal keeps them far from singular, and makes pivoting necessary.
INVERTIBLE = Fed(
    ("n", 4, 4), np.float32, lambda rng, shape: rng.uniform(-1, 1, shape) + 5 * np.eye(4)[::-1]
)
AXES = [{"dim": [-1, 1]}, {"dim": [2], "keep_dim": True}, {"reduce_all": True}]

REDUCTIONS = [
    *(op(f"reduce_{name}", X=X, **axes) for name in ("max", "min", "mean", "sum") for axes in AXES),
    *(op("reduce_prod", X=SMALL, **axes) for axes in AXES),
    *(
        op(f"reduce_{name}", X=booleans("n", 2, 2), **axes)
        for name in ("all", "any")
        for axes in AXES
    ),
    *(op(f"reduce_{name}", X=WHOLE, dim=[1]) for name in ("amax", "amin", "max", "prod", "sum")),
    op("reduce_sum", X=WHOLE, dim=[0], in_dtype=INT64, out_dtype=FLOAT32),
    op("reduce_sum", X=X, dim=constant(1, 3), translates=False),
    op("mean", X=X),
    op("logsumexp", X=X, axis=[1, 3], keepdim=True),
    op("logsumexp", X=X, reduce_all=True),
    op("cumsum", X=X, axis=2),
    op("cumsum", X=WHOLE, flatten=True),
    *(op("cumsum", X=ROWS, exclusive=True, reverse=reverse) for reverse in (False, True)),
    op("cumprod", X=SMALL, dim=1),
    op("cumprod", X=SMALL, dim=-3, exclusive=True, reverse=True, only=3),
    *(op(type, X=X, axis=axis) for type in ("softmax", "log_softmax") for axis in (1, -1)),
]

NORMS = [
    *(op("p_norm", X=X, porder=p, axis=1) for p in (1.0, 2.0, 3.5, -1.0, np.inf, -np.inf)),
    op("p_norm", X=typed(WHOLE, np.float32), porder=0.0, keepdim=True),
    op("p_norm", X=X, asvector=True),
    op("frobenius_norm", X=X, dim=[2, 3], keep_dim=True),
    op("dist", X=ROWS, Y=floats("w"), p=3.0),
    op("norm", X=X, axis=1, epsilon=0.1, is_test=True, translates=False),
]

PRODUCTS = [
    op("matmul_v2", X=floats("n", "h", 6), Y=weights(6, 5)),
    op("matmul_v2", X=floats("n", 1, "w", "h"), Y=floats(2, 3, "w"), trans_x=True, trans_y=True),
    op("matmul_v2", X=floats("w"), Y=floats("n", "w", 3), trans_x=True),
    op("matmul_v2", X=floats("w"), Y=floats("w")),
    op("matmul_v2", X=typed(ROWS, np.float64), Y=typed(floats("w", 2), np.float64)),
    op("matmul_v2", X=WHOLE, Y=integers(-9, 9, "w", 2)),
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
    op("inverse", Input=INVERTIBLE),
    op("determinant", Input=INVERTIBLE),
    op("mv", X=floats("n", 4), Vec=floats(4)),
    *(op("dot", X=floats(*shape), Y=floats(*shape)) for shape in [("w",), ("n", "w")]),
    op("addmm", Input=floats(1, 3), X=floats(2, 4), Y=floats(4, 3), Alpha=0.5, Beta=2.0),
    op("baddbmm", Input=floats(2, 1, 3), X=floats(2, 5, 4), Y=floats(2, 4, 3), Alpha=0.5, only=3),
    op("multi_dot", X=[floats(4), floats(4, 3), floats(3, 2)]),
    op(
        "bilinear_tensor_product",
        X=floats("n", 3),
        Y=floats("n", 4),
        Weight=weights(5, 3, 4),
        Bias=weights(1, 5),
    ),
]

OPS = REDUCTIONS + NORMS + PRODUCTS


def einsum(equation, *operands):
    return call(equation, lambda *xs: paddle.einsum(equation, *xs), *operands)


CALLS = [
    call("methods", lambda x: [x.mean(), x.sum(1), x.max([2, 3], keepdim=True), x.min(0)], X),
    call(
        "sums widen",
        lambda x, m: [x.sum(1), m.sum(), x.cumsum(1)],
        typed(WHOLE, np.int32),
        booleans("w"),
    ),
    call("quantifiers", lambda m: [m.all(), m.any(1), m.all(0, keepdim=True)], booleans("n", 2)),
    call(
        "float64", lambda x: [x.mean(1), x.max(), x.prod(0), x.cumsum(0)], typed(ROWS, np.float64)
    ),
    call("a scalar", lambda x: [x.sum(), x.max(), F.softmax(x), x.cumsum()], floats()),
    call("moments", lambda x: [x.var(1), x.std([2, 3], unbiased=False)], X),
    call(
        "norms", lambda x: [paddle.linalg.norm(x), paddle.linalg.norm(x, 1, 1), F.normalize(x)], X
    ),
    call("norm", lambda x: paddle._C_ops.norm(x, -1, 1e-3, False)[0], X, only=3),
    call("cosine", F.cosine_similarity, ROWS, floats("n", "w")),
    call(
        "mul",
        lambda x, y: paddle._C_ops.matmul_with_flatten(x, y, 1, 1),
        floats("n", 2, 3),
        weights(6, 5),
        only=3,
    ),
    einsum("bqc,bchw->bqhw", floats("n", 4, 3), X),
    einsum("...id,...jd->...ij", floats("n", 2, "h", 4), floats("n", 2, "w", 4)),
    einsum("i,j", floats("h"), floats("w")),
    einsum("bxi,oij,byj->boxy", floats("n", "h", 3), weights(2, 3, 4), floats("n", "w", 4)),
    einsum("ii->i", floats(4, 4)),
]

# Paddle 3.3 added these, and tests/data/paddle-3.3 has a program of them.
COVERED = {
    "fused_rms_norm_quant",
    "linear_v2",
    "nansum",
    "std",
    "trunc_divide",
    "var",
    "view_shape",
}
