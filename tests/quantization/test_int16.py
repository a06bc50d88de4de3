"""precision="int16" as users meet it. On a CPU where it gains nothing, they choose AVX2."""

import pickle
import platform
from functools import partial

import numpy as np
import onnx
import pytest
from PIL import Image, ImageFilter

import proa
import search
from bench.agreement import relative_error
from bench.zoo import models
from bench.zoo.sources import Hub
from ppocr.detection import Detector
from ppocr.models import Model
from tests.build_tree import command, report
from tests.converters import onnx_models
from tests.converters.onnx_models import node
from tests.converters.operands import fed, floats, weights

pytestmark = pytest.mark.skipif(platform.machine() != "x86_64", reason="int16 is for x86-64")

BEST = next(name for name in proa.instruction_sets() if name != "avx512")
INT16 = {"precision": "int16", "instruction_set": BEST}
FLAGS = ("--precision=int16", f"--instruction-set={BEST}")
X = np.random.default_rng(0).standard_normal((9, 128), np.float32)


def run(engine, x=X):
    (y,) = engine.run({engine.inputs[0].name: x}).values()
    return y


@pytest.fixture
def layers(tmp_path):
    """The second layer's inputs nearly cancel, which magnifies their rounding."""
    matrix = weights(128, 128)
    x = node("MatMul", floats("n", 128), matrix / 11)
    x = node("Add", node("Tanh", x), np.float32(30))
    model, _ = onnx_models.build(node("MatMul", x, matrix - matrix.mean(axis=0)))
    for each, name in zip(model.graph.node, ("first", "tanh", "add", "second"), strict=True):
        each.name = name
    onnx.save(model, tmp_path / "layers.onnx")
    return tmp_path / "layers.onnx"


def test_it_rounds_and_is_no_default(layers):
    error = relative_error(run(proa.load(layers, **INT16)), run(proa.load(layers)))
    assert 1e-4 < error < 1e-2


def test_validation_names_the_layer_that_adds_the_most_and_keeping_that_helps(layers):
    result = proa.validate(layers, {"x0": X}, **INT16)
    assert list(result.layers) == ["MatMul 'second'", "MatMul 'first'"]
    actual, expected = run(proa.load(layers, **INT16)), run(proa.load(layers, instruction_set=BEST))
    assert list(result.errors.values()) == pytest.approx([relative_error(actual, expected)])

    for name in ("second", "MatMul 'second'"):
        kept = proa.validate(layers, {"x0": X}, keep_fp32=name, **INT16)
        assert kept.layers == {"MatMul 'first'": result.layers["MatMul 'first'"]}
        assert max(kept.errors.values()) < max(result.errors.values()) / 5


def test_the_command_fails_past_the_tolerance_and_names_the_layer(layers):
    assert (
        report("validate", layers, *FLAGS, "--tolerance=1")["layers"][0]["name"]
        == "MatMul 'second'"
    )
    result = command("validate", layers, *FLAGS, "--tolerance=1e-4")
    assert result.returncode == 1
    assert "the layer that adds the most is MatMul 'second'" in result.stderr
    plan = report("inspect", "--plan", layers, *FLAGS, "--keep-fp32=second")["plan"]
    assert [s["kernel"] for s in plan if "linear" in s["kernel"]] == ["linear-int16", "linear"]


def test_a_name_that_is_no_layer_is_refused(layers):
    with pytest.raises(proa.InputError, match="keep_fp32 names 'secnod'"):
        proa.load(layers, keep_fp32=["first", "secnod"], **INT16)


def test_a_saved_engine_keeps_the_unrounded_weights_and_a_pickle_its_options(layers):
    engine = proa.load(layers, keep_fp32=["second"], precision="int16")
    np.testing.assert_array_equal(run(pickle.loads(pickle.dumps(engine))), run(engine))
    assert proa.load(layers, **INT16).to_bytes() == proa.load(layers).to_bytes()


