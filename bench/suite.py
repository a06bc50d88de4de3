"""The rows of the benchmark."""

from dataclasses import dataclass

from bench import operators, page_lines
from bench.converting_engines import Mnn, Ncnn
from bench.engines import Engine, OnnxRuntime, OpenVino, Paddle, PaddleOneDnn, Proa
from bench.zoo import models
from bench.zoo.inputs import Content, Features, Shapes, Words, between, sentences
from bench.zoo.sources import Source

ENGINES = (Proa, OnnxRuntime, OpenVino, PaddleOneDnn, Paddle, Ncnn, Mnn)


@dataclass(frozen=True)
class Row:
    """A model in each of its forms, and its inputs. A row of many shapes is a stream."""

    name: str
    forms: tuple[Source, ...]
    content: Content
    shapes: Shapes
    # The speed that proa should reach with TARGET_THREADS, as a multiple of the fastest peer's.
    target: float | None = None
    # The calls in each round of a stream.
    calls: int = 10
    # The (engine, form) pairs whose answers are known to differ from the model's own runtime's.
    # They are left out, and the report says so. Any other difference fails the run.
    known_wrong: tuple[tuple[str, str], ...] = ()
    # Why answers cannot be compared here, if they cannot. The tests compare them in other ways.
    incomparable: str = ""
    # For a row that is no model file, those that take the place of ENGINES.
    own_engines: tuple[type[Engine], ...] = ()
    # Those that are shown, but have no part in the ratio.
    aside: tuple[type[Engine], ...] = ()
    # Whether to measure what a new shape costs. That needs a shape to fix an input's size.
    shape_costs: bool = True

    @property
    def engines(self) -> tuple[type[Engine], ...]:
        return self.own_engines or ENGINES

    @property
    def is_stream(self) -> bool:
        return self.shapes.count > 1


TARGET_THREADS = 2

DETECTOR = (models.V4_DET_ONNX, models.V4_DET)
RECOGNIZER = (models.V4_REC_ONNX, models.V4_REC)
CLASSIFIER = (models.V2_CLS_ONNX, models.V2_CLS)
RESNET50 = (models.RESNET50_ONNX, models.RESNET50)
PAGE_SIDE = between(320, 960, 32)
PAGES = Shapes(1, 3, PAGE_SIDE, PAGE_SIDE)
LINES = Shapes(between(1, 6), 3, 48, between(60, 900))
# MNN's answers are 3e-4 to 2e-3 away from ONNX Runtime's on some models, at its highest precision.
MNN_WRONG = (("mnn", "onnx"),)
NEAR_TIES = "NMS or top-k ranks scores that nearly tie"
# The number of sequences, and the most rows that each may have.
SEQUENCES = Shapes(between(1, 64), 64)

ROWS = {
    row.name: row
    for row in (
        Row("det-stream", DETECTOR, models.PAGE, PAGES, target=4),
        Row("rec-stream", RECOGNIZER, models.LINE, LINES, target=2.2),
        Row(
            "v6-det-stream",
            (models.V6_DET_ONNX,),
            models.PAGE,
            PAGES,
            target=3,
            known_wrong=MNN_WRONG,
        ),
        Row(
            "v6-rec-stream",
            (models.V6_REC_ONNX,),
            models.LINE,
            LINES,
            target=2,
            known_wrong=MNN_WRONG,
        ),
        Row("det-fixed", DETECTOR, models.PAGE, Shapes(1, 3, 640, 640), target=2),
        Row("rec-fixed", RECOGNIZER, models.LINE, Shapes(6, 3, 48, 640), target=1.5),
        Row(
            "cls-fixed",
            CLASSIFIER,
            models.BLOBS,
            Shapes(1, 3, 48, 192),
            target=2,
            # OpenVINO 2026.5 is 2e-2 away from Paddle on this form, and right on the ONNX one.
            known_wrong=(("openvino", "paddle"),),
        ),
        Row(
            "minilm-stream",
            (models.MINILM,),
            sentences,
            Shapes(between(1, 8), between(8, 128)),
            target=1.3,
            calls=20,
            known_wrong=MNN_WRONG,
        ),
        Row(
            "resnet50",
            RESNET50,
            models.PHOTO,
            Shapes(1, 3, 224, 224),
            target=1.5,
            known_wrong=MNN_WRONG,
        ),
        Row(
            "detector",
            (models.DOCLAYOUT_S,),
            models.SCENE,
            Shapes(1, 3, 480, 480),
            target=2,
            incomparable=NEAR_TIES,
        ),
        Row("segmenter", (models.MODNET,), models.PORTRAIT, Shapes(1, 3, 512, 512), target=2),
        Row(
            "page-lines",
            RECOGNIZER,
            page_lines.lines,
            Shapes(50, 3, 48, between(880, 920)),
            target=3,
            calls=1,
            incomparable="padding changes the peers' answers",
            own_engines=(
                page_lines.ProaLines,
                page_lines.OnnxRuntimeLines,
                page_lines.OpenVinoLines,
                page_lines.PaddleLines,
            ),
            shape_costs=False,
        ),
        Row(
            "lac-seg",
            (models.LAC_SEG,),
            Words(8224),
            SEQUENCES,
            target=3,
            calls=50,
            shape_costs=False,
        ),
        Row(
            "rumor-lstm",
            (models.RUMOR_LSTM,),
            Words(4410),
            SEQUENCES,
            target=3,
            calls=50,
            shape_costs=False,
        ),
        Row(
            "search-grnn",
            (operators.GruWeights(),),
            operators.gru_inputs,
            SEQUENCES,
            target=2,
            calls=50,
            own_engines=(operators.ProaGru, operators.OnnxRuntimeGru),
            shape_costs=False,
        ),
        *(
            Row(
                f"sparse-{percent}",
                (operators.SparseWeights(percent / 100),),
                Features("x"),
                Shapes(operators.SPARSE_SIZE, between(1, 256)),
                target=2,
                calls=20,
                own_engines=(operators.ProaSparse, operators.SciPy),
                shape_costs=False,
            )
            for percent in (1, 10)
        ),
    )
}

# The rows whose geometric mean is the headline.
HEADLINE = tuple(ROWS)[: tuple(ROWS).index("page-lines")]

# For each row here, the shapes over which proa's memory must stay flat.
MANY_WIDTHS = {"rec-stream": Shapes(1, 3, 48, between(16, 2015))}
