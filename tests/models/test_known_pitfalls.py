"""Faults that users have reported in other engines, each on the smallest model that shows it."""

import json
import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
from onnx.helper import make_node

import proa
from bench.agreement import require_agreement
from bench.engines import Proa
from bench.request import Request
from bench.shape_costs import GROWTH_LIMIT_BYTES
from bench.stopwatch import Stopwatch
from bench.worker import Entrant, Worker
from bench.zoo import models
from bench.zoo.sources import REPOSITORY
from tests import tiny_models
from tests.models.cases import load_own_runtime


def noise(*shape):
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def run(engine, x):
    return list(engine.run({"x": x}).values())


def save_onnx(folder, nodes, x, y, **constants):
    tensors = [tiny_models.tensor("x", x)], [tiny_models.tensor("y", y)]
    return tiny_models.save(tiny_models.model(nodes, *tensors, **constants), folder / "model.onnx")


@pytest.fixture(scope="module")
def exports(tmp_path_factory):
    """A folder for each model and format that paddle_exports.py writes."""
    root = tmp_path_factory.mktemp("exports")
    command = [sys.executable, "-m", "tests.models.paddle_exports", root]
    subprocess.run(command, cwd=REPOSITORY, check=True)
    return root


@pytest.fixture
def convolution_and_pool(tmp_path):
    nodes = [
        make_node("Conv", ["x", "filters"], ["sums"], pads=[1, 1, 1, 1]),
        make_node("MaxPool", ["sums"], ["y"], kernel_shape=[2, 2], strides=[2, 2]),
    ]
    x, y = [1, 3, 16, "width"], [1, 16, 8, "half"]
    return save_onnx(tmp_path, nodes, x, y, filters=tiny_models.FILTERS)


def test_memory_stays_flat_over_two_thousand_widths(convolution_and_pool, tmp_path):
    widest, *others = [(1, 3, 16, width) for width in range(2001, 1, -1)]
    request = Request.store({"x": noise(*widest)}, tmp_path)
    # In a process of its own, where no other test's memory is there to be reused.
    with closing(Worker(Entrant(Proa, convolution_and_pool), threads=2)) as worker:
        worker.call(Stopwatch.load, request)
        assert worker.call(Stopwatch.growth_over, request, others) <= GROWTH_LIMIT_BYTES


@pytest.mark.slow
def test_the_server_detector_takes_four_megapixels_in_under_two_gigabytes(locate, tmp_path):
    model, page = locate(models.V5_SERVER_DET), {"x": noise(1, 3, 2048, 2048)}
    with closing(Worker(Entrant(Proa, model), threads=2)) as worker:
        worker.call(Stopwatch.load, Request.store(page, tmp_path))
        assert worker.call(Stopwatch.peak_growth) < 2e9
    with pytest.raises(proa.LimitError, match="max_workspace"):
        proa.load(model, max_workspace=100 << 20).run(page)


def test_a_line_does_not_depend_on_its_batch_mates(locate):
    engine, rng = proa.load(locate(models.V4_REC_ONNX), threads=2), np.random.default_rng(0)
    lines, wider = (models.LINE(shape, rng)["x"] for shape in [(3, 3, 48, 375), (1, 3, 48, 900)])
    alone = np.concatenate([run(engine, line[None])[0] for line in lines])

    beside_wider, _ = engine.run_many([{"x": lines[:1]}, {"x": wider}])
    np.testing.assert_array_equal(*beside_wider.values(), alone[:1])
    require_agreement(run(engine, lines), [alone], "a batch of one width")


def test_a_batch_of_long_lines_needs_the_workspace_of_one_and_keeps_its_bits(locate):
    model, lines = locate(models.V4_REC_ONNX), noise(5, 3, 48, 900)
    # A single one of its tensors takes 13 MB for the five lines, and several are alive at once.
    in_parts = proa.load(model, threads=2, max_workspace=13_000_000)
    whole = proa.load(model, threads=16)
    np.testing.assert_array_equal(run(in_parts, lines), run(whole, lines))


