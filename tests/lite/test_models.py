"""Published Paddle-Lite models, against Paddle 2.6 running the same operators."""

import itertools
import subprocess

import numpy as np
import pytest
from PIL import Image

import proa
from bench import paddle2
from ppocr.detection import Detector
from ppocr.models import Model
from ppocr.recognition import Recognizer
from tests.build_tree import ROOT

PICTURES = {
    "joint": "word-joint/word_1.png",
    "page": "page-en/img_12.jpg",
    "pain": "word-pain/word_10.png",
    "scene": "scene-ch/test.jpg",
    "word": "word-ch/word_1.jpg",
}
RECOGNIZER, KEYS = "ppocr-mobile-v2-rec-int8", "ppocr_keys_v1.txt"
SENTENCES = ["百度是一家高科技公司", "今天天气很好"]
# The pictures of a batch, and their height and width. One detector has its batch size built in.
BATCHES = {
    "face-detect-two-file": (["scene", "page"], 128, 160),
    "face-detect-v2.10rc": (["scene"], 240, 320),
    "lac-v0": (SENTENCES,),
    "mask-classifier-v0": (["scene", "page"], 128, 128),
    "mask-classifier-v2.10rc": (["scene", "page"], 128, 128),
    "ppocr-mobile-v2-cls-int8": (["joint", "word"], 48, 192),
    "ppocr-mobile-v2-det-int8": (["scene", "page"], 96, 128),
    "ppocr-mobile-v2-rec-int8": (["joint", "word"], 32, 100),
}
CASES = [(name, size) for name, (items, *_) in BATCHES.items() for size in range(1, len(items) + 1)]


def pixels(models, picture, height, width=None):
    """As PP-OCR's recognizers take them: BGR, from -1 to 1."""
    with Image.open(models / "images" / PICTURES[picture]) as photograph:
        size = (width or round(height * photograph.width / photograph.height), height)
        rgb = np.asarray(photograph.convert("RGB").resize(size), np.float32)
    return rgb.transpose(2, 0, 1)[None, ::-1] / 127.5 - 1


def batch_of(models, name, size):
    """The model's one input, and its offsets if it is ragged."""
    items, *sides = BATCHES[name]
    if sides:
        return np.concatenate([pixels(models, item, *sides) for item in items[:size]]), None
    lines = (models / "lite" / name / "word.dic").read_text(encoding="utf-8").splitlines()
    ids = {word: int(id) for id, word in (line.split("\t") for line in lines)}
    x = np.array([[ids[character]] for character in "".join(items[:size])], np.int64)
    return x, np.cumsum([0, *map(len, items[:size])])


def run(engine, x, offsets=None):
    ragged = x if offsets is None else proa.Ragged(x, [offsets])
    outputs = engine.run({engine.inputs[0].name: ragged}).values()
    return [y.values if isinstance(y, proa.Ragged) else y for y in outputs]


@pytest.fixture(scope="module")
def expected(shared_models, tmp_path_factory):
    """Paddle's outputs for each case. For an 8-bit model, those without rounding follow."""
    folder, arguments = tmp_path_factory.mktemp("lite"), []
    for name, size in CASES:
        x, offsets = batch_of(shared_models, name, size)
        inputs = folder / f"{name}-{size}-inputs.npz"
        np.savez(inputs, x=x, **({} if offsets is None else {"lod": offsets}))
        model = min((shared_models / "lite" / name).glob("*.nb"))
        arguments += [model, inputs, folder / f"{name}-{size}.npz"]
    command = [paddle2.python(), "-m", "tests.lite.paddle_oracle", *arguments]
    subprocess.run(command, cwd=ROOT, check=True)
    return {case: list(np.load(folder / "{}-{}.npz".format(*case)).values()) for case in CASES}


@pytest.mark.parametrize(("name", "size"), CASES)
def test_agrees_with_paddle(name, size, shared_models, expected):
    engine = proa.load(shared_models / "lite" / name)
    batch = batch_of(shared_models, name, size)
    outputs = run(engine, *batch)
    for saved, output in zip(run(proa.load(engine.to_bytes()), *batch), outputs, strict=True):
        np.testing.assert_array_equal(saved, output)
    if name.endswith("int8"):
        # A last bit can tip a value into the next level, and layer by layer others follow. Two
        # runs then differ as two independent roundings do: by up to the sum of their errors.
        rounded, unrounded = expected[name, size]
        assert outputs[0].shape == rounded.shape
        assert np.linalg.norm(outputs[0] - rounded) <= 2 * np.linalg.norm(unrounded - rounded)
    else:
        for actual, wanted in zip(outputs, expected[name, size], strict=True):
            np.testing.assert_allclose(actual, wanted, 1e-4, 1e-4, strict=True)


def test_every_model_is_checked(shared_models):
    assert {folder.name for folder in (shared_models / "lite").iterdir()} == set(BATCHES)


def read_line(models, x):
    recognizer, keys = proa.load(models / "lite" / RECOGNIZER), models / "lite" / RECOGNIZER / KEYS
    alphabet = ["", *keys.read_text(encoding="utf-8").splitlines(), " "]
    classes = run(recognizer, x)[0][0].argmax(axis=1)
    return "".join(alphabet[index] for index, _ in itertools.groupby(classes))


@pytest.mark.parametrize(
    ("picture", "text"), [("joint", "JOINT"), ("pain", "PAIN"), ("word", "韩国小馆")]
)
def test_the_int8_recognizer_reads(picture, text, shared_models):
    assert read_line(shared_models, pixels(shared_models, picture, 32)) == text


# The float32 classifier too takes the picture of "JOINT" to be upside down.
@pytest.mark.parametrize("picture", ["pain", "word"])
def test_the_int8_classifier_tells_which_way_is_up(picture, shared_models):
    upright = pixels(shared_models, picture, 48, 192)
    classifier = proa.load(shared_models / "lite" / "ppocr-mobile-v2-cls-int8")
    (scores,) = run(classifier, np.concatenate([upright, upright[:, :, ::-1, ::-1]]))
    assert scores.argmax(axis=1).tolist() == [0, 1]


def test_the_int8_detector_and_recognizer_read_a_photograph(shared_models):
    folder = shared_models / "lite"
    detector = Detector(Model.find(folder / "ppocr-mobile-v2-det-int8", threads=None))
    recognizer = Recognizer(
        Model.find(folder / RECOGNIZER, threads=None), folder / RECOGNIZER / KEYS
    )
    with Image.open(shared_models / "images" / PICTURES["scene"]) as photograph:
        bgr = np.array(photograph.convert("RGB"))[..., ::-1].copy()
    lines = [line.text for line in recognizer.read(bgr, detector.find_lines(bgr))]
    assert lines[:2] == ["纯臻营养护发素", "产品信息/参数"]
    assert lines[-1] == "发足够的滋养"
