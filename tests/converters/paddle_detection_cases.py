"""Anchors, box decoding, suppression and region proposals, in Paddle."""

from itertools import product

import numpy as np
import paddle
from paddle.vision import ops

from tests.converters.boxes import boxes, scores, uniform
from tests.converters.operands import Fed, f32, fed, floats, image, integers
from tests.converters.paddle_models import call, op

FEATURES = image(2)
PICTURE = floats("n", 1, 75, 100)
VARIANCES = [0.1, 0.15, 0.2, 0.25]
PRIORS = {"Boxes": 1, "Variances": 1}
SPACINGS = [{"clip": True}, {"clip": False, "step_w": 8.0, "step_h": 11.0, "offset": 0.3}]

ANCHORS = [
    *(
        op(
            "prior_box",
            PRIORS,
            Input=FEATURES,
            Image=PICTURE,
            variances=VARIANCES,
            min_sizes=[10.0, 24.0],
            **spacing,
            **sizes,
        )
        for spacing, sizes in product(
            SPACINGS,
            [
                {"aspect_ratios": [1.0], "flip": False},
                {"aspect_ratios": [2.0, 0.5, 3.0], "max_sizes": [20.0, 40.0]},
                {
                    "aspect_ratios": [2.0],
                    "max_sizes": [20.0, 40.0],
                    "min_max_aspect_ratios_order": True,
                },
            ],
        )
    ),
    *(
        op(
            "density_prior_box",
            PRIORS,
            Input=FEATURES,
            Image=PICTURE,
            variances=VARIANCES,
            fixed_sizes=[12.0, 30.0],
            fixed_ratios=[1.0],
            densities=[3, 1],
            flatten_to_2d=spacing["clip"],
            only=2,
            **spacing,
        )
        for spacing in SPACINGS
    ),
    op(
        "anchor_generator",
        {"Anchors": 1, "Variances": 1},
        Input=FEATURES,
        anchor_sizes=[32.0, 50.0],
        aspect_ratios=[0.5, 1.0, 2.0],
        variances=VARIANCES,
        stride=[16.0, 12.0],
        offset=0.4,
    ),
]

YOLO = {
    "ImgSize": integers(50, 200, "n", 2, dtype=np.int32),
    "anchors": [10, 13, 33, 23],
    "class_num": 3,
}
DECODED = {"Boxes": 1, "Scores": 1}
SPREADS = [{}, {"variance": VARIANCES}, {"PriorBoxVar": uniform(0.1, 0.3, "w", 4)}]
DECODE = {"code_type": "decode_center_size", "PriorBox": boxes("w")}

CODERS = [
    op("yolo_box", DECODED, X=uniform(-2, 2, "n", 16, "h", "w"), **YOLO, conf_thresh=0.3),
    op(
        "yolo_box",
        DECODED,
        X=uniform(-2, 2, "n", 16, "h", "w"),
        **YOLO,
        clip_bbox=False,
        scale_x_y=1.05,
        downsample_ratio=8,
    ),
    op(
        "yolo_box",
        DECODED,
        X=uniform(-2, 2, "n", 18, "h", "w"),
        **YOLO,
        conf_thresh=0.4,
        iou_aware=True,
        iou_aware_factor=0.3,
    ),
    *(
        op("box_coder", TargetBox=uniform(-1, 1, "n", "w", 4), **DECODE, **spread)
        for spread in SPREADS
    ),
    op(
        "box_coder",
        TargetBox=uniform(-1, 1, "w", 3, 4),
        **DECODE,
        **SPREADS[2],
        axis=1,
        box_normalized=False,
    ),
    *(
        op(
            "box_coder",
            TargetBox=boxes("h"),
            PriorBox=boxes("w"),
            box_normalized=not spread,
            **spread,
        )
        for spread in SPREADS
    ),
    op(
        "box_decoder_and_assign",
        {"DecodeBox": 1, "OutputAssignBox": 1},
        PriorBox=boxes("w"),
        PriorBoxVar=f32(*VARIANCES),
        TargetBox=floats("w", 12),
        BoxScore=scores("w", 3),
        box_clip=0.5,
        only=2,
    ),
    op("polygon_box_transform", Input=image(8), only=2),
]

