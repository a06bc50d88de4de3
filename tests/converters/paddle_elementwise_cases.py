"""Activations, arithmetic, comparisons and logic."""

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.converters.operands import (
    Fed,
    booleans,
    fed,
    floats,
    image,
    integers,
    positives,
    typed,
    weights,
)
from tests.converters.paddle_models import (
    BOOL,
    FLOAT16,
    FLOAT32,
    FLOAT64,
    INT32,
    INT64,
    UINT8,
    call,
    op,
)

X = image()
ROWS = floats("n", "w")
WHOLE = integers(-9, 9, "n", "w")
DIVISORS = Fed(("w",), np.int64, lambda rng, shape: rng.choice([-4, -3, 2, 5], shape))
FRACTIONS = Fed(("n", "w"), np.float32, lambda rng, shape: rng.uniform(0.05, 0.95, shape))
TIES = fed([-2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 2.4], np.float32)
SPECIAL = fed([np.nan, np.inf, -np.inf, 0, 1.5, np.nan], np.float32)
OTHER_SPECIAL = fed([2, np.inf, np.nan, 0, -1.5, np.nan], np.float32)

ACTIVATIONS = [
    *(
        op(type, X=ROWS)
        for type in (
            *("abs", "asinh", "atan", "brelu", "ceil", "celu", "cos", "cosh", "elu", "erf", "exp"),
            *("expm1", "floor", "gelu", "hard_shrink", "hard_sigmoid", "hard_swish", "leaky_relu"),
            *("logsigmoid", "mish", "relu", "selu", "sigmoid", "sign", "silu", "sin", "sinh"),
            *("softplus", "softshrink", "softsign", "square", "stanh", "swish", "tanh"),
            *("tanh_shrink", "thresholded_relu", "trunc"),
        )
    ),
    *(
        op(type, X=FRACTIONS)
        for type in (
            *("acos", "asin", "atanh", "log", "log10", "log1p", "log2", "logit", "reciprocal"),
            *("rsqrt", "sqrt", "tan"),
        )
    ),
    op("acosh", X=op("scale", X=FRACTIONS, bias=1.0)),
    op("relu6", X=op("scale", X=X, scale=3.0)),
    op("round", X=TIES),
    *(op("round", X=ROWS, decimals=decimals, only=3) for decimals in (1, -1)),
    op("abs", X=WHOLE),
    op("brelu", X=ROWS, t_min=-1.0, t_max=2.0),
    op("celu", X=ROWS, alpha=0.4),
    op("elu", X=ROWS, alpha=0.4),
    op("gelu", X=ROWS, approximate=True),
    op("hard_shrink", X=TIES, threshold=1.5, only=2),
    op("hard_sigmoid", X=ROWS, slope=0.3, offset=0.4),
    op("leaky_relu", X=ROWS, alpha=0.3),
    op("logit", X=FRACTIONS, eps=0.2),
    op("mish", X=ROWS, threshold=1.0),
    op("selu", X=ROWS, scale=1.5, alpha=0.7),
    op("soft_relu", X=ROWS, threshold=2.0, only=2),
    op("softplus", X=ROWS, beta=2.0, threshold=3.0),
    op("softshrink", X=ROWS, **{"lambda": 1.5}),
    op("stanh", X=ROWS, scale_a=0.3, scale_b=2.0),
    op("thresholded_relu", X=TIES, threshold=0.5),
    op("thresholded_relu", X=ROWS, value=-2.0, only=3),
    op("prelu", X=X, Alpha=weights(1), mode="all"),
    op("prelu", X=X, Alpha=weights(1, 3, 1, 1), mode="channel"),
    op("prelu", X=floats("n", "h", "w", 3), Alpha=weights(3), mode="channel", data_format="NHWC"),
    op("prelu", X=floats("n", 3, 4), Alpha=weights(1, 3, 4), mode="element"),
    op("maxout", X=image(6), groups=2),
    op("maxout", X=floats("n", "h", "w", 6), groups=3, axis=-1),
    op("swiglu", x=ROWS, y=floats("n", "w"), only=3),
    op("swiglu", x=floats("n", 6), only=3),
]