@pytest.mark.parametrize("kind", ["0.a_f32", "0.a_f64"])
def test_an_array_attribute_may_hold_floats_or_doubles(kind, exports):
    original = exports / "upsampler-pir" / "inference.json"
    document = json.loads(original.read_bytes())
    ops = document["program"]["regions"][0]["blocks"][0]["ops"]
    (upsample,) = [op for op in ops if op["#"] == "1.nearest_interp"]
    (scale,) = [attribute["AT"] for attribute in upsample["A"] if attribute["N"] == "scale"]
    scale["D"] = [{"#": kind, "D": 2.0}, {"#": kind, "D": 3.0}]
    engine = proa.load(
        json.dumps(document).encode(), params=original.with_suffix(".pdiparams").read_bytes()
    )

    x = noise(1, 3, 5, 7)
    (twice_each_way,) = load_own_runtime(original)({"x": x})
    require_agreement(run(engine, x), [twice_each_way[..., ::2].repeat(3, axis=3)], kind)


def test_repeated_runs_give_the_same_bits(exports):
    model, ones = exports / "classifier-pir" / "inference.json", np.ones((1, 3, 32, 48), np.float32)
    engine = proa.load(model, threads=2)
    first = run(engine, ones)
    require_agreement(first, load_own_runtime(model)({"x": ones}), "the first run")
    for _ in range(10):
        np.testing.assert_array_equal(run(engine, ones), first)


@pytest.mark.parametrize("between", [(1, 3, 9, 11), (3, 3, 70, 101)], ids=["smaller", "larger"])
def test_a_run_of_another_shape_leaves_no_trace(between, exports):
    engine = proa.load(exports / "classifier-pir", threads=2)
    x = noise(2, 3, 31, 45)
    first = run(engine, x)
    # NaNs poison whatever reads stale memory, even to multiply it by zero.
    run(engine, np.full(between, np.nan, np.float32))
    assert np.isfinite(first).all()
    np.testing.assert_array_equal(run(engine, x), first)


def test_an_output_that_ends_in_a_transpose_is_row_major(tmp_path):
    nodes = [make_node("Transpose", ["x"], ["y"], perm=[1, 0])]
    x = noise(6, 2)
    (y,) = run(proa.load(save_onnx(tmp_path, nodes, [6, 2], [2, 6])), x)
    assert y.shape == (2, 6)
    assert y.flags.c_contiguous
    assert y.tobytes() == x.T.tobytes(order="C")


def test_the_output_of_a_convolution_is_row_major(convolution_and_pool):
    x = noise(1, 3, 16, 21)
    (y,) = run(proa.load(convolution_and_pool), x)
    assert y.flags.c_contiguous
    require_agreement([y], load_own_runtime(convolution_and_pool)({"x": x}), "the pooled map")


@pytest.mark.parametrize("file", ["pir/inference.json", "program/inference.pdmodel"])
@pytest.mark.parametrize("head", ["narrowing", "widening"])
def test_a_transposed_convolution_folds_its_bias_and_batch_norm_rightly(head, file, exports):
    model = exports / f"{head}-head-{file}"
    x = noise(2, 12, 7, 9)
    require_agreement(run(proa.load(model), x), load_own_runtime(model)({"x": x}), head)


def test_both_paddle_formats_of_one_model_load_by_folder_and_agree(exports):
    x = noise(2, 3, 24, 40)
    expected = load_own_runtime(exports / "classifier-pir" / "inference.json")({"x": x})
    pir, program = (run(proa.load(exports / f"classifier-{f}"), x) for f in ("pir", "program"))
    require_agreement(pir, expected, "inference.json against Paddle")
    require_agreement(program, expected, "inference.pdmodel against Paddle")
    require_agreement(pir, program, "one format against the other")
