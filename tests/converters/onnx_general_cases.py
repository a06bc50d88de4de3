"""Cases for arithmetic, indexing, signals and attention, at sizes that only a run knows."""

from itertools import product

import numpy as np
from onnx import TensorProto

from tests.converters.onnx_models import node
from tests.converters.operands import (
    Fed,
    fed,
    floats,
    i64,
    image,
    integers,
    positives,
    several,
    weights,
)

X = image()
ROWS = floats("n", "w")
TIED = integers(-2, 3, "n", "h", "w", dtype=np.float32)
FRACTIONS = Fed(("n", "w"), np.float32, lambda rng, shape: rng.uniform(-0.9, 0.9, shape))
DOUBLES = Fed(("n", "w"), np.float64, lambda rng, shape: rng.uniform(-4, 4, shape))
EXTREMES = fed(
    [-np.inf, -1e30, -90, -0.0, 0, 1e-9, 2.5, 3.5, 90, 5e4, 1e9, np.inf, np.nan], np.float32
)


def flags(*shape):
    return integers(0, 2, *shape, dtype=np.bool_)


def size_of(x, axis):
    return node("Gather", node("Shape", x), np.int64(axis))


def as_sizes(*sizes):
    return node("Concat", *(node("Unsqueeze", size, i64(0)) for size in sizes), axis=0)


def halved(x):
    """Rounded to float16, and then exactly what both runtimes compute with."""
    return node("Cast", x, to=TensorProto.FLOAT16)


FUNCTIONS = [
    *(
        node(type, X)
        for type in (
            *("Asinh", "Atan", "Cos", "Cosh", "Mish", "Round", "Sign", "Sin", "Sinh"),
            *("Elu", "Selu", "Shrink", "Softplus", "Softsign", "ThresholdedRelu"),
        )
    ),
    *(node(type, FRACTIONS) for type in ("Acos", "Asin", "Atanh", "Tan")),
    *(
        node(type, EXTREMES)
        for type in ("Cos", "Elu", "IsInf", "IsNaN", "Round", "Sin", "Softplus")
    ),
    *(node(type, DOUBLES) for type in ("Abs", "Sigmoid", "Sin", "Softmax", "LogSoftmax")),
    node("Acosh", node("Cosh", ROWS)),
    node("Celu", X, alpha=0.7),
    node("Elu", X, alpha=2.0),
    node("Selu", X, alpha=2.0, gamma=3.0),
    node("Shrink", X, lambd=1.5, bias=0.5),
    node("IsInf", EXTREMES, detect_positive=0),
    node("Sign", integers(-3, 3, "n", "w")),
    node("BitCast", ROWS, to=TensorProto.INT32, opset=26),
    node("Cast", node("Relu", node("Transpose", halved(X))), to=TensorProto.FLOAT),
]

ARITHMETIC = [
    *(
        node(type, integers(-99, 99, "n", "w", dtype=dtype), integers(1, 9, "w", dtype=dtype))
        for type, dtype in product(["Add", "Sub", "Mul", "Div", "Mod"], [np.int8, np.int32])
    ),
    *(
        node(
            type,
            integers(0, 255, "n", 1, "w", dtype=np.uint8),
            integers(0, 8, "h", 1, dtype=np.uint8),
        )
        for type in ("BitwiseAnd", "BitwiseOr", "BitwiseXor", "Sub", "Max")
    ),
    *(
        node("BitShift", integers(0, 999, "n", "w", dtype=np.uint32), np.uint32(3), direction=way)
        for way in ("LEFT", "RIGHT")
    ),
    *(
        node(type, TIED, integers(-2, 3, "w", dtype=np.float32))
        for type in ("Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual")
    ),
    *(node(type, flags("n", 1), flags("w")) for type in ("And", "Or", "Xor")),
    node("Not", flags("n", "w")),
    node("BitwiseNot", integers(0, 255, "w", dtype=np.uint8)),
    node("Mod", ROWS, positives("w"), fmod=1),
    node("Pow", integers(-3, 4, "n", "w"), integers(0, 5, "w")),
    node("Where", flags("h", 1), X, floats("w")),
    node("Where", flags("n", "w"), np.int64(7), integers(0, 5, "n", 1)),
    node("MatMul", integers(-9, 9, "n", "h", 4), integers(-9, 9, 4, "w")),
    node("MatMul", DOUBLES, node("Transpose", DOUBLES)),
    node("Det", floats("n", 3, 3)),
    *(
        node("Einsum", *(floats(*shape) for shape in shapes), equation=equation)
        for equation, shapes in {
            "bij,bjk->bki": [("n", "h", 4), ("n", 4, "w")],
            "...ij,...jk": [("n", 1, "h", 4), (1, 3, 4, "w")],
            "ij,jk,kl->li": [("h", 4), (4, 3), (3, "w")],
            "i,j->ij": [("h",), ("w",)],
            "iji->j": [(3, "w", 3)],
            "bhqd,bhkd->bhqk": [("n", 2, "h", 4), ("n", 2, "w", 4)],
            "ba": [("h", "w")],
        }.items()
    ),
]

