"""Detection and image operators, where the answer is known without Paddle."""

import re

import numpy as np
import paddle.nn.functional as F
import pytest

import proa
from tests.build_tree import report
from tests.converters import paddle_models
from tests.converters.boxes import boxes, scores
from tests.converters.operands import floats, image, integers, weights
from tests.converters.paddle_cases import batch_norm
from tests.converters.paddle_models import call, op
from tests.converters.test_paddle_programs import edit, with_attributes

APART = np.array([[0, 0, 1, 1], [2, 0, 3, 1], [4, 0, 5, 1]], np.float32)
BOXES = boxes("n", 3)
SUPPRESSION = {
    "BBoxes": BOXES,
    "Scores": scores("n", 1, 3),
    "score_threshold": 0.5,
    "nms_top_k": -1,
    "keep_top_k": 10,
    "background_label": -1,
}
COUNTS = [(0,), (1,), (2,), (0, 0), (0, 1), (2, 0), (1, 2)]


@pytest.fixture
def load(tmp_path):
    def load(case, suffix=".pdmodel", change=None):
        paddle_models.save(case, tmp_path / "inference")
        path = (tmp_path / "inference").with_suffix(suffix)
        return proa.load(edit(path, change) if change else path, threads=1)

    return load


def run(engine, *arrays):
    """The outputs, less the one that is there only for Paddle's sake."""
    return list(engine.run({f"x{i}": array for i, array in enumerate(arrays)}).values())[:-1]


def scene(counts):
    """Boxes and scores that leave so many in each image, and those as (image, box, score)."""
    kept = [(item, 2 - i, 0.9 - i / 4) for item, count in enumerate(counts) for i in range(count)]
    given = np.zeros((len(counts), 1, 3), np.float32)
    for item, box, score in kept:
        given[item, 0, box] = score
    return np.stack([APART + 10 * item for item in range(len(counts))]), given, kept


@pytest.mark.parametrize("suffix", [".pdmodel", ".json"])
def test_suppression_may_leave_no_box_or_one_or_several(load, suffix):
    engine = load(op("multiclass_nms3", {"Out": 1, "NmsRoisNum": 1}, **SUPPRESSION), suffix)
    for counts in COUNTS:
        all_boxes, all_scores, kept = scene(counts)
        rows, numbers = run(engine, all_boxes, all_scores)
        expected = np.float32([[0, score, *all_boxes[item, box]] for item, box, score in kept])
        np.testing.assert_array_equal(rows, expected.reshape(-1, 6), strict=True)
        np.testing.assert_array_equal(numbers, np.int32(counts), strict=True)


@pytest.mark.parametrize("suffix", [".pdmodel", ".json"])
def test_a_gather_after_suppression_keeps_its_rank(load, suffix):
    index = op("multiclass_nms3", {"Index": 1}, **SUPPRESSION)
    engine = load(op("gather", X=op("reshape2", X=BOXES, shape=[-1, 4]), Index=index), suffix)
    for counts in COUNTS:
        all_boxes, all_scores, kept = scene(counts)
        expected = np.float32([all_boxes[item, box] for item, box, _ in kept]).reshape(-1, 4)
        np.testing.assert_array_equal(run(engine, all_boxes, all_scores)[0], expected, strict=True)


def test_scores_that_are_not_numbers_are_never_kept(load):
    engine = load(op("multiclass_nms3", {"NmsRoisNum": 1}, **SUPPRESSION))
    assert run(engine, APART[None], np.float32([[[np.nan, 0.7, np.nan]]]))[0].tolist() == [1]


@pytest.mark.parametrize(
    "case",
    [
        op(
            "roi_align",
            X=floats(2, 1, 4, 4),
            ROIs=boxes(3),
            RoisNum=integers(0, 3, 2, dtype=np.int32),
        ),
        op(
            "multiclass_nms3",
            **SUPPRESSION | {"BBoxes": boxes(3, 1), "Scores": scores(3, 1)},
            RoisNum=integers(0, 3, 2, dtype=np.int32),
        ),
    ],
    ids=lambda case: case.type,
)
def test_counts_that_leave_boxes_over_are_refused(load, case):
    first, second, _ = (
        each.sample(np.random.default_rng(0), {}) for each in paddle_models.inputs_of(case).values()
    )
    with pytest.raises(proa.InputError, match=f"{case.type} .*image"):
        run(load(case), first, second, np.int32([1, 1]))