ARITHMETIC = [
    *(op(type, X=X) for type in ("assign", "share_data")),
    *(op(type, X=X, dst_place_type=0) for type in ("memcpy", "memcpy_d2h")),
    op("print", In=ROWS, first_n=1, message="", summarize=1),
    op("pow", X=positives("n", "w"), factor=2.5),
    op("pow", X=WHOLE, factor=3.0),
    op("pow", X=positives("n", "w"), FactorTensor=positives(1), translates=False),
    op("clip", X=X, min=-1.0, max=2.0),
    op("clip", X=X, Min=fed([-0.5], np.float32), min=-3.0, max=2.0),
    op("clip", X=WHOLE, min=-2.0, max=3.0),
    op("scale", X=X, scale=0.3, bias=2.0),
    op("scale", X=X, scale=0.3, bias=2.0, bias_after_scale=False),
    op("scale", X=X, ScaleTensor=positives(1), scale=0.3, bias=1.0),
    op("scale", X=WHOLE, scale=3.0, bias=-1.0),
    op("increment", X=integers(0, 9, 1), step=2.0),
    *(
        op("dropout", X=X, dropout_prob=0.3, is_test=True, dropout_implementation=mode)
        for mode in ("downgrade_in_infer", "upscale_in_train")
    ),
    *(
        op("cast", X=typed(integers(0, 200, "w"), np.float32), in_dtype=FLOAT32, out_dtype=to)
        for to in (FLOAT16, UINT8)
    ),
    *(op("cast", X=X, in_dtype=FLOAT32, out_dtype=to) for to in (BOOL, INT32, INT64, FLOAT64)),
    op("cast", X=booleans("n"), in_dtype=BOOL, out_dtype=FLOAT32),
    *(
        op(f"elementwise_{name}", X=positives("n", 3, "h", "w"), Y=positives("n", 1, 1, "w"))
        for name in ("add", "sub", "mul", "div", "pow", "min", "max")
    ),
    *(op(f"elementwise_{name}", X=WHOLE, Y=DIVISORS) for name in ("div", "floordiv", "mod", "min")),
    op("elementwise_mod", X=ROWS, Y=typed(DIVISORS, np.float32)),
    *(op(f"elementwise_{name}", X=SPECIAL, Y=OTHER_SPECIAL) for name in ("fmax", "fmin")),
    op("elementwise_heaviside", X=typed(WHOLE, np.float32), Y=floats("w")),
    op("elementwise_sub", X=X, Y=weights(3), axis=1),
    op("elementwise_sub", X=floats(3, "h"), Y=X, axis=1, translates=False),
    op("elementwise_mul", X=X, Y=floats("n", 3), axis=0),
    op("atan2", X1=ROWS, X2=floats("n", "w")),
    op("lerp", X=ROWS, Y=floats("w"), Weight=floats("n", 1)),
    op("sum", X=[X, image(), X]),
]

COMPARISONS = ("equal", "not_equal", "less_than", "less_equal", "greater_than", "greater_equal")

LOGIC = [
    *(op(type, X=integers(0, 3, "n", "w"), Y=integers(0, 3, "w")) for type in COMPARISONS),
    *(op(type, X=SPECIAL, Y=OTHER_SPECIAL) for type in ("not_equal", "less_equal")),
    op("equal", X=booleans("n", "w"), Y=booleans("w")),
    *(
        op(f"{family}_{name}", X=x, Y=y)
        for name in ("and", "or", "xor")
        for family, x, y in [
            ("logical", booleans("n", "w"), booleans("w")),
            ("bitwise", WHOLE, DIVISORS),
        ]
    ),
    op("logical_and", X=WHOLE, Y=integers(0, 2, "w")),
    *(op(type, X=x) for type in ("logical_not", "bitwise_not") for x in (booleans("w"), WHOLE)),
    *(
        op(f"bitwise_{side}_shift", x=WHOLE, y=integers(0, 4, "w"), only=3)
        for side in ("left", "right")
    ),
    *(op(f"is{name}_v2", X=SPECIAL) for name in ("finite", "inf", "nan")),
    op("equal_all", X=WHOLE, Y=WHOLE),
    op("equal_all", X=integers(1, 2, "h"), Y=integers(1, 2, "w")),
    op("is_empty", X=op("slice", Input=ROWS, axes=[0], starts=[1], ends=[9])),
    op("masked_fill", x=ROWS, mask=booleans("w"), value=floats(), only=3),
    op("where", Condition=booleans("n", "w"), X=ROWS, Y=floats("n", "w")),
]

