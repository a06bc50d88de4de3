"""Convolution, pooling, resizing, sampling, padding and normalization, in Paddle."""

from itertools import product

import numpy as np
import paddle
import paddle.nn.functional as F

from tests.converters.boxes import uniform
from tests.converters.operands import f32, fed, floats, image, integers, several, weights
from tests.converters.paddle_models import call, constant, op, size_of

X = image()
NHWC = floats("n", "h", "w", 3)
SIGNAL = floats("n", 4, "w")
VOLUME = floats("n", 2, "h", 4, "w")
NDHWC = floats("n", "h", 4, "w", 2)
LAYOUTS = [(X, "NCHW"), (NHWC, "NHWC")]

WINDOWS = [
    {"strides": [1, 1], "paddings": [1, 0]},
    {"strides": [2, 3], "paddings": [0, 1, 2, 1]},
    {"strides": [3, 2], "paddings": [1, 1], "padding_algorithm": "VALID"},
    {"strides": [3, 2], "paddings": [1, 1], "padding_algorithm": "SAME"},
]
FILTER_WINDOWS = [
    *WINDOWS,
    {"dilations": [2, 3], "paddings": [1, 1]},
    {"dilations": [2, 3], "padding_algorithm": "SAME"},
]
VOLUME_WINDOWS = [
    {"strides": [1, 1, 1], "paddings": [0, 0, 0]},
    {"strides": [2, 1, 3], "paddings": [2, 1, 0, 1, 1, 0]},
    {"strides": [2, 2, 1], "padding_algorithm": "SAME"},
]
VOLUME_FILTER_WINDOWS = [*VOLUME_WINDOWS, {"dilations": [2, 1, 2], "paddings": [1, 0, 1]}]
UPSAMPLING = {"Filter": weights(3, 2, 3, 3), "strides": [2, 3], "paddings": [1, 0]}

CONVOLUTIONS = [
    *(op("conv2d", Input=X, Filter=weights(5, 3, 3, 2), **each) for each in FILTER_WINDOWS),
    op("conv2d", Input=NHWC, Filter=weights(5, 3, 3, 2), data_format="NHWC"),
    op("conv2d", Input=image(4), Filter=weights(6, 2, 3, 3), groups=2),
    op("depthwise_conv2d", Input=X, Filter=weights(6, 1, 3, 3), groups=3, paddings=[1, 1]),
    *(
        op("conv2d_transpose", Input=X, Filter=weights(3, 5, 4, 3), **each)
        for each in FILTER_WINDOWS
    ),
    op("conv2d_transpose", Input=NHWC, **UPSAMPLING, data_format="NHWC"),
    op("conv2d_transpose", Input=X, **UPSAMPLING, output_padding=[1, 2]),
    op("conv2d_transpose", Input=floats("n", 3, 4, 5), **UPSAMPLING, output_size=[8, 16]),
    op("conv2d_transpose", Input=image(4), Filter=weights(4, 3, 2, 2), groups=2, strides=[2, 2]),
    op("depthwise_conv2d_transpose", Input=X, Filter=weights(3, 1, 2, 2), groups=3, strides=[2, 2]),
    *(
        op(type, Input=VOLUME, Filter=weights(2, 2, 3, 2, 3), **each)
        for type in ("conv3d", "conv3d_transpose")
        for each in VOLUME_FILTER_WINDOWS
    ),
    op("conv3d", Input=NDHWC, Filter=weights(4, 1, 1, 3, 2), groups=2, data_format="NDHWC"),
    op(
        "conv3d_transpose",
        Input=NDHWC,
        Filter=weights(2, 3, 2, 2, 2),
        groups=2,
        strides=[2, 2, 2],
        output_padding=[1, 0, 1],
        data_format="NHWC",
    ),
    op(
        "conv3d_transpose",
        Input=floats("n", 2, 3, 2, 2),
        Filter=weights(2, 1, 3, 3, 3),
        strides=[2, 2, 2],
        paddings=[1, 1, 1],
        output_size=[6, 3, 4],
    ),
]

