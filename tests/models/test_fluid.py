"""Models of Paddle 1.x, and those with ragged inputs, against Paddle 2.6."""

import shutil

import numpy as np
import pytest

import proa
from bench.agreement import require_agreement
from bench.zoo import models
from bench.zoo.inputs import Blobs

RNG = np.random.default_rng(0)


def sentences(lengths, vocabulary):
    return proa.Ragged.from_sequences(RNG.integers(0, vocabulary, (n, 1)) for n in lengths)


def lengths(batch):
    return RNG.integers(1, 60, batch)


def tagged(batch):
    shared = lengths(batch)
    return {"word": sentences(shared, 58224), "entity": sentences(shared, 5)}


MODELS = {
    "uci-housing": (models.UCI_HOUSING, lambda n: {"x": RNG.standard_normal((n, 13), np.float32)}),
    "gesture-rec": (models.GESTURE, lambda n: Blobs("img")((min(n, 2), 3, 224, 224), RNG)),
    "lac-seg": (models.LAC_SEG, lambda n: {"words": sentences(lengths(n), 8224)}),
    "rumor-lstm": (models.RUMOR_LSTM, lambda n: {"words": sentences(lengths(n), 4410)}),
    "lac-fluid-rank": (models.LAC_RANK, tagged),
    "slot-dnn": (
        models.SLOT_DNN,
        lambda n: {str(slot): sentences(lengths(n) // 20 + 1, 10**6) for slot in range(2, 410)},
    ),
}


def parts(tensors):
    """Each tensor's elements, and then its levels."""
    for tensor in tensors.values():
        is_ragged = isinstance(tensor, proa.Ragged)
        yield from [tensor.values, *map(np.array, tensor.offsets)] if is_ragged else [tensor]


@pytest.mark.parametrize("name", MODELS)
def test_agrees_with_paddle_and_with_its_saved_engine(name, locate, paddle26, tmp_path):
    source, inputs_for = MODELS[name]
    program = locate(source)
    weights = [
        str(file)
        for file in (program.with_name("params"), program.with_suffix(".pdiparams"))
        if file.exists()
    ]
    engine = proa.load(program.parent)
    saved = proa.load(engine.to_bytes())
    for batch in (1, 2, 33):
        inputs = inputs_for(batch)
        expected = paddle26.exchange("model", inputs, tmp_path, str(program), "".join(weights))
        actual = engine.run(inputs)
        assert list(actual) == list(expected)
        for ours, theirs, again in zip(
            parts(actual), parts(expected), parts(saved.run(inputs)), strict=True
        ):
            if theirs.dtype.kind == "i":
                np.testing.assert_array_equal(ours, theirs, strict=True)
            require_agreement([ours], [theirs], name)
            np.testing.assert_array_equal(again, ours, strict=True)


def test_a_sentences_tags_do_not_depend_on_the_rest_of_its_batch(locate):
    engine = proa.load(locate(models.LAC_SEG))
    batch = sentences([5, 0, 40, 1, 0], 8224)
    (tags,) = engine.run({"words": batch}).values()
    assert tags.offsets == batch.offsets
    for words, own in zip(batch, tags, strict=True):
        (alone,) = engine.run({"words": proa.Ragged.from_sequences([words])}).values()
        np.testing.assert_array_equal(alone.values, own)


@pytest.fixture
def housing(locate, tmp_path):
    folder = shutil.copytree(
        locate(models.UCI_HOUSING).parent, tmp_path / "model", copy_function=shutil.copyfile
    )
    folder.chmod(0o755)
    return folder


def test_any_file_of_the_folder_names_the_model(housing):
    assert proa.load(housing / "fc_0.w_0").inputs == proa.load(housing).inputs


def test_a_missing_or_cut_parameter_is_named(housing):
    (housing / "fc_0.w_0").write_bytes((housing / "fc_0.w_0").read_bytes()[:-1])
    with pytest.raises(proa.ModelError, match=r"'fc_0\.w_0'.*cut short"):
        proa.load(housing)
    (housing / "fc_0.w_0").unlink()
    with pytest.raises(proa.ModelError, match=r"'fc_0\.w_0'.*No such file"):
        proa.load(housing)


def test_a_parameters_name_cannot_leave_the_folder(housing):
    program = housing / "__model__"
    program.write_bytes(program.read_bytes().replace(b"fc_0.w_0", b"../other"))
    (housing / "fc_0.w_0").rename(housing.parent / "other")
    with pytest.raises(proa.ModelError, match="within the model's folder"):
        proa.load(housing)
