"""SLANet, whose decoder is a loop of up to 501 turns."""

import shutil

import numpy as np
import pytest

import proa
from bench.agreement import require_agreement
from bench.zoo import models
from tests.models.cases import load_own_runtime

END_TOKEN = 49
FORMS = pytest.mark.parametrize("source", [models.SLANET, models.SLANET_PIR], ids=["desc", "pir"])


def tables(*shape):
    return models.PAGE(shape, np.random.default_rng(shape))


def run(engine, inputs):
    return list(engine.run(inputs).values())


@FORMS
def test_agrees_with_paddle(source, locate):
    path = locate(source)
    engine, expected = proa.load(path), load_own_runtime(path)
    for shape in [(1, 3, 488, 488), (2, 3, 488, 488), (1, 3, 96, 160)]:
        inputs = tables(*shape)
        require_agreement(run(engine, inputs), expected(inputs), f"at {shape}")


@FORMS
def test_a_run_depends_on_neither_the_threads_nor_earlier_runs(source, locate):
    used = proa.load(locate(source), threads=2)
    used.run(tables(2, 3, 128, 128))
    inputs = tables(1, 3, 96, 160)
    fresh = proa.load(locate(source), threads=1)
    for actual, expected in zip(run(used, inputs), run(fresh, inputs), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@FORMS
def test_a_saved_engine_gives_the_same_bits(source, locate):
    engine = proa.load(locate(source))
    inputs = tables(2, 3, 96, 160)
    saved = proa.load(engine.to_bytes())
    for actual, expected in zip(run(saved, inputs), run(engine, inputs), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_the_decoder_stops_at_the_end_token(locate, tmp_path):
    """Generated weights never choose that token, so the program is made to end at another."""
    path = locate(models.SLANET_PIR)
    inputs = tables(1, 3, 96, 160)
    tokens = run(proa.load(path), inputs)[1].argmax(-1)[0]
    turn = np.flatnonzero(tokens != tokens[0])[0]
    program = path.read_text()
    assert program.count(f'"D":{END_TOKEN}.0') == 1
    edited = tmp_path / path.name
    edited.write_text(program.replace(f'"D":{END_TOKEN}.0', f'"D":{tokens[turn]}.0'))
    shutil.copy(path.with_suffix(".pdiparams"), tmp_path)

    outputs = run(proa.load(edited), inputs)
    assert outputs[1].shape == (1, turn + 2, 50)
    require_agreement(outputs, load_own_runtime(edited)(inputs), "with an early end")