DEFORMED = [
    op(
        "deformable_conv",
        Input=image(4),
        Offset=floats("n", 18, "h", "w"),
        Mask=floats("n", 9, "h", "w"),
        Filter=weights(5, 4, 3, 3),
        paddings=[1, 1],
        im2col_step=1,
    ),
    op(
        "deformable_conv_v1",
        Input=floats("n", 6, 7, 8),
        Offset=floats("n", 36, 3, 8),
        Filter=weights(6, 3, 3, 2),
        strides=[2, 1],
        paddings=[0, 1],
        dilations=[1, 2],
        groups=2,
        deformable_groups=3,
        im2col_step=1,
    ),
]

KINDS = [{"pooling_type": "max"}, {"pooling_type": "avg"}]
COUNTINGS = [*KINDS, {"pooling_type": "avg", "exclusive": False}]
WITH_MASK = {"Out": 1, "Mask": 1}

POOLS = [
    op("lp_pool2d", x=X, kernel_size=[3, 2], pooling_type="lp", norm_type=2.0, only=3),
    *(
        op("pool2d", X=X, ksize=[3, 4], ceil_mode=ceil_mode, **kind, **window)
        for kind, window, ceil_mode in product(COUNTINGS, WINDOWS, (False, True))
    ),
    *(
        op("pool2d", X=x, data_format=layout, **kind, **size)
        for kind in KINDS
        for x, layout in LAYOUTS
        for size in [
            {"ksize": [2, 2], "strides": [2, 2]},
            {"ksize": [2, 2], "global_pooling": True, "paddings": [1, 1]},
        ]
    ),
    *(
        op("pool2d", X=x, data_format=layout, pooling_type="avg", ksize=size, adaptive=True)
        for x, layout in LAYOUTS
        for size in ([1, 1], [3, 7])
    ),
    *(
        op("pool3d", X=VOLUME, ksize=[3, 2, 3], ceil_mode=index == 1, **kind, **window)
        for kind in COUNTINGS
        for index, window in enumerate(VOLUME_WINDOWS)
    ),
    op("pool3d", X=NDHWC, pooling_type="avg", ksize=[3, 2, 4], adaptive=True, data_format="NDHWC"),
    op("pool3d", X=VOLUME, pooling_type="max", ksize=[2, 2, 2], global_pooling=True),
    *(
        op("max_pool2d_with_index", WITH_MASK, X=X, **each)
        for each in [
            {"ksize": [2, 3], "adaptive": True},
            {"ksize": [2, 2], "global_pooling": True},
            {"ksize": [3, 3], "strides": [2, 2], "paddings": [1, 1]},
            {"ksize": [2, 3], "strides": [2, 2], "ceil_mode": True, "only": 3},
        ]
    ),
    op("max_pool3d_with_index", WITH_MASK, X=VOLUME, ksize=[2, 3, 2], adaptive=True),
    op(
        "max_pool3d_with_index",
        WITH_MASK,
        X=VOLUME,
        ksize=[3, 2, 2],
        strides=[2, 1, 2],
        paddings=[1, 0, 0],
    ),
]

ALIGNMENTS = [
    {"align_corners": True},
    {"align_corners": False, "align_mode": 0},
    {"align_corners": False, "align_mode": 1},
]
TARGETS = [
    {"scale": [2.5, 0.6]},
    {"out_h": 1, "out_w": 20},
    {"SizeTensor": [size_of(X, 3), constant(4)], "scale": [2.0, 2.0]},
    {"OutSize": fed([13, 4], np.int32)},
    {"OutSize": fed([13, 4], np.int32), "scale": [2.0, 2.0]},
    {"Scale": f32(1.5)},
]


def resize(method, x, version="_v2", **arguments):
    return op(f"{method}_interp{version}", X=x, interp_method=method, **arguments)


