"""Convolution, pooling, resizing, sampling, normalization and detection, in ONNX."""

from itertools import product

import numpy as np

from tests.converters.boxes import boxes, scores, uniform
from tests.converters.onnx_models import node
from tests.converters.operands import f32, fed, floats, i64, image, integers, several, weights

X = image()
SIGNAL = floats("n", 4, "w")
VOLUME = floats("n", 2, "h", 4, "w")
BYTES = integers(0, 256, "n", 3, "h", "w", dtype=np.uint8)

WINDOWS = [
    {},
    {"strides": [2, 3], "pads": [0, 1, 2, 1]},
    *({"strides": [3, 2], "auto_pad": mode} for mode in ("VALID", "SAME_UPPER", "SAME_LOWER")),
]
DILATED = {"dilations": [2, 3], "pads": [1, 1, 1, 1]}
VOLUME_WINDOWS = [
    {},
    {"strides": [2, 1, 3], "pads": [2, 1, 0, 1, 1, 0]},
    {"dilations": [2, 1, 2], "pads": [1, 0, 1, 1, 0, 1]},
    *({"strides": [2, 2, 1], "auto_pad": mode} for mode in ("SAME_UPPER", "SAME_LOWER")),
]

CONVOLUTIONS = [
    *(node("Conv", X, weights(5, 3, 3, 2), weights(5), **each) for each in [*WINDOWS, DILATED]),
    node("Conv", image(4), weights(6, 2, 3, 3), group=2, kernel_shape=[3, 3]),
    node("Conv", image(4), weights(4, 1, 3, 3), group=4, pads=[1, 1, 1, 1]),
    node("Conv", X, floats(2, 3, 1, 1), floats(2)),
    # Weights that are inputs, as in StyleGAN and SOLO.
    node("Conv", X, floats("w", 3, 1, 1)),
    node("Conv", image(4), scores(6, 2, 3, 2), weights(6), group=2, **WINDOWS[1]),
    node("Conv", X, floats(6, 1, 3, 3), group=3, **WINDOWS[4]),
    node("Conv", floats("n", 1, 18, 19), uniform(-0.1, 0.1, 1, 1, 17, 17)),
    node("ConvTranspose", image(4), scores(4, 3, 3, 3), weights(6), group=2, **WINDOWS[1]),
    node("ConvTranspose", X, floats(3, 1, 4, 3), group=3, **WINDOWS[3]),
    node("Conv", SIGNAL, weights(5, 4, 3), weights(5), strides=[2], pads=[2, 1], dilations=[2]),
    node("Conv", SIGNAL, weights(5, 4, 2), auto_pad="SAME_LOWER"),
    *(
        node("ConvTranspose", X, weights(3, 5, 4, 3), weights(5), **each)
        for each in [*WINDOWS, DILATED, {"strides": [2, 3], "output_padding": [1, 2]}]
    ),
    node("ConvTranspose", image(4), weights(4, 3, 2, 2), group=2, strides=[2, 2]),
    node("ConvTranspose", SIGNAL, weights(4, 2, 3), strides=[2], pads=[1, 0], output_padding=[1]),
    *(
        node(
            "ConvTranspose",
            floats("n", 3, 4, 5),
            weights(3, 2, 3, 3),
            weights(2),
            strides=[2, 2],
            output_shape=shape,
        )
        for shape in ([8, 8], [10, 12])
    ),
    *(
        node(type, VOLUME, weights(2, 2, 3, 2, 3), weights(2), **each)
        for type, each in product(("Conv", "ConvTranspose"), VOLUME_WINDOWS)
    ),
    node(
        "DeformConv",
        image(4),
        weights(5, 4, 3, 3),
        floats("n", 18, "h", "w"),
        weights(5),
        floats("n", 9, "h", "w"),
        pads=[1, 1, 1, 1],
    ),
    node(
        "DeformConv",
        floats("n", 6, 7, 8),
        weights(4, 3, 3, 2),
        floats("n", 36, 3, 7),
        strides=[2, 1],
        pads=[0, 1, 0, 0],
        dilations=[1, 2],
        group=2,
        offset_group=3,
    ),
]

CEILED = [
    {"strides": [2, 3], "ceil_mode": 1},
    {"strides": [3, 3], "pads": [1, 1, 1, 2], "ceil_mode": 1},
]
POOLINGS = [("MaxPool", {}), ("AveragePool", {}), ("AveragePool", {"count_include_pad": 1})]

