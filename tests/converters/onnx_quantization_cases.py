"""ONNX's quantized operators, and those of ONNX Runtime."""

import numpy as np

from tests.converters.onnx_models import Node, node
from tests.converters.operands import booleans, floats, image, integers, weights

U8, I8 = np.uint8, np.int8


def levels(*shape, dtype=U8):
    limits = np.iinfo(dtype)
    return integers(limits.min, limits.max + 1, *shape, dtype=dtype)


def stored(*shape, dtype=U8, high=256):
    values = np.random.default_rng([*shape, 2]).integers(0, high, shape)
    return (values - (high // 2 if dtype != U8 else 0)).astype(dtype)


def scales(*shape):
    """Powers of two, so that no rounding but the operator's own can tip a level."""
    return np.exp2(-np.random.default_rng(3).integers(5, 9, shape)).astype(np.float32)


def tensor(*shape, scale=1 / 32, zero=100, dtype=U8):
    return levels(*shape, dtype=dtype), *result(scale, zero, dtype)


def result(scale=1 / 16, zero=120, dtype=U8):
    return np.array(scale, np.float32), np.array(zero, dtype)


def microsoft(type, *inputs, **attributes):
    return Node(f"com.microsoft.{type}", inputs, 22, 1, attributes)


PIXELS = tensor("n", 4, "h", "w")
LAST = tensor("n", "h", "w", 4)
ROWS = tensor("n", 8)
FILTERS = stored(6, 2, 3, 3), scales(6), np.full(6, 128, U8)
MATRIX = stored(8, 5), scales(5), stored(5)
BIAS = stored(6, dtype=np.int32, high=9000)
# Sums of so many large terms are past the integers that float32 holds.
LONG = integers(200, 256, "n", 1500, dtype=U8), 255 - stored(1500, 3, high=50)
DEEP = integers(200, 256, "n", 64, "h", "w", dtype=U8), 255 - stored(16, 64, 3, 3, high=50)

CASES = [
    node("QuantizeLinear", image(), np.float32(0.02), opset=10),
    node("QuantizeLinear", image(), *result(0.02, -3, I8)),
    node("QuantizeLinear", image(), *result(1e-4, 30000, np.uint16)),
    node("QuantizeLinear", image(), scales(3), stored(3), opset=13),
    node("QuantizeLinear", floats("n", 5), scales(5), axis=-1, output_dtype=5),
    node("QuantizeLinear", floats(3, 7), scales(3, 3), stored(3, 3), block_size=3),
    node("DequantizeLinear", *PIXELS),
    node("DequantizeLinear", levels("n", 3, dtype=I8), scales(3)),
    node("DequantizeLinear", integers(-9000, 9000, 3, "n", dtype=np.int32), scales(3), axis=0),
    node("DequantizeLinear", levels(7, 2), scales(4, 2), stored(4, 2), block_size=2, axis=0),
    node("DequantizeLinear", levels("n", 3), np.float16(0.25), U8(7)),
    node("DequantizeLinear", node("QuantizeLinear", image(), *result(0.02)), *result(0.03, 9)),
    node("DynamicQuantizeLinear", image(), outputs=3),
    node("DynamicQuantizeLinear", node("Abs", image()), outputs=3),
    node("DynamicQuantizeLinear", node("Mul", image(), np.float32(0)), outputs=3),
    node("ConvInteger", PIXELS[0], FILTERS[0], PIXELS[2], U8(9), group=2, pads=[1, 0, 2, 1]),
    node("ConvInteger", levels("n", 2, "w"), stored(3, 2, 2), strides=[2]),
    node("ConvInteger", *DEEP),
    node("MatMulInteger", ROWS[0], MATRIX[0], ROWS[2], MATRIX[2]),
    node("MatMulInteger", levels("n", 2, "w"), levels("n", "w", 3)),
    node("MatMulInteger", *LONG),
    node("QLinearConv", *PIXELS, *FILTERS, *result(), BIAS, group=2, pads=[1, 1, 1, 1]),
    node("QLinearMatMul", *ROWS, *MATRIX, *result()),
    node("QLinearMatMul", *tensor("n", 2, "w"), *tensor("n", "w", 3), *result(1)),
    microsoft("QuantizeLinear", image(), *result(1e-3, 0, np.int16)),
    microsoft("DequantizeLinear", *tensor("n", 3, dtype=np.int16)),
    microsoft("QLinearConv", *LAST, *FILTERS, *result(), group=2, channels_last=1),
    microsoft("QLinearAdd", *PIXELS, *tensor(4, 1, 1, scale=1 / 16), *result(0.0713)),
    microsoft("QLinearMul", *ROWS, *tensor(8, scale=1 / 64), *result(0.0713)),
    microsoft("QLinearSigmoid", *ROWS, *result(1 / 256, 0)),
    microsoft("QLinearLeakyRelu", *tensor("n", 8, dtype=I8), *result(0.031, 5, I8), alpha=0.25),
    microsoft("QLinearSoftmax", *ROWS, *result(1 / 256, 0), opset=13, axis=-1),
    microsoft("QLinearAveragePool", *PIXELS, *result(0.0313), kernel_shape=[3, 2], strides=[2, 1]),
    microsoft("QLinearAveragePool", *LAST, *result(0.0313), kernel_shape=[2, 2], channels_last=1),
    microsoft("QLinearGlobalAveragePool", *PIXELS, *result(0.0313)),
    microsoft("QLinearGlobalAveragePool", *LAST, *result(0.0313), channels_last=1),
    microsoft("QLinearConcat", *result(0.0413), *ROWS, *tensor("n", 3, zero=9), axis=1),
    microsoft("QLinearWhere", booleans("n", 8), *ROWS, *tensor(8, zero=9), *result(0.0413)),
    microsoft("QGemm", *ROWS, *MATRIX, BIAS[:5], *result(), alpha=0.5),
    microsoft("QGemm", *tensor(8, "n"), MATRIX[0].T, *MATRIX[1:], transA=1, transB=1),
    microsoft("DynamicQuantizeMatMul", floats("n", "w", 8), *MATRIX, weights(5)),
    microsoft(
        "MatMulIntegerToFloat",
        ROWS[0],
        MATRIX[0],
        ROWS[1],
        MATRIX[1],
        ROWS[2],
        MATRIX[2],
        weights(5),
    ),
    *(
        microsoft(
            "MatMulNBits",
            floats("n", 40),
            stored(5, 3, 2 * bits),
            scales(5, 3),
            *rest,
            K=40,
            N=5,
            bits=bits,
            block_size=16,
        )
        for bits, rest in [(4, []), (4, [stored(5, 2), None, weights(5)]), (8, [stored(5, 3)])]
    ),
]