def test_a_row_has_the_same_bits_whatever_the_threads_and_the_other_rows(layers):
    batch = np.concatenate([X, 1e3 * np.tile(X, (40, 1))])
    alone = run(proa.load(layers, threads=1, **INT16), X[4:5])
    np.testing.assert_array_equal(run(proa.load(layers, threads=3, **INT16), batch)[4:5], alone)


def test_a_product_of_integers_stays_exact():
    rng = np.random.default_rng(0)
    x, matrix = rng.integers(-128, 128, (2, 200, 200), np.int8)
    model, _ = onnx_models.build(node("MatMulInteger", fed(x, np.int8), matrix))
    y = run(proa.load(model.SerializeToString(), **INT16), x)
    np.testing.assert_array_equal(y, x.astype(np.int32) @ matrix)


def degraded_line(rng):
    (picture,) = models.LINE((1, 3, 48, int(rng.integers(100, 400))), rng)["x"]
    pixels = np.clip((picture.transpose(1, 2, 0) + 1) * 127.5, 0, 255).astype(np.uint8)
    blurred = Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(rng.uniform(1, 3)))
    noisy = np.asarray(blurred) + rng.normal(0, rng.uniform(5, 30), pixels.shape)
    return (np.clip(noisy, 0, 255) / 127.5 - 1).astype(np.float32).transpose(2, 0, 1)[None]


def text_of(scores):
    best = scores[0].argmax(-1)
    return best[(best != 0) & (np.diff(best, prepend=0) != 0)].tolist()


@pytest.mark.parametrize("count", [50, pytest.param(400, marks=pytest.mark.slow)])
def test_the_recognizer_reads_blurred_and_noisy_lines_as_in_fp32(count, locate):
    engines = [proa.load(locate(models.V4_REC_ONNX), **options) for options in (INT16, {})]
    rng = np.random.default_rng(0)
    errors, changed = [], 0
    for _ in range(count):
        line = degraded_line(rng)
        actual, expected = (run(engine, line) for engine in engines)
        errors.append(relative_error(actual, expected))
        changed += text_of(actual) != text_of(expected)
    print(f"mean error {np.mean(errors):.1e}; {changed} of {count} lines changed")
    assert 1e-5 < np.mean(errors) <= 5e-3
    assert changed <= 0.02 * count


@pytest.fixture
def in_int16(monkeypatch):
    """Makes something of the examples' whose engines are in int16."""

    def make(kind, *arguments):
        with monkeypatch.context() as patch:
            patch.setattr(proa, "load", partial(proa.load, **INT16))
            return kind(*arguments)

    return make


def test_the_detector_finds_the_same_boxes(in_int16, locate, shared_models):
    model = Model.find(locate(models.V4_DET_ONNX), None)
    rounded, plain = in_int16(Detector, model), Detector(model)
    pages = "page-en/img_12.jpg", "scene-ch/test.jpg"
    for page in pages:
        pixels = np.array(Image.open(shared_models / "images" / page).convert("RGB"))[
            ..., ::-1
        ].copy()
        expected = plain.find_lines(pixels)
        assert expected
        # A pixel that lies on the threshold may move an edge.
        np.testing.assert_allclose(rounded.find_lines(pixels), expected, atol=1)


def test_sentences_keep_their_embeddings(in_int16, minilm, locate):
    files = minilm, locate(Hub(models.MINILM.repository, "tokenizer.json")), None
    sentences = [*search.SAMPLE_SENTENCES, search.SAMPLE_QUERY, " ".join(search.SAMPLE_SENTENCES)]
    actual = in_int16(search.Embedder, *files).embed(sentences).astype(np.float64)
    expected = search.Embedder(*files).embed(sentences)
    print(f"1 - cosine: {np.square(actual - expected).sum(axis=1).max() / 2:.1e}")
    assert not np.array_equal(actual, expected)
    assert (actual * expected).sum(axis=1).min() >= 0.9999