POOLS = [
    *(
        node(type, X, kernel_shape=[3, 3], **window, **counting)
        for type, counting in POOLINGS
        for window in [*WINDOWS, *CEILED, {"dilations": [2, 1], "pads": [1, 1, 1, 1]}]
    ),
    *(
        node(type, VOLUME, kernel_shape=[3, 2, 3], **window, **counting)
        for (type, counting), window in product(POOLINGS, VOLUME_WINDOWS)
    ),
    node("MaxPool", SIGNAL, kernel_shape=[3], strides=[2], pads=[1, 0], storage_order=1),
    node("AveragePool", SIGNAL, kernel_shape=[2], pads=[0, 1], opset=7),
    node("MaxPool", BYTES, kernel_shape=[2, 3], pads=[1, 1, 0, 0]),
    node("MaxPool", X, kernel_shape=[3, 2], outputs=2, **CEILED[0]),
    node("MaxPool", X, kernel_shape=[2, 2], outputs=2, storage_order=1, **DILATED),
    node("MaxPool", VOLUME, kernel_shape=[3, 2, 3], outputs=2, **VOLUME_WINDOWS[1]),
    node("LpPool", X, kernel_shape=[3, 3], **WINDOWS[1]),
    node("LpPool", SIGNAL, kernel_shape=[2], p=3, dilations=[2]),
    node("GlobalLpPool", X, p=3, opset=21),
    node(
        "MaxUnpool",
        floats(1, 2, 1, 2),
        fed([[[[5, 2]], [[8, 15]]]]),
        kernel_shape=[2, 2],
        strides=[2, 2],
    ),
]

PIXELS = [
    *(node("DepthToSpace", image(8), blocksize=2, mode=mode) for mode in ("DCR", "CRD")),
    node("SpaceToDepth", floats("n", 3, 4, 6), blocksize=2),
    node(
        "Col2Im",
        floats("n", 12, 12),
        i64(4, 5),
        i64(3, 2),
        dilations=[1, 2],
        strides=[2, 1],
        pads=[1, 0, 2, 1],
    ),
    node("Col2Im", floats("n", 4, 8), fed([3, 2, 3]), fed([2, 1, 2])),
]

MAPPINGS = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
FILTERS = [
    {"mode": "linear"},
    {"mode": "cubic"},
    *({"nearest_mode": mode} for mode in ("round_prefer_floor", "round_prefer_ceil")),
    *({"nearest_mode": mode} for mode in ("floor", "ceil")),
]
SCALES = f32(1, 1, 2, 0.6)
BATCH = node("Slice", node("Shape", X), i64(0), i64(1))
TARGETS = [(SCALES,), (None, node("Concat", BATCH, i64(3, 1, 20), axis=0))]
CROP = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}

RESIZES = [
    *(
        node("Resize", X, None, *target, coordinate_transformation_mode=mapping, **sampling)
        for target, mapping, sampling in product(TARGETS, MAPPINGS, FILTERS)
    ),
    *(
        node(
            "Resize",
            X,
            None,
            SCALES,
            coordinate_transformation_mode="half_pixel_symmetric",
            mode=mode,
        )
        for mode in ("linear", "cubic")
    ),
    node("Resize", X, f32(), f32(1, 1, 2, 3), opset=11),
    node(
        "Resize", X, f32(), SCALES, coordinate_transformation_mode="tf_half_pixel_for_nn", opset=11
    ),
    node("Resize", floats(1, 3, "h", "w"), f32(), f32(), fed([1, 3, 4, 15]), opset=11),
    node("Resize", X, None, f32(1.5, 2), axes=[3, 2], mode="linear"),
    node("Resize", X, None, None, i64(4), axes=[2], mode="linear"),
    node("Resize", floats("n", "h", "w", 3), None, f32(1, 2, 1.5, 1), mode="linear"),
    node("Resize", floats(1, 3, 5, 5), None, f32(1, 1, 1.1, 1.1), mode="linear"),
    node("Resize", floats(1, 3, 5, 5), None, f32(1, 1, 1.1, 2), mode="linear"),
    node("Resize", floats(1, 3, 5, 5), None, f32(1, 1, 1.1, 1.1), mode="cubic"),
    node("Resize", SIGNAL, None, f32(1, 1, 2.5), mode="linear"),
    node("Resize", VOLUME, None, f32(1, 1, 1.5, 0.6, 2), mode="linear"),
    node("Resize", floats("h", "w"), None, f32(2, 0.6), mode="cubic"),
    node("Resize", X, None, f32(2, 2, 1, 3)),
    node("Resize", X, None, fed(SCALES, np.float32), mode="linear"),
    node("Resize", X, None, SCALES, mode="cubic", cubic_coeff_a=-0.5, exclude_outside=1),
    *(
        node("Resize", X, None, f32(1, 1, 0.6, 0.4), mode=mode, antialias=1)
        for mode in ("linear", "cubic")
    ),
    *(
        node(
            "Resize",
            X,
            None,
            None,
            i64(6, 8),
            axes=[2, 3],
            mode="linear",
            keep_aspect_ratio_policy=policy,
        )
        for policy in ("not_larger", "not_smaller")
    ),
    node(
        "Resize", X, f32(0.3, -0.2, 0.9, 1.1), None, i64(4, 6), axes=[2, 3], mode="linear", **CROP
    ),
    node("Resize", BYTES, None, SCALES),
    node("Resize", BYTES, None, f32(1, 1, 2, 0.5), mode="linear"),
    node("Resize", integers(-(2**30), 2**30, "n", 2, "h", "w", dtype=np.int32), None, SCALES),
    *(
        case
        for mode in ("nearest", "linear")
        for case in [
            node("Upsample", X, scales=[1.0, 1.0, 2.0, 1.5], mode=mode, opset=7),
            node("Upsample", X, f32(1, 1, 3, 2), mode=mode, opset=9),
            node("Resize", X, f32(1, 1, 0.6, 0.75), mode=mode, opset=10),
        ]
    ),
]

