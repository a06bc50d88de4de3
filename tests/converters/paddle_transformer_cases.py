"""Transformers, and the fused operators that their exports may hold.

Most of those run only on a GPU, so they are checked against the formulas in Paddle's documentation.
"""

import math

import numpy as np
import paddle
import paddle.nn.functional as F
from paddle import nn

from tests.converters.operands import floats, integers, several, weights
from tests.converters.paddle_models import call, gpu_op, op

WIDTH, HEADS, HEAD = 8, 2, 4
X = floats("n", "w", WIDTH)
OTHER = floats("n", "w", WIDTH)
MASK = floats("n", 1, "w", "w")
SCALE, BIAS, OTHER_SCALE, OTHER_BIAS, OFFSET = several(5, WIDTH)


def layer_norm(x, scale, bias, epsilon):
    centered = x - x.mean(-1, keepdims=True)
    return centered / np.sqrt(np.square(centered).mean(-1, keepdims=True) + epsilon) * scale + bias


def softmax(x):
    powers = np.exp(x - x.max(-1, keepdims=True))
    return powers / powers.sum(-1, keepdims=True)


def gelu(x):
    return x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))).astype(np.float32) / 2


def attention(q, k, v, mask, scale=HEAD**-0.5):
    """The operands are [batch, position, head, feature]."""
    return np.einsum(
        "bhst,bthd->bshd", softmax(np.einsum("bshd,bthd->bhst", q, k) * scale + mask), v
    )


def self_attention(packed, mask, **options):
    q, k, v = np.moveaxis(packed.reshape(*packed.shape[:2], 3, HEADS, HEAD), 2, 0)
    return attention(q, k, v, mask, **options).reshape(*packed.shape[:2], WIDTH)


def residual_block(given, block):
    x = given.X
    y = block(layer_norm(x, SCALE, BIAS, 0.1) if given.pre_layer_norm else x)
    y = x + y if given.add_residual else y
    return [y if given.pre_layer_norm else layer_norm(y, OTHER_SCALE, OTHER_BIAS, 0.2)]


def fused_attention(packs_by_rows, **options):
    matrix, offsets = weights(3 * WIDTH, WIDTH) / 2, weights(3 * WIDTH)

    def formula(given):
        def block(x):
            heads = self_attention(x @ matrix.T + offsets, given.SrcMask)
            return (heads @ given.OutLinearW + OFFSET) * 0.75

        return residual_block(given, block)

    return gpu_op(
        "fused_attention",
        {"Y": 1},
        by_products="LnMean LnVariance LnOut QKVOut QKVBiasOut TransposeOut2 QKOut QKTVOut "
        "SoftmaxOut AttnDropoutMaskOut AttnDropoutOut SrcMaskOut FMHAOut OutLinearOut "
        "DropoutMaskOut Ln2Mean Ln2Variance BiasDropoutResidualOut",
        X=X,
        LnScale=SCALE,
        LnBias=BIAS,
        QKVW=matrix.reshape(3, HEADS, HEAD, WIDTH) if packs_by_rows else matrix.T.copy(),
        QKVBias=offsets.reshape(3, HEADS, HEAD) if packs_by_rows else offsets,
        SrcMask=MASK,
        OutLinearW=weights(WIDTH, WIDTH),
        OutLinearBias=OFFSET,
        Ln2Scale=OTHER_SCALE,
        Ln2Bias=OTHER_BIAS,
        transpose_qkv_wb=not packs_by_rows,
        num_heads=-1 if packs_by_rows else HEADS,
        epsilon=0.1,
        ln_epsilon=0.2,
        is_test=True,
        attn_dropout_rate=0.5,
        attn_dropout_seed=0,
        dropout_seed=0,
        ring_id=-1,
        attn_dropout_implementation="upscale_in_train",
        dropout_rate=0.25,
        dropout_implementation="downgrade_in_infer",
        **options,
        formula=formula,
    )


def fused_feedforward(activation, **options):
    def formula(given):
        def block(x):
            hidden = activation(x @ given.Linear1Weight + given.Linear1Bias) * 0.75
            return hidden @ given.Linear2Weight + OFFSET

        return residual_block(given, block)

    return gpu_op(
        "fused_feedforward",
        by_products="Dropout1Mask Dropout2Mask Ln1Mean Ln1Variance Ln2Mean Ln2Variance Linear1Out "
        "Ln1Out Dropout1Out Dropout2Out",
        X=X,
        Linear1Weight=weights(WIDTH, 5),
        Linear1Bias=weights(5),
        Linear2Weight=weights(5, WIDTH),
        Linear2Bias=OFFSET,
        Ln1Scale=SCALE,
        Ln1Bias=BIAS,
        Ln2Scale=OTHER_SCALE,
        Ln2Bias=OTHER_BIAS,
        ln1_epsilon=0.1,
        ln2_epsilon=0.2,
        is_test=True,
        dropout1_rate=0.25,
        dropout1_implementation="downgrade_in_infer",
        dropout2_rate=0.5,
        dropout2_implementation="upscale_in_train",
        **options,
        formula=formula,
    )


