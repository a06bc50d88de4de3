"""Ten times the work takes about ten times as long, where a square would take a hundred."""

import time
import timeit

import numpy as np
import pytest
from onnx import helper

import proa
from bench.zoo import models
from tests import tiny_models
from tests.tiny_models import tensor

# Larger work also falls out of the caches.
MOST_GROWTH = 25
X, WEIGHTS = tensor("x", ["n", 4]), np.eye(4, dtype=np.float32)


def node(kind, *inputs, to, **attributes):
    return helper.make_node(kind, inputs, [to], **attributes)


def deep(count):
    """Layers with a skip each, which all share their weights."""
    nodes = [node("Relu", "x", to="t0")]
    for i in range(count):
        nodes += [
            node("MatMul", f"t{i}", "w", to=f"p{i}"),
            node("Tanh", f"p{i}", to=f"a{i}"),
            node("Add", f"a{i}", f"t{i}", to=f"t{i + 1}"),
        ]
    return tiny_models.model(nodes, [X], [tensor(f"t{count}", None)], w=WEIGHTS)


def elementwise(count):
    nodes = [node("Relu", "x", to="t0")]
    nodes += [node("Add", f"t{i}", "x", to=f"t{i + 1}") for i in range(3 * count)]
    return tiny_models.model(nodes, [X], [tensor(f"t{3 * count}", None)])


def wide(count):
    """Branches whose results are all alive at once."""
    nodes = [node("Softmax", "x", to=f"t{i}") for i in range(count)]
    nodes.append(node("Concat", *(f"t{i}" for i in range(count)), to="y", axis=1))
    return tiny_models.model(nodes, [X], [tensor("y", None)])


def many_outputs(count):
    nodes = [node("MatMul", "x", "w", to=f"t{i}") for i in range(count)]
    return tiny_models.model(nodes, [X], [tensor(f"t{i}", None) for i in range(count)], w=WEIGHTS)


def seconds_of(work):
    """On this thread's own clock, which other programs disturb little."""
    return min(timeit.repeat(work, timer=time.thread_time, number=1, repeat=3))


@pytest.mark.parametrize("make", [deep, elementwise, wide, many_outputs])
def test_ten_times_the_nodes(make):
    def seconds(count):
        model, x = make(count).SerializeToString(), np.ones((2, 4), np.float32)
        return seconds_of(lambda: proa.load(model, threads=1).run({"x": x}))

    assert seconds(10_000) < MOST_GROWTH * seconds(1000)


def assert_grows_with_the_work(model, inputs_of):
    engine = proa.load(model, threads=1)
    usual, tenfold = inputs_of(1), inputs_of(10)
    assert seconds_of(lambda: engine.run(tenfold)) < MOST_GROWTH * seconds_of(
        lambda: engine.run(usual)
    )
    # The least workspace that the usual input runs in, to within a quarter.
    enough = next(
        size for size in (int(1.25**i) for i in range(30, 100)) if fits(model, usual, size)
    )
    assert fits(model, tenfold, 10 * enough)


def fits(model, inputs, workspace):
    try:
        proa.load(model, threads=1, max_workspace=workspace).run(inputs)
    except proa.LimitError:
        return False
    return True


@pytest.mark.slow
def test_ten_times_the_pixels(locate):
    assert_grows_with_the_work(
        locate(models.V4_DET_ONNX),
        lambda times: {"x": np.ones((1, 3, 640, 640 * times), np.float32)},
    )


@pytest.mark.slow
def test_ten_times_the_batch(locate):
    assert_grows_with_the_work(
        locate(models.V4_REC_ONNX), lambda times: {"x": tiny_models.line(320, 6 * times)}
    )


@pytest.mark.slow
def test_ten_times_the_sequences(locate):
    def sentences(times):
        words = np.arange(64 * 20 * times)[:, None] % 1000
        return {"words": proa.Ragged(words, [np.arange(0, len(words) + 1, 20)])}

    assert_grows_with_the_work(locate(models.LAC_SEG), sentences)