SOURCES = [
    node("Range", np.int64(1), size_of(X, 3), np.int64(2)),
    node("Range", size_of(X, 3), np.int64(-1), np.int64(-3)),
    node("Range", np.float32(0), node("Cast", size_of(X, 2), to=TensorProto.FLOAT), np.float32(1)),
    node("Range", fed(0.5, np.float32), fed(3, np.float32), fed(0.75, np.float32)),
    node("Range", fed(5), fed(2), fed(1)),
    node("EyeLike", ROWS, k=1, dtype=TensorProto.INT32),
    # How PyTorch spells "keep this size" in an expansion.
    node(
        "Expand",
        floats("n", 1),
        node(
            "Where",
            node("Equal", WANTED := as_sizes(np.int64(-1), size_of(ROWS, 1)), i64(-1)),
            i64(1),
            WANTED,
        ),
    ),
    node("Reshape", X, node("ReduceProd", node("Shape", X))),
    node("Reshape", X, fed([0, 1, -1, 1, 3])),
    node("Mod", node("Shape", X), i64(4)),
]

MOVEMENT = [
    *(
        node("Pad", X, i64(0, 1, 2, 4, 0, 0, 3, 1), mode=mode)
        for mode in ("constant", "reflect", "edge", "wrap")
    ),
    node("Pad", X, fed([0, 0, -2, 1, 1, 0, 3, -1]), np.float32(1.5)),
    node("Pad", X, i64(2, -1), None, fed([-2]), mode="edge"),
    node("Pad", X, pads=[0, 0, 1, 0, 0, 0, 0, 2], value=2.0, opset=10),
    node(
        "Pad", node("Transpose", X, perm=[0, 3, 1, 2]), i64(0, 1, 0, 2, 0, 0, 0, 1), mode="reflect"
    ),
    node("Tile", floats("n", 1, "w"), i64(2, 3, 2)),
    node("Tile", ROWS, fed([1, 3])),
    node("CenterCropPad", X, i64(8, 8), axes=[2, -1]),
    node("Slice", X, fed([-2, 1]), fed([-99, 99]), fed([3, -2]), fed([-2, 3])),
    node("Squeeze", floats("n", 1, "w", 1), fed([-1, 1])),
    node("Unsqueeze", ROWS, fed([3, 0])),
]

PLACES = integers(-5, 5, "n", 3, 2, "w")
PAIRS = i64(0, -1, 2, 1, 0, -1).reshape(3, 2)
INDEXING = [
    node("GatherElements", X, PLACES, axis=2),
    node("GatherND", floats(3, 4, "w"), integers(-3, 3, "n", "h", 2)),
    node("GatherND", X, integers(0, 3, "n", "h", 2), batch_dims=1),
    *(
        case
        for merge in ("add", "mul", "min", "max")
        for case in (
            node(
                "ScatterElements",
                X,
                PLACES,
                floats("n", 3, 2, "w"),
                axis=2,
                reduction=merge,
                opset=18,
            ),
            node("ScatterND", floats(3, 4, "w"), PAIRS, floats(3, "w"), reduction=merge, opset=18),
        )
    ),
    node("ScatterND", floats(3, 4, "w"), PAIRS[:2], floats(2, "w"), opset=18),
    node("Scatter", ROWS, integers(0, 5, "n", 1), floats("n", 1), axis=1, opset=10),
    node(
        "TensorScatter",
        floats("n", 2, 6, "w"),
        floats("n", 2, 3, "w"),
        integers(0, 4, "n"),
        opset=24,
    ),
    node("ReverseSequence", X, integers(0, 4, "n"), batch_axis=0, time_axis=1),
    node("Trilu", X),
    node("Trilu", X, fed(-2), upper=0),
    node("OneHot", integers(-6, 6, "n", "w"), np.int64(5), np.float32([-1, 2]), axis=1),
    node("NonZero", TIED),
    node("NonZero", fed([0, 0])),
    node("Compress", X, flags("w"), axis=-1),
    node("Compress", ROWS, flags(4)),
    *(node("Unique", TIED, sorted=order, outputs=4) for order in (0, 1)),
    *(node("Unique", integers(0, 2, 2, "w"), axis=1, sorted=order, outputs=4) for order in (0, 1)),
    *(
        node(type, TIED, axis=axis, select_last_index=last, keepdims=last)
        for type, axis, last in product(["ArgMax", "ArgMin"], [1, -1], [0, 1])
    ),
    node("ArgMax", node("Transpose", TIED, perm=[0, 2, 1]), axis=1),
    *(
        node("TopK", TIED, i64(4), axis=axis, largest=way, outputs=2)
        for axis, way in product([1, 2], [0, 1])
    ),
    node("TopK", integers(-99, 99, "n", 200), fed([3]), outputs=2),
    node("TopK", ROWS, k=2, outputs=2, opset=9),
]

