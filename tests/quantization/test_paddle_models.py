"""Whole models as Paddle's quantizers write them."""

import shutil
import subprocess

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.base import core
from paddle.quantization import QAT, QuantConfig
from paddle.quantization.quanters import FakeQuanterWithAbsMaxObserver

import proa
from bench import paddle2
from bench.engines import PaddleOneDnn
from bench.zoo import models as zoo
from tests.build_tree import ROOT
from tests.quantization.checks import assert_within_rounding, layer_kernels, portable_layers

# In these forms, Paddle leaves the other layers in float32.
QUANTIZED_LAYERS = {"onednn": slice(3, None), "unfrozen": slice(-1)}
ROUNDED = [
    "frozen",
    "frozen-per-tensor",
    "linear",
    "onednn",
    "simulated",
    "simulated-linear",
    "unfrozen",
]
UNROUNDED = ["onednn-float", "weights-8", "weights-8-dequantized", "weights-16"]


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("quantized")
    command = [paddle2.python(), "-m", "tests.quantization.paddle_quantizers", root]
    subprocess.run(command, cwd=ROOT, check=True)
    return root


def outputs(folder):
    """Those of proa and of Paddle."""
    (y,) = proa.load(folder).run({"x": np.load(folder / "x.npy")}).values()
    assert portable_layers(folder) == []
    return y, np.load(folder / "y.npy")


@pytest.mark.parametrize("form", ROUNDED)
def test_agrees_with_paddle_within_rounding(form, models):
    assert_within_rounding(*outputs(models / form), np.load(models / "float" / "y.npy"))
    quantized = layer_kernels(models / form)[QUANTIZED_LAYERS.get(form, slice(None))]
    assert {kernel.rpartition("-")[2] for kernel in quantized} == {"int8"}


@pytest.mark.parametrize("form", UNROUNDED)
def test_agrees_with_paddle_where_only_weights_are_rounded(form, models):
    np.testing.assert_allclose(*outputs(models / form), 1e-4, 1e-4)


def test_layers_that_feed_each_other_in_8_bits_for_onednn(models):
    actual, expected = outputs(models / "onednn-written")
    levels_apart = np.abs(actual - expected) / np.diff(np.unique(expected)).min()
    assert levels_apart.max() < 1.5
    assert np.mean(levels_apart > 0.5) < 0.01


def test_weights_that_are_stored_rounded_for_onednn(models):
    """Paddle 2.6 misreads this form, so the measure is the error of the same with 7-bit weights."""
    actual, _ = outputs(models / "onednn-rounded")
    coarser, unquantized = (np.load(models / form / "y.npy") for form in ("onednn", "float"))
    assert np.linalg.norm(actual - unquantized) <= np.linalg.norm(coarser - unquantized)


@pytest.mark.parametrize("form", ["frozen", "linear", "simulated-linear"])
def test_agrees_once_paddle_3_has_translated_it_to_pir(form, models, tmp_path):
    folder = shutil.copytree(models / form, tmp_path / form)
    description = core.ProgramDesc((folder / "model.pdmodel").read_bytes())
    core.serialize_pir_program(paddle.pir.translate_to_pir(description), str(folder / "model.json"))
    (folder / "model.pdmodel").unlink()
    assert_within_rounding(*outputs(folder), np.load(models / "float" / "y.npy"))


def test_agrees_with_a_model_that_paddle_3_quantized(tmp_path):
    x = np.random.default_rng(0).uniform(-4, 4, (8, 3, 6, 6)).astype(np.float32)
    with paddle.base.dygraph.guard():
        paddle.seed(0)
        network = nn.Sequential(nn.Conv2D(3, 8, 3), nn.ReLU(), nn.Flatten(), nn.Linear(128, 10))
        unquantized = network(paddle.to_tensor(x)).numpy()
        config = QuantConfig(FakeQuanterWithAbsMaxObserver(), FakeQuanterWithAbsMaxObserver())
        network = QAT(config).quantize(network)
        network(paddle.to_tensor(x))
        network.eval()
        expected = network(paddle.to_tensor(x)).numpy()
        spec = paddle.static.InputSpec([None, *x.shape[1:]], name="x")
        paddle.jit.save(network, str(tmp_path / "model"), [spec])
    (actual,) = proa.load(tmp_path / "model.json").run({"x": x}).values()
    assert_within_rounding(actual, expected, unquantized)


@pytest.mark.slow
def test_the_published_mobilenet_that_was_prepared_for_onednn(locate):
    """PaddleSlim left its layers in float32, each with a fused bias and activation."""
    engine = proa.load(locate(zoo.MOBILENET_INT8))
    oracle = PaddleOneDnn(locate(zoo.MOBILENET_INT8_RENAMED), threads=1).load()
    for batch in (1, 2):
        inputs = zoo.BLOBS((batch, 3, 224, 224), np.random.default_rng(batch))
        (actual,), (expected,) = engine.run(inputs).values(), oracle(inputs)
        np.testing.assert_allclose(actual, expected, 0, 1e-4 * expected.std(), strict=True)
