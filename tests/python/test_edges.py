"""The options `images` and `argmax`, against NumPy around the plain model."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import proa
from bench.zoo import models
from tests.build_tree import GPU_EMULATOR, report

RNG = np.random.default_rng(0)
MEAN, STD = [0.4, 0.5, 0.6], [0.2, 0.25, 0.3]


@pytest.fixture(params=["cpu", "cuda"])
def device(request, monkeypatch):
    monkeypatch.setenv("PROA_CUDA_LIBRARY", str(GPU_EMULATOR))
    return request.param


def identity(shape, **options):
    b = proa.Builder()
    b.output("y", b.input("x", "float32", shape))
    return b.build(**options)


@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("planar", [False, True])
def test_an_image_is_normalized(planar, reverse, device):
    pixels = proa.Pixels(scale=1 / 255, mean=MEAN, std=STD, reverse_channels=reverse)
    shape = ("n", 3, "h", "w") if planar else ("n", "h", "w", 3)
    engine = identity(shape, images={"x": pixels}, device=device)
    assert (engine.inputs[0].dtype, engine.inputs[0].shape) == (np.uint8, ("n", "h", "w", 3))
    image = RNG.integers(0, 256, (2, 5, 7, 3), np.uint8)
    expected = ((image[..., ::-1] if reverse else image) / 255 - MEAN) / STD
    assert_allclose(
        engine.run({"x": image})["y"],
        expected.transpose(0, 3, 1, 2) if planar else expected,
        atol=1e-6,
    )


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_argmax_is_numpys(axis, device):
    x = RNG.integers(0, 5, (3, 9, 20)).astype("f")
    x[1, 2, 3] = x[1, 4, 3] = np.nan
    engine = identity((3, 9, 20), argmax=axis, device=device)
    outputs = engine.run({"x": x})
    assert list(outputs) == ["y.index", "y.max"]
    assert_array_equal(outputs["y.index"], x.argmax(axis))
    assert_array_equal(outputs["y.max"], x.max(axis))
    assert engine.metadata == {"y.index.classes": str(x.shape[axis])}


def test_a_ragged_output_keeps_its_offsets():
    b = proa.Builder()
    b.output("y", b.input("x", "float32", ("rows", 2), lod_level=1))
    outputs = b.build(argmax=1).run({"x": proa.Ragged(np.eye(3, 2, dtype="f"), [[0, 1, 3]])})
    assert [y.offsets for y in outputs.values()] == [[[0, 1, 3]]] * 2
    assert outputs["y.index"].values.tolist() == [0, 1, 0]


@pytest.mark.parametrize("source", [models.V4_REC_ONNX, models.V2_REC_EN])
def test_a_recognizer_reads_the_same(source, locate, device):
    height = 48 if source is models.V4_REC_ONNX else 32
    (line,) = models.LINE((1, 3, height, 40), RNG).values()
    image = np.clip((line + 1) * 127.5, 0, 255).astype(np.uint8).transpose(0, 2, 3, 1)
    plain = proa.load(locate(source))
    (scores,) = plain.run({"x": image.transpose(0, 3, 1, 2) / 127.5 - 1}).values()
    engine = proa.load(
        locate(source), images=proa.Pixels(mean=127.5, std=127.5), argmax=-1, device=device
    )
    for copy in (engine, pickle.loads(pickle.dumps(engine))):
        index, largest = copy.run({"x": image}).values()
        assert_array_equal(index, scores.argmax(-1))
        assert_allclose(largest, scores.max(-1), atol=1e-4)


@pytest.mark.parametrize("source", [models.V4_REC_ONNX, models.V4_REC_PIR])
def test_a_recognizer_never_writes_its_scores(source, locate):
    plan = report("inspect", locate(source), "--plan", "--pixel-mean=1,2,3", "--argmax=-1")["plan"]
    assert (plan[0]["kernel"], plan[0]["pipelined"], plan[1]["kernel"]) == (
        "decode-pixels",
        True,
        "conv",
    )
    assert plan[-1]["operation"] == "Peak of softmax"
    assert not [stage for stage in plan if 6625 in stage["shape"]]


@pytest.mark.parametrize(
    ("shape", "options", "message"),
    [
        (
            (1, 3, 8, 8),
            {"images": {"z": proa.Pixels()}},
            "images 'z': it must name one of the model's inputs",
        ),
        ((1, 3, 8), {"images": proa.Pixels()}, "is not a float image"),
        ((1, 5, 8, 8), {"images": proa.Pixels()}, "of 1 to 4 channels"),
        ((1, 3, 8, 8), {"images": proa.Pixels(mean=[1, 2])}, "need 1 or 3 numbers"),
        ((1, 3, 8, 8), {"images": proa.Pixels(std=0)}, "no deviation 0"),
        ((1, 3, 8, 8), {"images": True}, "images must be a Pixels"),
        ((1, 3), {"argmax": 2}, "has no axis 2"),
        ((1, 3), {"argmax": True}, "argmax must be an axis"),
        ((1, 3), {"argmax": {"z": 0}}, "argmax 'z': it must name one of the model's outputs"),
    ],
)
def test_a_mistake_is_named(shape, options, message):
    with pytest.raises(proa.InputError, match=message):
        identity(shape, **options)


def test_a_saved_engine_takes_no_new_edges():
    with pytest.raises(proa.InputError, match="settled when it was saved"):
        proa.load(identity((2,)).to_bytes(), argmax=0)