LABELS = integers(0, 3, "n", "h", "w")
REDUCTIONS = [
    *(
        node(f"Reduce{name}", positives("n", 3, "h", "w"), axes, keepdims=keep)
        for name in ("L1", "L2", "LogSum", "LogSumExp", "Mean", "Min", "Prod", "SumSquare")
        for axes, keep in ((i64(1, -1), 1), (fed([-1, 0]), 0))
    ),
    *(
        node(f"Reduce{name}", integers(-9, 9, "n", "w"), i64(1))
        for name in ("Max", "Mean", "Min", "Sum")
    ),
    *(node(f"Reduce{name}", flags("n", "w", 2), i64(2)) for name in ("Max", "Min")),
    *(node("CumSum", X, np.int64(2), exclusive=a, reverse=b) for a, b in product([0, 1], [0, 1])),
    node("CumSum", integers(-9, 9, "n", "h", "w"), fed(-2)),
    node("CumProd", positives("n", "w"), np.int64(1), opset=26),
    *(
        node(type, X, axis=1, opset=opset)
        for type, opset in product(["Hardmax", "LogSoftmax"], [11, 13])
    ),
    node("LayerNormalization", floats("n", "h", 6), weights(6), outputs=3),
    node("RMSNormalization", floats("n", "h", 6), weights(6), opset=23),
    node("NegativeLogLikelihoodLoss", X, LABELS, weights(3, low=0.1), ignore_index=1),
    node("SoftmaxCrossEntropyLoss", X, LABELS, reduction="none", outputs=2),
]

SIGNALS = [
    *(
        node(f"{name}Window", size_of(ROWS, 1), periodic=periodic)
        for name, periodic in product(["Blackman", "Hamming", "Hann"], [0, 1])
    ),
    node(
        "MelWeightMatrix",
        np.int64(8),
        np.int64(64),
        np.int64(8000),
        np.float32(50),
        np.float32(4000),
    ),
]


def heads(count, steps):
    return floats("n", count, steps, 4)


QKV = heads(4, "h"), heads(2, "w"), heads(2, "w")
TRANSFORMERS = [
    node("Attention", *QKV, opset=23),
    node("Attention", *QKV, floats("h", "w"), is_causal=1, softcap=2.0, opset=23),
    node("Attention", *QKV, None, heads(2, 3), heads(2, 3), scale=0.3, outputs=4, opset=23),
    node(
        "Attention",
        *(floats("n", "w", 8) for _ in range(3)),
        q_num_heads=2,
        kv_num_heads=2,
        opset=23,
    ),
    *(
        node(
            "RotaryEmbedding",
            floats("n", 2, "w", 8),
            weights(20, 3),
            weights(20, 3, low=0),
            integers(0, 20, "n", "w"),
            rotary_embedding_dim=6,
            interleaved=interleaved,
            opset=23,
        )
        for interleaved in (0, 1)
    ),
    node(
        "CausalConvWithState",
        floats("n", 4, "w"),
        weights(4, 1, 3),
        weights(4),
        floats("n", 4, 2),
        activation="silu",
        outputs=2,
        opset=27,
    ),
    node(
        "LinearAttention",
        floats("n", "w", 16),
        Fed(("n", "w", 8), np.float32, FRACTIONS.draw),
        floats("n", "w", 6),
        floats("n", 2, 4, 3),
        node("Neg", positives("n", "w", 8)),
        Fed(("n", "w", 2), np.float32, FRACTIONS.draw),
        q_num_heads=4,
        kv_num_heads=2,
        outputs=2,
        opset=27,
    ),
]


def fused(type, *inputs, **attributes):
    return node(f"com.microsoft.{type}", *inputs, **attributes)