DENSE = {"BBoxes": boxes("n", 40), "Scores": scores("n", 4, 40)}
LIMITS = {"score_threshold": 0.3, "nms_top_k": -1, "keep_top_k": -1}
COUNTED = {"Out": 1, "Index": 1, "NmsRoisNum": 1}
COUNTS = fed([7, 5], np.int32)

SUPPRESSIONS = [
    *(
        op("multiclass_nms3", COUNTED, **DENSE, **LIMITS | each)
        for each in [
            {},
            {"background_label": -1, "nms_top_k": 9, "keep_top_k": 11, "nms_threshold": 0.5},
            {"background_label": 2, "normalized": False, "nms_threshold": 0.8, "nms_eta": 0.9},
            {"score_threshold": 2.0},
        ]
    ),
    # More candidates than are ranked at a time.
    op(
        "multiclass_nms3",
        COUNTED,
        BBoxes=boxes("n", 700),
        Scores=scores("n", 4, 700),
        **LIMITS | {"nms_top_k": 400, "keep_top_k": 60},
    ),
    *(
        op(
            "multiclass_nms3",
            COUNTED,
            BBoxes=boxes(12, 3),
            Scores=scores(12, 3),
            RoisNum=COUNTS,
            **LIMITS | {"keep_top_k": kept},
        )
        for kept in (-1, 3)
    ),
    op("multiclass_nms2", {"Out": 1, "Index": 1}, **DENSE, **LIMITS, only=2),
    *(
        op("multiclass_nms", **DENSE, **LIMITS | {"score_threshold": threshold}, translates=False)
        for threshold in (0.3, 2.0)
    ),
    *(
        op("matrix_nms", {"Out": 1, "Index": 1, "RoisNum": 1}, **DENSE, **LIMITS | each)
        for each in [
            {"post_threshold": 0.2},
            {"use_gaussian": True, "gaussian_sigma": 1.5, "nms_top_k": 9, "keep_top_k": 11},
            {"background_label": -1, "normalized": False, "post_threshold": 0.4},
            {"post_threshold": 2.0},
        ]
    ),
    op("nms", Boxes=boxes(30), iou_threshold=0.4),
]

RPN = {
    "Scores": scores("n", 3, 4, 5),
    "BboxDeltas": uniform(-1, 1, "n", 12, 4, 5),
    "Anchors": boxes(4, 5, 3, extent=40),
    "Variances": uniform(0.3, 1, 4, 5, 3, 4),
    "pre_nms_topN": 40,
    "post_nms_topN": 9,
    "nms_thresh": 0.5,
    "min_size": 8.0,
    "eta": 1.0,
}
PROPOSED = {"RpnRois": 1, "RpnRoiProbs": 1, "RpnRoisNum": 1}
REGIONS = {"X": floats(2, 12, "h", "w"), "ROIs": boxes(12, sides=(0.02, 0.9)), "RoisNum": COUNTS}
BINS = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.5}
PYRAMID = {"min_level": 2, "max_level": 5, "refer_level": 4, "refer_scale": 12}

PROPOSALS = [
    *(
        op("generate_proposals_v2", PROPOSED, ImShape=uniform(30, 45, "n", 2), **RPN | each)
        for each in [
            {},
            {"pixel_offset": False, "pre_nms_topN": 100, "post_nms_topN": 100},
            {"nms_thresh": 0.8, "eta": 0.9},
            {"min_size": 100.0},
        ]
    ),
    *(
        op(
            "distribute_fpn_proposals",
            {"MultiFpnRois": 4, "MultiLevelRoIsNum": 4, "RestoreIndex": 1},
            FpnRois=REGIONS["ROIs"],
            RoisNum=COUNTS,
            **PYRAMID,
            pixel_offset=offset,
        )
        for offset in (False, True)
    ),
    op(
        "collect_fpn_proposals",
        {"FpnRois": 1, "RoisNum": 1},
        MultiLevelRois=[boxes(12), boxes(5)],
        MultiLevelScores=[scores(12, 1), scores(5, 1)],
        MultiLevelRoIsNum=[COUNTS, fed([1, 4], np.int32)],
        post_nms_topN=11,
    ),
    *(
        op("roi_align", **REGIONS, **BINS, aligned=aligned, sampling_ratio=samples)
        for aligned, samples in product((False, True), (-1, 2))
    ),
    op("roi_pool", **REGIONS, **BINS),
    op("psroi_pool", **REGIONS, **BINS, output_channels=2),
]