def test_points_that_are_not_finite_sample_the_padding(load):
    engine = load(op("grid_sampler", X=image(1), Grid=floats("n", 1, 3, 2)))
    points = np.float32([[[[np.nan, 0], [0, np.inf], [-1e30, 1e30]]]])
    assert not run(engine, np.ones((1, 1, 3, 3), np.float32), points)[0].any()


@pytest.mark.parametrize("mode", ["constant", "reflect", "edge"])
def test_pad2d_pads_as_numpy_does(load, mode):
    def as_pad2d(block):
        next(each for each in block.ops if each.type == "pad").type = "pad2d"
        fed = next(each for each in block.vars if each.name == "x0")
        fed.type.dense_tensor.tensor.dims.extend([-1, -1])
        with_attributes("pad2d", mode=mode)(block)

    engine = load(
        op("pad", X=floats("h", "w"), paddings=[1, 2, 0, 3], pad_value=0.5), change=as_pad2d
    )
    x = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)
    value = {"constant_values": 0.5} if mode == "constant" else {}
    expected = np.pad(x, [(0, 0), (0, 0), (1, 2), (0, 3)], mode, **value)
    np.testing.assert_array_equal(run(engine, x)[0], expected, strict=True)


@pytest.mark.parametrize("suffix", [".pdmodel", ".json"])
def test_a_synchronized_batch_norm_is_an_ordinary_one(load, tmp_path, suffix):
    """Models that were trained on several GPUs keep it."""

    def synchronize(block):
        next(each for each in block.ops if each.type == "batch_norm").type = "sync_batch_norm"

    x = image().sample(np.random.default_rng(0), {"n": 2, "h": 3, "w": 4})
    expected = run(load(batch_norm(image(), 3), suffix), x)
    path = (tmp_path / "inference").with_suffix(suffix)
    if suffix == ".json":
        path.write_text(re.sub(r'"1\.batch_norm_?"', '"1.sync_batch_norm_"', path.read_text()))
    else:
        edit(path, synchronize)
    assert b"sync_batch_norm" in path.read_bytes()
    np.testing.assert_array_equal(run(proa.load(path), x), expected, strict=True)


def shuffle_between_layers(x, first, second):
    y = F.conv2d(x, first, stride=2, padding=1)
    y = y.reshape([-1, 2, 4, 5, 6]).transpose([0, 2, 1, 3, 4]).reshape([-1, 8, 5, 6])
    return F.conv2d(F.pad(y, [1, 1, 0, 1]), second)


SHUFFLE = call(
    "shuffle",
    shuffle_between_layers,
    floats("n", 3, 10, 12),
    weights(8, 3, 3, 3),
    weights(3, 8, 2, 2),
)


def test_padding_and_a_spelled_out_shuffle_leave_an_image_channels_last(tmp_path):
    paddle_models.save(SHUFFLE, tmp_path / "inference")
    stages = report("inspect", "--plan", tmp_path)["plan"]
    kinds = [stage["operation"].split()[0] for stage in stages]
    assert kinds == ["Transpose", "Conv", "Transpose", "Conv", "Transpose"]


def test_a_size_that_a_shuffle_would_spill_into_the_batch_is_refused(load):
    with pytest.raises(proa.InputError, match="exported for one input size"):
        run(load(SHUFFLE, ".json"), np.ones((1, 3, 20, 12), np.float32))


def test_paddle1_suppression_tells_images_apart_by_a_lod(load):
    engine = load(op("multiclass_nms", **SUPPRESSION, translates=False))
    (found,) = run(engine, *scene((2, 0, 1))[:2])
    assert found.offsets == [[0, 2, 2, 3]]
    (nothing,) = run(engine, *scene((0, 0))[:2])
    assert (nothing.values.tolist(), nothing.offsets) == ([[-1]], [[0, 1]])
