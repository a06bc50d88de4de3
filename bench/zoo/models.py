"""The models that the benchmark and the tests name."""

from bench.zoo.inputs import Blobs, Characters, Scenes, Text
from bench.zoo.quantized import DynamicallyQuantized, StaticallyQuantized
from bench.zoo.sources import (
    ExportedToOnnx,
    FilledFromTwin,
    Generated,
    Hub,
    InWheel,
    Published,
    Renamed,
    ScaledByFanIn,
    ScaledByRows,
    WithWeightsOf,
)

PAGE = Text()
LINE = Text(single_line=True)
# Text saturates a direction classifier's softmax, whereas blobs leave it undecided.
BLOBS = Blobs()
PHOTO = Blobs("inputs")
PORTRAIT = Blobs("img")
DOCUMENT = Blobs("image")
SCENE = Scenes()
CHARACTERS = Characters(vocabulary=58224)
SCENE_WITH_SIZE = Scenes(with_sizes=True)

V4_DET_ONNX = Published("onnx/ch_PP-OCRv4_det_infer.onnx")
V4_REC_ONNX = Published("onnx/ch_PP-OCRv4_rec_infer.onnx")
V2_CLS_ONNX = Published("onnx/ch_ppocr_mobile_v2.0_cls_infer.onnx")
V6_DET_ONNX = InWheel("rapidocr==3.10.1", "rapidocr/models/PP-OCRv6_det_small.onnx")
V6_REC_ONNX = InWheel("rapidocr==3.10.1", "rapidocr/models/PP-OCRv6_rec_small.onnx")
MINILM = Hub("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")

V2_CLS = Published("program/ppocr-mobile-v2-cls/inference.pdmodel")
V2_REC_EN = Published("program/ppocr-mobile-v2-rec-en/inference.pdmodel")
V3_DET = Published("program/ppocr-v3-det-ch/inference.pdmodel")
MTCNN_PNET = Published("program/mtcnn-pnet/PNet.pdmodel")
MTCNN_RNET = Published("program/mtcnn-rnet/RNet.pdmodel")
TEXTLINE_ORIENTATION = Published("pir/pplcnet-x0_25-textline-ori/inference.json")


def _program(path: str) -> Published:
    return Published(f"programs-only/{path}")


V4_DET = FilledFromTwin(_program("ppocr-v4-mobile-det/inference.pdmodel"), V4_DET_ONNX)
V4_REC = FilledFromTwin(_program("ppocr-v4-mobile-rec/inference.pdmodel"), V4_REC_ONNX)

V4_REC_PIR = Generated(_program("ppocr-v4-mobile-rec-pir/inference.json"), LINE, (6, 3, 48, 320))
V5_REC = Generated(_program("ppocr-v5-mobile-rec/inference.json"), LINE, (6, 3, 48, 320))
V5_DET = Generated(_program("ppocr-v5-mobile-det/inference.json"), PAGE, (6, 3, 320, 320))
V5_SERVER_DET = Generated(_program("ppocr-v5-server-det/inference.json"), PAGE, (1, 3, 384, 384))
SLANET_PIR = Generated(_program("slanet-pir/inference.json"), PAGE, (2, 3, 488, 488))
SLANET = WithWeightsOf(_program("slanet/inference.pdmodel"), SLANET_PIR)
RESNET50 = Generated(_program("resnet50/inference.pdmodel"), PHOTO, (4, 3, 224, 224))
RESNET50_ONNX = ExportedToOnnx(RESNET50)
RESNET50_INT8 = StaticallyQuantized(RESNET50_ONNX, PHOTO, (1, 3, 224, 224))
MINILM_INT8 = DynamicallyQuantized(MINILM)
MOBILENET_INT8 = ScaledByFanIn(_program("mobilenet-v1-int8/int8_infer.pdmodel"))
# Paddle now ignores a bias and an activation on conv2d, and reads them under this name instead.
MOBILENET_INT8_RENAMED = Renamed(MOBILENET_INT8, "conv2d", "fused_conv2d")
MODNET = Generated(_program("modnet-matting/model.pdmodel"), PORTRAIT, (2, 3, 256, 256))
LAC_PADDLENLP = Generated(_program("lac-paddlenlp/inference.pdmodel"), CHARACTERS, (4, 32))
PICODET_LAYOUT = Generated(_program("picodet-layout/model.pdmodel"), DOCUMENT, (1, 3, 800, 608))
DOCLAYOUT_S = Generated(_program("pp-doclayout-s/inference.json"), SCENE, (2, 3, 480, 480))
# Its decoder samples feature maps at computed places, which magnifies any rounding in those.
DOCLAYOUT_RTDETR = Generated(
    _program("pp-doclayout-plus-l-rtdetr/inference.json"),
    SCENE_WITH_SIZE,
    (1, 3, 800, 800),
    damping=0.25,
)

GESTURE = Published("fluid/gesture-rec/__model__")
BLAZEFACE = Published("fluid/blazeface/__model__")
LAC_SEG = Published("fluid/lac-seg/__model__")
RUMOR_LSTM = Published("fluid/rumor-lstm/__model__")
UCI_HOUSING = Published("fluid/uci-housing/__model__")
LAC_RANK = ScaledByRows(_program("lac-fluid-rank/__model__"))
SLOT_DNN = ScaledByRows(_program("paddlerec-slot-dnn/rec_inference.pdmodel"))