OPS = ACTIVATIONS + ARITHMETIC + LOGIC


def closeness(x, y):
    return [
        test(x, y, rtol=0.5, atol=1.0, equal_nan=equal_nan)
        for test in (paddle.isclose, paddle.allclose)
        for equal_nan in (False, True)
    ]


def arithmetic(x, y):
    return [x + y, x - y, x * y, -x, x.abs(), paddle.maximum(x, y), x < y, x.clip(-1, 2)]


def functions(x):
    return [F.relu(x), F.gelu(x), F.elu(x), x.exp(), x.abs().sqrt(), x.floor(), F.softmax(x)]


CALLS = [
    call("operators", lambda x: [-x, 2 - x, x / 3, x**2, paddle.pow(x, 3), x > 1, x % 3], X),
    call(
        "integer operators", lambda x, y: [x // y, x % y, x / y, x * 0.5, x == 2], WHOLE, DIVISORS
    ),
    call("sizes", lambda x: [paddle.shape(x)[3] // 2, paddle.shape(x)[2] % 4], X),
    call(
        "functions of integers",
        lambda x: [x.exp(), x.log(), x.floor()],
        integers(1, 9, "w"),
        only=3,
    ),
    *(
        call(
            f"arithmetic in {dtype.__name__}",
            arithmetic,
            typed(WHOLE, dtype),
            typed(DIVISORS, dtype),
        )
        for dtype in (np.float64, np.int32)
    ),
    call("functions in float64", functions, typed(ROWS, np.float64)),
    call("hard shrink", lambda x: F.hardshrink(x, 1.5), TIES, only=3),
    call("rrelu", lambda x: F.rrelu(x, 0.1, 0.5, training=False), ROWS, only=3),
    call("clip", lambda x: [paddle.clip(x, 0, 1), paddle.clip(x, min=0)], X),
    call("clip integers", lambda x: [paddle.clip(x, min=0), paddle.clip(x, max=2)], WHOLE),
    call(
        "activations",
        lambda x: [F.leaky_relu(x), F.hardswish(x), F.swish(x), F.glu(x, 1)],
        image(4),
    ),
    call("dropout", lambda x: F.dropout(x, 0.3, training=False, mode="downscale_in_infer"), X),
    call("closeness", closeness, ROWS, floats("n", "w")),
    call("closeness of special values", closeness, SPECIAL, OTHER_SPECIAL, only=3),
    call("where", lambda m, x: paddle.where(m, x, paddle.zeros_like(x)), booleans("w"), ROWS),
    call("masked fill", lambda m, x: paddle.masked_fill(x, m, -1e4), booleans("w"), ROWS),
    call("nan to number", paddle.nan_to_num, SPECIAL),
]


def in_float16(type, function, **arguments):
    """Paddle has few kernels for this type on a CPU."""
    x = typed(floats("n", "w"), np.float16)

    def formula(given):
        result = function(given.X.astype(np.float32))
        return [result.astype(np.float16) if result.dtype == np.float32 else result]

    return op(type, X=x, **{k: x if v is X else v for k, v in arguments.items()}, formula=formula)


OPS += [
    in_float16("tanh", np.tanh),
    in_float16("relu", lambda x: np.maximum(x, 0)),
    in_float16("elementwise_mul", np.square, Y=X),
    in_float16("less_equal", lambda x: x <= x, Y=X),
    in_float16("scale", lambda x: 0.25 * x, scale=0.25),
    in_float16("reduce_max", lambda x: x.max(1), dim=[1]),
    in_float16("softmax", lambda x: np.exp(x) / np.exp(x).sum(1, keepdims=True)),
    in_float16("matmul_v2", lambda x: x @ x.T, Y=X, trans_y=True),
    in_float16("arg_max", lambda x: x.argmax(1), axis=1),
]

# Paddle cannot write an rrelu for inference as ProgramDesc, and prunes an assert that it saves.
COVERED = {"assert", "rrelu"}