def flash_attention(given):
    queries, keys = given.q.shape[1], given.k.shape[1]
    mask = getattr(given, "attn_mask", 0)
    if given.causal:
        mask = np.triu(np.full((queries, keys), -np.inf, np.float32), keys - queries + 1)
    k, v = (each.repeat(HEADS // each.shape[2], 2) for each in (given.k, given.v))
    return [attention(given.q, k, v, mask)]


def heads(positions, count=HEADS):
    return floats("n", positions, count, HEAD)


def relu(x):
    return np.maximum(x, 0)


NOT_QUANTIZED = {
    "quant_scale": -1.0,
    "quant_round_type": 0,
    "quant_max_bound": 0.0,
    "quant_min_bound": 0.0,
}
NORM = {"norm_weight": SCALE, "norm_bias": BIAS, "epsilon": 0.1, "begin_norm_axis": 2}

OPS = [
    fused_attention(True, pre_layer_norm=False, add_residual=True),
    fused_attention(False, pre_layer_norm=True, add_residual=False),
    fused_feedforward(gelu, act_method="gelu", pre_layer_norm=False, add_residual=True),
    fused_feedforward(relu, act_method="relu", pre_layer_norm=True, add_residual=False),
    gpu_op(
        "flash_attn",
        {"out": 1},
        q=heads("h"),
        k=heads("w"),
        v=heads("w"),
        attn_mask=floats("n", 1, "h", "w"),
        causal=False,
        by_products="softmax softmax_lse seed_offset",
        formula=flash_attention,
    ),
    gpu_op(
        "flash_attn",
        {"out": 1},
        q=heads(3),
        k=heads("w", 1),
        v=heads("w", 1),
        causal=True,
        by_products="softmax softmax_lse seed_offset",
        formula=flash_attention,
    ),
    gpu_op(
        "multihead_matmul",
        Input=X,
        W=weights(WIDTH, 3, WIDTH),
        Bias=weights(3, WIDTH),
        BiasQK=floats("n", 1, 1, "w"),
        alpha=0.1,
        head_number=HEADS,
        formula=lambda a: [
            self_attention(a.Input @ a.W.reshape(WIDTH, -1) + a.Bias.ravel(), a.BiasQK, scale=0.1)
        ],
    ),
    gpu_op(
        "memory_efficient_attention",
        {"output": 1},
        by_products="logsumexp seed_and_offset",
        query=heads("w"),
        key=heads("w"),
        value=heads("w"),
        bias=MASK,
        max_seqlen_q=-1.0,
        max_seqlen_k=-1.0,
        causal=False,
        dropout_p=0.0,
        scale=0.3,
        is_test=True,
        formula=lambda a: [attention(a.query, a.key, a.value, a.bias, 0.3)],
    ),
    op("gather_tree", Ids=integers(0, 99, "w", "n", 4), Parents=integers(0, 4, "w", "n", 4)),
    op("fused_softmax_mask", X=floats("n", 2, "w", "w"), Mask=MASK),
    gpu_op(
        "fused_softmax_mask_upper_triangle",
        X=floats("n", 2, "w", "w"),
        formula=lambda a: [softmax(a.X + np.triu(np.full_like(a.X, -np.inf), 1))],
    ),
    gpu_op(
        "fused_gemm_epilogue",
        X=X,
        Y=weights(5, WIDTH),
        Bias=weights(5),
        trans_y=True,
        activation="relu",
        formula=lambda a: [relu(a.X @ a.Y.T + a.Bias)],
    ),
    gpu_op(
        "skip_layernorm",
        X=X,
        Y=OTHER,
        Scale=SCALE,
        Bias=BIAS,
        epsilon=0.1,
        begin_norm_axis=2,
        formula=lambda a: [layer_norm(a.X + a.Y, SCALE, BIAS, 0.1)],
    ),
    gpu_op(
        "fused_embedding_eltwise_layernorm",
        Ids=[integers(0, 4, "n", "w", 1), integers(0, 2, "n", "w", 1)],
        Embs=[weights(4, WIDTH), weights(2, WIDTH)],
        Scale=SCALE,
        Bias=BIAS,
        epsilon=0.1,
        formula=lambda a: [
            layer_norm(a.Embs[0][a.Ids[0][..., 0]] + a.Embs[1][a.Ids[1][..., 0]], SCALE, BIAS, 0.1)
        ],
    ),
    gpu_op(
        "fused_fc_elementwise_layernorm",
        X=floats(2, 3, 5),
        W=weights(5, WIDTH),
        Bias0=OFFSET,
        Y=floats(2, 3, WIDTH),
        Scale=SCALE,
        Bias1=BIAS,
        x_num_col_dims=2,
        activation_type="relu",
        epsilon=0.1,
        begin_norm_axis=2,
        formula=lambda a: [layer_norm(relu(a.X @ a.W + OFFSET) + a.Y, SCALE, BIAS, 0.1)],
    ),
    gpu_op(
        "fused_bias_dropout_residual_layer_norm",
        {"Y": 1},
        X=X,
        Residual=OTHER,
        Bias=OFFSET,
        LnScale=SCALE,
        LnBias=BIAS,
        dropout_rate=0.25,
        is_test=True,
        ln_epsilon=0.1,
        formula=lambda a: [layer_norm((a.X + OFFSET) * 0.75 + a.Residual, SCALE, BIAS, 0.1)],
    ),
    gpu_op(
        "fused_dropout_add",
        {"out": 1},
        x=X,
        y=OTHER,
        p=0.25,
        by_products="seed_offset",
        is_test=True,
        mode="upscale_in_train",
        formula=lambda a: [a.x + a.y],
    ),
    gpu_op(
        "fused_bias_residual_layernorm",
        {"out": 1, "residual_out": 1},
        x=X,
        bias=OFFSET,
        residual=OTHER,
        residual_alpha=0.5,
        by_products="mean variance",
        **NORM,
        **NOT_QUANTIZED,
        formula=lambda a: [
            layer_norm(total := a.x + OFFSET + a.residual / 2, SCALE, BIAS, 0.1),
            total,
        ],
    ),
    gpu_op(
        "rms_norm",
        {"out": 1},
        x=X,
        **NORM,
        **NOT_QUANTIZED,
        formula=lambda a: [
            a.x / np.sqrt(np.square(a.x).mean(-1, keepdims=True) + 0.1) * SCALE + BIAS
        ],
    ),
]


def encoder(ids):
    """ERNIE as UIE uses it: positions and a mask from the ids, and a pointer for each token."""
    ones = paddle.ones_like(ids)
    positions = paddle.cumsum(ones, axis=1) - ones
    mask = paddle.unsqueeze((ids == 0).astype("float32") * -1e4, axis=[1, 2])
    layers = nn.TransformerEncoder(
        nn.TransformerEncoderLayer(WIDTH, HEADS, 12, activation="gelu"), 2
    )
    layers.eval()
    x = nn.Embedding(9, WIDTH, padding_idx=0)(ids) + nn.Embedding(16, WIDTH)(positions)
    y = layers(nn.LayerNorm(WIDTH)(x), mask)
    return F.sigmoid(paddle.squeeze(nn.Linear(WIDTH, 1)(y), -1)), paddle.tanh(y[:, 0])


def decoder(target, memory):
    length = paddle.shape(target)[1]
    mask = paddle.triu(paddle.full([length, length], -np.inf), 1)
    layer = nn.TransformerDecoderLayer(WIDTH, HEADS, 12, normalize_before=True)
    layer.eval()
    y = F.log_softmax(layer(target, memory, mask)[:, -1, :])
    return y, y.argmax(-1)


def rotary(x):
    positions = paddle.arange(paddle.shape(x)[1], dtype="float32")
    angles = paddle.outer(
        positions, 100.0 ** -(paddle.arange(0, WIDTH, 2, dtype="float32") / WIDTH)
    )
    angles = paddle.concat([angles, angles], -1)
    first, second = paddle.chunk(x, 2, -1)
    return x * angles.cos() + paddle.concat([-second, first], -1) * angles.sin()


def viterbi(has_ends):
    return call(
        f"viterbi {has_ends}",
        lambda *operands: paddle.text.viterbi_decode(*operands, has_ends),
        floats("n", "w", 5),
        4 * weights(5, 5),
        integers(1, 6, "n"),
    )


CALLS = [
    call("encoder", encoder, integers(0, 9, "n", "w")),
    call("decoder", decoder, X, floats("n", "h", WIDTH)),
    call("rotary positions", rotary, X),
    *map(viterbi, (False, True)),
]