RESIZES = [
    *(
        case
        for method in ("nearest", "bilinear", "bicubic")
        for case in [
            *(resize(method, X, **TARGETS[0], **alignment) for alignment in ALIGNMENTS),
            *(resize(method, X, **target, **ALIGNMENTS[1]) for target in TARGETS[1:]),
            resize(method, X, **TARGETS[1], align_corners=True),
            resize(method, X, Scale=fed([1.5, 0.7], np.float32), align_corners=False),
            resize(method, NHWC, scale=[2.0, 3.0], data_layout="NHWC"),
            *(
                resize(method, floats(1, 3, 5, 5), scale=scale, align_corners=False)
                for scale in ([1.1, 1.1], [1.1, 2.0])
            ),
            # Paddle 3 runs what is left of Paddle 1's operators as if they were Paddle 2's.
            resize(method, X, "", scale=1.5, align_corners=False, only=2),
            resize(method, X, "", out_h=4, out_w=15, only=2),
        ]
    ),
    *(resize("linear", SIGNAL, scale=[1.7], **alignment) for alignment in ALIGNMENTS),
    resize("linear", floats("n", "w", 4), out_w=7, data_layout="NHWC"),
    resize("linear", SIGNAL, "", out_w=7, only=2),
    *(resize("trilinear", VOLUME, scale=[1.5, 0.6, 2.0], **alignment) for alignment in ALIGNMENTS),
    resize("trilinear", NDHWC, OutSize=fed([3, 1, 9], np.int32), data_layout="NHWC"),
    resize("trilinear", VOLUME, "", scale=1.5, align_corners=False, only=2),
    resize("nearest", VOLUME, scale=[1.5, 0.6, 2.0], align_corners=False),
    resize("nearest", integers(-(2**40), 2**40, "n", 2, "h", "w"), scale=[2.0, 0.7]),
]

SAMPLINGS = [
    *(
        op(
            "grid_sampler",
            X=X,
            Grid=uniform(-3, 3, "n", 4, "w", 2),
            mode=mode,
            padding_mode=padding,
            align_corners=corners,
        )
        for mode, padding, corners in product(
            ("bilinear", "nearest"), ("zeros", "border", "reflection"), (False, True)
        )
    ),
    op("grid_sampler", X=VOLUME, Grid=uniform(-1.2, 1.2, "n", 2, 3, "w", 3), align_corners=False),
    op("affine_grid", Theta=floats(2, 2, 3), output_shape=[2, 1, 4, 5]),
    op(
        "affine_grid",
        Theta=floats("n", 2, 3),
        OutputShape=op("shape", Input=X),
        align_corners=False,
    ),
    op("affine_grid", Theta=floats(2, 3, 4), output_shape=[2, 1, 3, 4, 5]),
]

PATCHES = {"strides": [2, 1], "paddings": [1, 0, 2, 1]}

PIXELS = [
    *(
        op("pad3d", X=VOLUME, paddings=[1, 2, 0, 3, 2, 1], mode=mode, value=0.5)
        for mode in ("constant", "reflect", "replicate", "circular")
    ),
    op(
        "pad3d",
        X=NDHWC,
        Paddings=fed([1, 0, 2, 1, 0, 1], np.int32),
        paddings=[0] * 6,
        data_format="NDHWC",
    ),
    op("pixel_shuffle", X=image(8), upscale_factor=2),
    op("pixel_shuffle", X=floats("n", "h", "w", 18), upscale_factor=3, data_format="NHWC"),
    op("pixel_unshuffle", X=floats("n", 3, 4, 6), downscale_factor=2),
    op("pixel_unshuffle", X=floats("n", 6, 3, 2), downscale_factor=3, data_format="NHWC"),
    op("channel_shuffle", X=image(6), groups=2),
    op("channel_shuffle", X=floats("n", "h", "w", 6), groups=3, data_format="NHWC"),
    op("shuffle_channel", X=image(6), group=2),
    op("temporal_shift", X=floats(6, 8, "h", "w"), seg_num=3),
    op("temporal_shift", X=floats(4, "h", "w", 7), seg_num=2, shift_ratio=0.4, data_format="NHWC"),
    op("unfold", X=X, kernel_sizes=[3, 2], dilations=[1, 2], **PATCHES),
    op(
        "fold",
        X=floats("n", 12, 10),
        output_sizes=[4, 5],
        kernel_sizes=[3, 2],
        dilations=[1, 2],
        strides=[2, 1],
        paddings=[1, 1, 1, 1],
    ),
    op("im2sequence", X=X, kernels=[3, 2], **PATCHES, only=2),
]


def affine(channels):
    scale, bias = several(2, channels)
    return {"Scale": scale, "Bias": bias}


