"""Paddle's quantizers. tests/quantization has whole models, and the operators for oneDNN."""

import numpy as np
from paddle import _C_ops

from tests.converters.operands import Fed, f32, floats, image, weights
from tests.converters.paddle_models import call, op

X = image()
# With a scale of 127, each of these lies halfway between two levels, or beyond the last.
TIES = Fed(("n", 8), np.float32, lambda rng, shape: rng.choice([-200, -2.5, 0.5, 1.5, 200], shape))
LEVELS = Fed(("n", 3, "h", 3), np.float32, lambda rng, shape: rng.integers(-127, 128, shape))
BOTH = {"Out": 1, "OutScale": 1}
STATE = {"InAccum": f32(1), "InState": f32(1), "is_test": True}
PER_TENSOR = {"Scale": f32(3), "ZeroPoint": f32(5), "quant_axis": -1}
PER_CHANNEL = {"Scale": f32(1, 2, 5), "ZeroPoint": f32(0, 0, 0)}

OPS = [
    op("fake_quantize_abs_max", BOTH, X=X),
    op("fake_quantize_abs_max", X=X, bit_length=4, round_type=0),
    op("fake_quantize_abs_max", X=op("scale", X=X, scale=0.0)),
    op("fake_quantize_dequantize_abs_max", BOTH, X=X, bit_length=6),
    op("fake_channel_wise_quantize_dequantize_abs_max", BOTH, X=floats(4, 3, 2, 2), quant_axis=1),
    op("fake_quantize_range_abs_max", X=X, InScale=f32(3), is_test=True, window_size=4),
    op("fake_quantize_moving_average_abs_max", X=TIES, InScale=f32(127), **STATE),
    op("fake_quantize_moving_average_abs_max", X=TIES, InScale=f32(127), round_type=0, **STATE),
    op("fake_quantize_dequantize_moving_average_abs_max", X=X, InScale=f32(3), **STATE),
    op("moving_average_abs_max_scale", X=X, **STATE),
    op("fake_dequantize_max_abs", X=LEVELS, Scale=f32(3), max_range=254.0),
    op(
        "dequantize_abs_max",
        X=op("cast", X=LEVELS, in_dtype=5, out_dtype=21),
        Scale=f32(3),
        max_range=127.0,
    ),
    op("fake_channel_wise_dequantize_max_abs", X=LEVELS, Scales=[f32(1, 2, 5)], quant_axis=1),
    op(
        "fake_channel_wise_dequantize_max_abs",
        X=floats(3, 4),
        Scales=[f32(1, 2, 5)],
        quant_bits=[4],
    ),
    op(
        "fake_channel_wise_dequantize_max_abs",
        X=LEVELS,
        Scales=[f32(1, 2, 5), f32(3)],
        quant_bits=[8, 6],
    ),
    op(
        "fake_channel_wise_dequantize_max_abs",
        X=floats("n", "w", 3),
        Scales=[f32(1, 2, 5), f32(3)],
        quant_bits=[8, 8],
        quant_axis=1,
        x_num_col_dims=2,
    ),
    op("quantize_linear", X=X, **PER_TENSOR),
    op("quantize_linear", X=TIES, **PER_TENSOR | {"Scale": f32(127)}),
    op("quantize_linear", X=TIES, **PER_TENSOR | {"Scale": f32(127)}, round_type=1),
    op("quantize_linear", X=X, **PER_TENSOR, bit_length=4, only=2),
    op("quantize_linear", X=X, **PER_TENSOR, bit_length=4, qmin=-8, qmax=7, only=3),
    op("quantize_linear", X=X, **PER_TENSOR, only_observer=True),
    op("quantize_linear", X=X, **PER_CHANNEL, quant_axis=1),
    # As PIR, Paddle 3.2 runs this operator with the kernel of quantize_linear.
    op("dequantize_linear", X=LEVELS, **PER_TENSOR, translates=False),
    op("dequantize_linear", X=LEVELS, **PER_TENSOR, only_observer=True),
    op("dequantize_linear", X=LEVELS, **PER_CHANNEL, quant_axis=1, translates=False),
    op("dequantize_linear", X=floats(3, 4), **PER_CHANNEL, quant_axis=0, translates=False),
    op(
        "fc",
        Input=floats("n", 2, 3),
        W=weights(6, 4),
        Bias=weights(4),
        activation_type="relu",
        translates=False,
    ),
    op("fc", Input=floats("n", "w", 3), W=weights(3, 4), in_num_col_dims=2, translates=False),
]


# PIR's forms that update the state of training in place.
CALLS = [
    call(name, lambda *operands, f=function: f(*operands)[0], X, *state, only=3)
    for name, function, state in [
        (
            "moving",
            lambda *x: _C_ops.fake_quantize_moving_average_abs_max_(*x, 0.9, 8, True, 1),
            [f32(3), f32(1), f32(1)],
        ),
        (
            "simulated",
            lambda *x: _C_ops.fake_quantize_dequantize_moving_average_abs_max_(*x, 0.9, 8, True, 1),
            [f32(3), f32(1), f32(1)],
        ),
        (
            "range",
            lambda *x: _C_ops.fake_quantize_range_abs_max_(*x, None, 4, 8, True, 1),
            [f32(3)],
        ),
        (
            "observer",
            lambda *x: _C_ops.moving_average_abs_max_scale_(*x, 0.9, True),
            [f32(1), f32(1)],
        ),
        (
            "linear",
            lambda *x: _C_ops.quantize_linear_(*x, -1, 8, -128, 127, 0, True, False),
            [f32(3), f32(0), f32(1), f32(1)],
        ),
    ]
]

COVERED = {
    # In tests/lite.
    "calib",
    "calib_once",
    "io_copy",
    "io_copy_once",
    "layout",
    "layout_once",
    "write_back",
    *(
        f"fusion_elementwise_{name}_activation"
        for name in ["add", "div", "max", "min", "mul", "sub"]
    ),
    # In tests/quantization.
    "dequantize",
    "dequantize_linear_",
    "fake_channel_wise_quantize_abs_max",
    "fused_conv2d",
    *(f"fused_elementwise_{name}" for name in ["add", "div", "mul", "sub"]),
    "quantize",
    "requantize",
}