# Paddle 1 has no counts, but passes a LoD from one operator to the next.
INFO = Fed(("n", 3), np.float32, lambda rng, shape: rng.uniform([30, 30, 1], [45, 45, 2], shape))


def proposed(slot="RpnRois", **changes):
    return op("generate_proposals", {slot: 1}, ImInfo=INFO, **RPN | changes)


def predicted(*shape):
    """Numbers for each region, as a head would give them."""
    pooled = op(
        "roi_align",
        X=uniform(-1, 1, "n", int(np.prod(shape)), 9, 9),
        ROIs=proposed(),
        spatial_scale=0.2,
    )
    return op("reshape2", X=pooled, shape=[-1, *shape])


REFINED = op(
    "box_coder",
    PriorBox=proposed(),
    TargetBox=predicted(3, 4),
    code_type="decode_center_size",
    box_normalized=False,
    axis=1,
)
CLIPPED = op("box_clip", Input=REFINED, ImInfo=INFO)
COARSE = {"BboxDeltas": uniform(-1, 1, "n", 12, 4, 5), "Scores": scores("n", 3, 4, 5)}
COLLECTED = op(
    "collect_fpn_proposals",
    MultiLevelRois=[proposed(), proposed(**COARSE)],
    MultiLevelScores=[proposed("RpnRoiProbs"), proposed("RpnRoiProbs", **COARSE)],
    post_nms_topN=30,
)
LEVEL = op(
    "distribute_fpn_proposals",
    {"MultiFpnRois": 2, "MultiLevelRoIsNum": 2},
    FpnRois=COLLECTED,
    **PYRAMID | {"min_level": 4},
)

RAGGED = [
    op("generate_proposals", PROPOSED, ImInfo=INFO, **RPN, only=2),
    op("scale", X=CLIPPED, only=2),
    op(
        "multiclass_nms",
        BBoxes=CLIPPED,
        Scores=op("sigmoid", X=predicted(3)),
        **LIMITS,
        normalized=False,
        only=2,
    ),
    op(
        "retinanet_detection_output",
        BBoxes=[uniform(-1, 1, "n", count, 4) for count in (20, 6)],
        Scores=[scores("n", count, 3) for count in (20, 6)],
        Anchors=[boxes(count, extent=40) for count in (20, 6)],
        ImInfo=INFO,
        score_threshold=0.8,
        nms_top_k=14,
        keep_top_k=12,
        nms_threshold=0.3,
        nms_eta=1.0,
        only=2,
    ),
    op("roi_pool", X=FEATURES, ROIs=LEVEL, **BINS, only=2),
]

OPS = ANCHORS + CODERS + SUPPRESSIONS + PROPOSALS + RAGGED


def second_stage(features, objectness, deltas, extents, anchors):
    """Faster R-CNN's, where one level of the pyramid gets no regions."""
    regions, _, counts = ops.generate_proposals(
        objectness, deltas, extents, anchors, anchors * 0 + 1, 30, 8, return_rois_num=True
    )
    levels, restore, level_counts = ops.distribute_fpn_proposals(
        regions, 3, 6, 4, 20, rois_num=counts
    )
    pooled = [
        ops.roi_align(features, *level, 2, 0.25) for level in zip(levels, level_counts, strict=True)
    ]
    return paddle.gather(paddle.concat(pooled), restore.flatten())


CALLS = [
    call(
        "second stage",
        second_stage,
        FEATURES,
        RPN["Scores"],
        RPN["BboxDeltas"],
        uniform(30, 45, "n", 2),
        RPN["Anchors"],
    ),
    call(
        "prior box",
        lambda x, picture: ops.prior_box(x, picture, [8.0], [16.0], [2.0]),
        FEATURES,
        PICTURE,
    ),
    call(
        "matrix nms",
        lambda b, s: ops.matrix_nms(b, s, 0.3, 0.2, 20, 10, return_index=True),
        *DENSE.values(),
    ),
    call("nms by score", lambda b, s: ops.nms(b, 0.4, s), boxes(30), scores(30)),
]