NORMALIZATIONS = [
    op("instance_norm", X=X, **affine(3), epsilon=0.1),
    op("instance_norm", X=uniform(99, 101, "n", 3, "w"), only=2),
    op("instance_norm", X=VOLUME, **affine(2)),
    op("group_norm", X=image(6), **affine(6), groups=2, epsilon=0.1),
    op("group_norm", X=floats("n", "h", "w", 6), **affine(6), groups=3, data_layout="NHWC"),
    op("group_norm", X=SIGNAL, groups=1),
    op("lrn", X=image(7), n=3, k=1.5, alpha=0.2, beta=0.6, data_format="NCHW"),
    op("lrn", X=floats("n", "h", "w", 7), alpha=0.1, data_format="NHWC"),
    *(op("affine_channel", X=x, **affine(3), data_layout=layout) for x, layout in LAYOUTS),
    op("affine_channel", X=floats("n", 3, "h", 3), **affine(3)),
    op(
        "spectral_norm",
        Weight=weights(4, 3, 2, 2),
        U=weights(3),
        V=weights(16),
        dim=1,
        power_iters=2,
    ),
    op("spectral_norm", Weight=floats(4, 3), U=weights(4), V=weights(3)),
]

OPS = CONVOLUTIONS + DEFORMED + POOLS + RESIZES + SAMPLINGS + PIXELS + NORMALIZATIONS


def unpooled(pool, unpool, **arguments):
    return lambda x: unpool(*pool(x, 2, return_mask=True), 2, **arguments)


CALLS = [
    call(
        "conv1d transposed",
        lambda x, w: F.conv1d_transpose(x, w, stride=2),
        SIGNAL,
        weights(4, 2, 3),
    ),
    call("pool1d", lambda x: [F.max_pool1d(x, 3, 2), F.adaptive_avg_pool1d(x, 3)], SIGNAL),
    call("conv3d", lambda x, w: F.conv3d(x, w, padding=1), VOLUME, weights(3, 2, 3, 3, 3)),
    call("pool3d", lambda x: [F.avg_pool3d(x, 2), F.adaptive_max_pool3d(x, 2)], VOLUME),
    call(
        "pool to a varying size",
        lambda x: F.adaptive_avg_pool2d(x, [paddle.shape(x)[3] // 2, paddle.shape(x)[0]]),
        X,
        only=3,
    ),
    call("unpool", unpooled(F.max_pool2d, F.max_unpool2d), floats("n", 3, 4, 6)),
    call(
        "unpool to size",
        unpooled(F.max_pool2d, F.max_unpool2d, output_size=[5, 7]),
        floats("n", 3, 5, 7),
    ),
    call("unpool3d", unpooled(F.max_pool3d, F.max_unpool3d), floats("n", 2, 4, 2, 6)),
    call(
        "lp pool",
        lambda x: [F.lp_pool2d(x, p, 3, 2, 1, ceil_mode=True) for p in (2, float("inf"))],
        X,
        only=3,
    ),
    call("reflect", lambda x: F.pad(x, [1, 2, 2, 0], mode="reflect"), X),
    call("resize1d", lambda x: F.interpolate(x, [7], mode="linear", data_format="NCW"), SIGNAL),
    call(
        "resize3d",
        lambda x: F.interpolate(x, scale_factor=2, mode="trilinear", data_format="NCDHW"),
        VOLUME,
    ),
    call("resize by area", lambda x: F.interpolate(x, [3, 2], mode="area"), X),
    call("instance norm", lambda x: paddle.nn.InstanceNorm2D(3)(x), X),
    call("group norm", lambda x: paddle.nn.GroupNorm(2, 4)(x), SIGNAL),
    call("local response", lambda x: F.local_response_norm(x, 3, alpha=0.3), floats(2, 5, 3, 4)),
    call(
        "warp",
        lambda x, theta: F.grid_sample(x, F.affine_grid(theta, paddle.shape(x))),
        X,
        uniform(-1, 1, "n", 2, 3),
    ),
    call(
        "deform",
        lambda x, offset, w: paddle.vision.ops.deform_conv2d(x, offset, w),
        floats(2, 3, 5, 6),
        floats(2, 8, 4, 5),
        weights(4, 3, 2, 2),
    ),
]

# In test_paddle_vision.py, since neither Paddle 2.6 nor Paddle 3 has a CPU kernel for them.
COVERED = {"pad2d", "sync_batch_norm", "sync_batch_norm_"}
