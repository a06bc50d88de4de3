"""The rows of `--all-models`: each published model, at a size that its users feed it."""

from dataclasses import replace

from bench.suite import NEAR_TIES, ROWS, Row
from bench.zoo import models
from bench.zoo.inputs import AlignedWords, Blobs, Content, Features, Shape, Shapes, Words
from bench.zoo.models import BLOBS, LINE, PAGE
from bench.zoo.sources import Published, Source

PAGE_SIZE = (1, 3, 640, 640)
LINES = (6, 3, 48, 320)
SLOTS = AlignedWords({str(slot): 10**6 for slot in range(2, 410)})
MASK_CLASSIFIER_INPUT = Blobs("@HUB_pyramidbox_lite_mobile_mask@image")


def _row(
    name: str, model: Source | str, content: Content, shape: Shape, *, near_ties: bool = False
) -> Row:
    source = Published(model) if isinstance(model, str) else model
    return Row(
        name,
        (source,),
        content,
        Shapes(*shape),
        target=1,
        incomparable=NEAR_TIES if near_ties else "",
    )


def _lite_ocr_row(task: str, content: Content, shape: Shape) -> Row:
    file = f"lite/ppocr-mobile-v2-{task}-int8/ch_ppocr_mobile_v2.0_{task}_slim_opt.nb"
    return _row(f"lite-{task}-int8", file, content, shape)


ALL_MODELS = {
    row.name: row
    for row in (
        # These have a form for ONNX Runtime and one for Paddle.
        *(ROWS[name] for name in ("det-fixed", "rec-fixed", "cls-fixed", "resnet50")),
        *(ROWS[name] for name in ("lac-seg", "rumor-lstm", "detector", "segmenter")),
        _row("v2-rec-en", models.V2_REC_EN, LINE, (6, 3, 32, 320)),
        _row("v3-det", models.V3_DET, PAGE, PAGE_SIZE),
        _row("v4-rec-pir", models.V4_REC_PIR, LINE, LINES),
        _row("v5-det", models.V5_DET, PAGE, PAGE_SIZE),
        _row("v5-rec", models.V5_REC, LINE, LINES),
        _row("v5-server-det", models.V5_SERVER_DET, PAGE, PAGE_SIZE),
        _row("textline-orientation", models.TEXTLINE_ORIENTATION, BLOBS, (6, 3, 80, 160)),
        _row("slanet", models.SLANET, PAGE, (1, 3, 488, 488)),
        # With oneDNN, Paddle 3.2.2 is 4e-2 away from its own answer without it.
        replace(
            _row("slanet-pir", models.SLANET_PIR, PAGE, (1, 3, 488, 488)),
            known_wrong=(("paddle-onednn", "paddle"),),
        ),
        _row("picodet-layout", models.PICODET_LAYOUT, models.DOCUMENT, (1, 3, 800, 608)),
        _row(
            "doclayout-rtdetr",
            models.DOCLAYOUT_RTDETR,
            models.SCENE_WITH_SIZE,
            (1, 3, 800, 800),
            near_ties=True,
        ),
        _row("mobilenet-int8", models.MOBILENET_INT8_RENAMED, BLOBS, (1, 3, 224, 224)),
        _row("mtcnn-pnet", models.MTCNN_PNET, BLOBS, (1, 3, 288, 384)),
        _row("mtcnn-rnet", models.MTCNN_RNET, BLOBS, (64, 3, 24, 24)),
        _row("lac-paddlenlp", models.LAC_PADDLENLP, models.CHARACTERS, (8, 32)),
        _row(
            "lac-fluid-rank", models.LAC_RANK, AlignedWords({"word": 58224, "entity": 5}), (8, 32)
        ),
        _row("slot-dnn", models.SLOT_DNN, SLOTS, (32, 3)),
        _row(
            "blazeface",
            "fluid/blazeface/__model__",
            Blobs("image"),
            (1, 3, 480, 640),
            near_ties=True,
        ),
        _row("gesture-rec", models.GESTURE, Blobs("img"), (1, 3, 224, 224)),
        _row("uci-housing", models.UCI_HOUSING, Features("x"), (64, 13)),
        # No peer reads Paddle-Lite's files.
        _row("lite-lac", "lite/lac-v0/model.nb", Words(8000), (8, 32)),
        _row(
            "lite-face-two-file",
            "lite/face-detect-two-file/__model__.nb",
            Blobs("image"),
            (1, 3, 240, 320),
        ),
        _row("lite-face", "lite/face-detect-v2.10rc/model.nb", Blobs("_input"), (1, 3, 240, 320)),
        _row(
            "lite-mask-v0",
            "lite/mask-classifier-v0/model.nb",
            MASK_CLASSIFIER_INPUT,
            (1, 3, 128, 128),
        ),
        _row(
            "lite-mask",
            "lite/mask-classifier-v2.10rc/model.nb",
            MASK_CLASSIFIER_INPUT,
            (1, 3, 128, 128),
        ),
        _lite_ocr_row("cls", BLOBS, (1, 3, 48, 192)),
        _lite_ocr_row("det", PAGE, PAGE_SIZE),
        _lite_ocr_row("rec", LINE, (1, 3, 32, 320)),
    )
}