SAMPLINGS = [
    *(
        node(
            "GridSample",
            X,
            uniform(-3, 3, "n", 4, "w", 2),
            mode=mode,
            padding_mode=padding,
            align_corners=corners,
        )
        for mode, padding, corners in product(
            ("linear", "nearest", "cubic"), ("zeros", "border", "reflection"), (0, 1)
        )
    ),
    node("GridSample", X, uniform(-1, 1, "n", 4, "w", 2), mode="bilinear", opset=16),
    node("GridSample", VOLUME, uniform(-1.2, 1.2, "n", 2, 3, "w", 3)),
    node("AffineGrid", floats("n", 2, 3), node("Shape", X)),
    node("AffineGrid", floats(2, 3, 4), i64(2, 1, 3, 4, 5), align_corners=1),
]

SIX = image(6)
IN_GROUPS = node("InstanceNormalization", node("Reshape", SIX, i64(0, 2, -1)), *several(2, 2))

NORMALIZATIONS = [
    node("InstanceNormalization", X, *several(2, 3), epsilon=0.1),
    node("InstanceNormalization", SIGNAL, *several(2, 4)),
    node("Reshape", IN_GROUPS, node("Shape", SIX)),
    node("GroupNormalization", SIX, *several(2, 6), num_groups=2, epsilon=0.1),
    node("LRN", image(7), size=3, alpha=0.5, beta=0.6, bias=1.5),
    *(node("LpNormalization", X, p=p, axis=axis) for p, axis in [(1, 1), (2, -1)]),
    node("MeanVarianceNormalization", X),
    node("MeanVarianceNormalization", SIGNAL, axes=[1, 2]),
]

SCORES = scores("n", 3, 40)
REGIONS = (floats(2, 3, "h", "w"), boxes(5, sides=(0.02, 0.9)), i64(1, 0, 0, 1, 1))
BINS = {"output_height": 2, "output_width": 3, "spatial_scale": 0.5}

DETECTION = [
    node("NonMaxSuppression", boxes("n", 40), SCORES),
    node("NonMaxSuppression", boxes("n", 40), SCORES, i64(2**63 - 1), f32(0.4)),
    node(
        "NonMaxSuppression",
        uniform(0, 9, "n", 40, 4),
        SCORES,
        fed([5]),
        fed([0.2], np.float32),
        fed([0.5], np.float32),
    ),
    node(
        "NonMaxSuppression", boxes("n", 40), SCORES, i64(9), f32(0.5), f32(0.3), center_point_box=1
    ),
    *(
        node(
            "RoiAlign",
            *REGIONS,
            **BINS,
            mode=mode,
            sampling_ratio=samples,
            opset=16,
            coordinate_transformation_mode=mapping,
        )
        for mode, samples, mapping in product(
            ("avg", "max"), (0, 2), ("half_pixel", "output_half_pixel")
        )
    ),
    node("RoiAlign", *REGIONS, **BINS, opset=10),
    node(
        "MaxRoiPool",
        REGIONS[0],
        fed([[1, 2, 3, 15, 9], [0, -3, 5, 4, 30]], np.float32),
        pooled_shape=[2, 3],
        spatial_scale=0.5,
        opset=21,
    ),
]

CASES = CONVOLUTIONS + POOLS + PIXELS + RESIZES + SAMPLINGS + NORMALIZATIONS + DETECTION