TOKENS = floats("n", "w", 8)
KEYS = floats("n", "h", 8)
LENGTHS = integers(1, 6, "n", dtype=np.int32)
GAIN, SHIFT, BIAS = several(3, 8)
FUSED = [
    *(fused(type, X) for type in ("Gelu", "QuickGelu")),
    *(fused(type, TOKENS, BIAS) for type in ("BiasGelu", "FastGelu")),
    fused("FusedMatMul", TOKENS, KEYS, transB=1, alpha=0.5),
    fused(
        "FusedMatMul",
        floats(4, "n", "w"),
        floats(4, "n", 3),
        transA=1,
        transBatchA=1,
        transBatchB=1,
    ),
    fused("FusedGemm", floats("n", 8), weights(8, 3), activation="LeakyRelu", activation_alpha=0.2),
    fused("FusedConv", X, weights(3, 3, 1, 1), weights(3), image(), activation="Relu"),
    fused("FusedConv", X, weights(2, 3, 3, 3), activation="Clip", activation_params=[-1.0, 2.0]),
    node("SimplifiedLayerNormalization", TOKENS, GAIN, axis=-1, epsilon=1e-3),
    fused("SkipLayerNormalization", TOKENS, floats("n", "w", 8), GAIN, SHIFT, BIAS),
    fused(
        "SkipSimplifiedLayerNormalization", TOKENS, floats("n", "w", 8), GAIN, BIAS, epsilon=1e-3
    ),
    fused(
        "EmbedLayerNormalization",
        *(integers(0, count, 2, 3, dtype=np.int32) for count in (9, 2)),
        *(weights(count, 8) for count in (9, 5, 2)),
        *(GAIN, SHIFT, fed([[1, 1, 1], [1, 0, 0]], np.int32)),
        outputs=2,
    ),
    fused("Attention", TOKENS, weights(8, 24), weights(24), LENGTHS, num_heads=2),
    fused(
        "Attention",
        TOKENS,
        weights(8, 14),
        weights(14),
        num_heads=2,
        qkv_hidden_sizes=[4, 4, 6],
        unidirectional=1,
        scale=0.1,
    ),
    fused(
        "MultiHeadAttention",
        TOKENS,
        KEYS,
        floats("n", "h", 6),
        weights(22),
        node("Pad", integers(0, 2, "n", "h", dtype=np.int32), i64(0, 1, 0, -1), np.int32(1)),
        floats(1, 2, "w", "h"),
        num_heads=2,
    ),
    fused(
        "MultiHeadAttention",
        *[TOKENS] * 3,
        *[None] * 3,
        heads(2, 3),
        heads(2, 3),
        num_heads=2,
        unidirectional=1,
        outputs=3,
    ),
]

CASES = FUNCTIONS + ARITHMETIC + SOURCES + MOVEMENT + INDEXING + REDUCTIONS + SIGNALS
CASES += TRANSFORMERS + FUSED

# ONNX Runtime lacks these, or computes them less exactly than ONNX's reference.
REFERENCE_CASES = [
    node("ScatterND", floats(3, 4, "w"), PAIRS, floats(3, "w"), reduction="mean", opset=29),
    *(node(type, FRACTIONS, opset=29) for type in ("Expm1", "Log1p")),
    *(node(type, ROWS, floats("n", "w"), opset=29) for type in ("GeGLU", "SwiGLU")),
    node("Gemm", floats("n", "h", 4), weights(5, 4), weights(5), transB=1, opset=29),
    *(
        node("DFT", floats("n", "w", parts), inverse=inverse)
        for parts, inverse in product([1, 2], [0, 1])
    ),
    node("DFT", floats("n", "h", "w", 1), np.int64(8), np.int64(1), onesided=1),
    *(
        node("DFT", floats("n", "w", 2), length, inverse=1, onesided=1)
        for length in (None, np.int64(7))
    ),
    node("STFT", floats("n", "w", 1), np.int64(2), weights(4), np.int64(4)),
    node("STFT", floats("n", "w", 2), np.int64(1), None, np.int64(3), onesided=0),
]

DRAWN = 20_000
LIKE = floats("n")
# Each with its mean and standard deviation.
DRAWS = [
    (node("RandomNormal", shape=[DRAWN], mean=2.0, scale=3.0), 2, 3),
    (node("RandomNormalLike", LIKE), 0, 1),
    (node("RandomUniform", shape=[DRAWN], low=-1.0, high=5.0), 2, 6 / np.sqrt(12)),
    (node("RandomUniformLike", LIKE, seed=4.0), 0.5, 1 / np.sqrt(12)),
]

ALL_CASES = CASES + REFERENCE_CASES + [case for case, _, _ in DRAWS]
