"""Layout detectors, which take one size of picture, against Paddle."""

import numpy as np
import pytest

import proa
from bench.agreement import require_agreement
from bench.zoo import models
from bench.zoo.sources import Exposed
from tests.models.cases import load_own_runtime


class Detector:
    """A model with generated weights, loaded in proa and in Paddle."""

    def __init__(self, generated, path):
        self._generated = generated
        self.engine = proa.load(path, threads=2)
        self._expected = load_own_runtime(path)

    def inputs(self, batch):
        shape = (batch, *self._generated.sample_shape[1:])
        return self._generated.content(shape, np.random.default_rng(batch))

    def answers(self, inputs):
        """proa's, and Paddle's."""
        return list(self.engine.run(inputs).values()), self._expected(inputs)


@pytest.fixture(scope="module")
def picodet(locate):
    return Detector(models.PICODET_LAYOUT, locate(models.PICODET_LAYOUT))


@pytest.fixture(scope="module")
def picodet_with_nms(locate):
    """Its outputs are detections and their counts, and then the boxes and scores before NMS."""
    return Detector(models.DOCLAYOUT_S, locate(Exposed(models.DOCLAYOUT_S, "multiclass_nms3", 2)))


@pytest.fixture(scope="module")
def rtdetr(locate):
    """Its outputs are detections and their counts, and then the scores before each top-k."""
    return Detector(models.DOCLAYOUT_RTDETR, locate(Exposed(models.DOCLAYOUT_RTDETR, "topk", 1)))


def require_same_detections(actual, expected):
    """Each is rows of (class, score, box) and a count per picture. Near-ties may swap rows."""
    (rows, counts), (expected_rows, expected_counts) = actual, expected
    np.testing.assert_array_equal(counts, expected_counts, strict=True)
    assert counts.all()
    ends = counts.cumsum()[:-1]
    for ours, theirs in zip(np.split(rows, ends), np.split(expected_rows, ends), strict=True):
        nearest = np.abs(ours - theirs[:, None]).sum(axis=2).argmin(axis=1)
        require_agreement(list(ours[nearest].T), list(theirs.T), "the detections")


def test_picodet_agrees(picodet):
    require_agreement(*picodet.answers(picodet.inputs(1)), "the scores and the distances")


def test_picodet_refuses_pictures_that_its_reshapes_were_not_written_for(picodet):
    with pytest.raises(proa.InputError, match=r"reshape2 .*exported for one input size"):
        picodet.engine.run({"image": np.zeros((1, 3, 608, 800), np.float32)})
    with pytest.raises(proa.InputError, match="axis 0 must be 1, but is 2"):
        picodet.engine.run({"image": np.zeros((2, 3, 800, 608), np.float32)})


@pytest.mark.parametrize("batch", [1, 2])
def test_picodet_agrees_before_and_after_nms(picodet_with_nms, batch):
    actual, expected = picodet_with_nms.answers(picodet_with_nms.inputs(batch))
    require_agreement(actual[2:], expected[2:], "what enters NMS")
    require_same_detections(actual[:2], expected[:2])


def test_each_picture_of_a_batch_has_its_own_scale(picodet_with_nms):
    inputs = {
        "image": np.zeros((2, 3, 480, 480), np.float32),
        "scale_factor": np.array([[1, 1], [0.5, 0.5]], np.float32),
    }
    actual, expected = picodet_with_nms.answers(inputs)
    require_agreement(actual[2:], expected[2:], "what enters NMS")
    first, second = actual[2]
    assert first.any()
    require_agreement([second], [2 * first], "the boxes of the picture that was halved")


@pytest.mark.slow
def test_rtdetr_agrees_before_and_after_top_k(rtdetr):
    inputs = rtdetr.inputs(2)
    actual, expected = rtdetr.answers(inputs)
    first = {name: values[:1] for name, values in inputs.items()}
    rows, counts, *scores = expected
    first_expected = [rows[: counts[0]], counts[:1], *(each[:1] for each in scores)]
    first_actual = list(rtdetr.engine.run(first).values())

    for ours, theirs in [(actual, expected), (first_actual, first_expected)]:
        require_agreement([ours[2]], [theirs[2]], "the scores that choose the queries")
        # A near-tie among those changes the order of the queries, and nothing else.
        require_agreement([np.sort(ours[3])], [np.sort(theirs[3])], "the scores of the classes")
        require_same_detections(ours[:2], theirs[:2])
