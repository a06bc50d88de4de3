import os
import shutil
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from onnx import helper

import proa
from tests import failures, tiny_models


def assert_is_linear(engine):
    x = tiny_models.rows(4)
    (y,) = engine.run({"x": x}).values()
    assert_array_equal(y, tiny_models.linear_answer(x), strict=True)


@pytest.fixture
def linear(tmp_path):
    return tiny_models.save(tiny_models.linear(), tmp_path / "linear.onnx")


@pytest.mark.parametrize("name", ["", "inference.json", "inference.pdiparams"])
@pytest.mark.parametrize("spell", [str, lambda path: path])
def test_a_path_is_the_folder_or_any_of_its_files(name, spell):
    assert_is_linear(proa.load(spell(tiny_models.PADDLE_LINEAR / name)))


def test_the_content_tells_the_format(tmp_path):
    path = tmp_path / "model.pdmodel"
    path.write_bytes(tiny_models.linear().SerializeToString())
    assert_is_linear(proa.load(path))


@pytest.mark.parametrize("kind", [bytes, bytearray, memoryview])
def test_loads_from_memory(kind):
    assert_is_linear(proa.load(kind(tiny_models.linear().SerializeToString())))
    program = (tiny_models.PADDLE_LINEAR / "inference.json").read_bytes()
    params = (tiny_models.PADDLE_LINEAR / "inference.pdiparams").read_bytes()
    assert_is_linear(proa.load(kind(program), params=kind(params)))


def test_a_program_in_memory_needs_its_weights():
    with pytest.raises(proa.ModelError, match=r"weights|params"):
        proa.load((tiny_models.PADDLE_LINEAR / "inference.json").read_bytes())


@pytest.mark.parametrize(
    "name", ["模型", "my models", "🚣 proa", os.fsdecode(b"caf\xe9")], ids=ascii
)
def test_any_folder_name_works(tmp_path, name):
    assert_is_linear(proa.load(shutil.copytree(tiny_models.PADDLE_LINEAR, tmp_path / name)))
    with pytest.raises(proa.ModelError, match="absent"):
        proa.load(tmp_path / name / "absent")


def test_the_engine_outlives_changes_to_its_file(linear):
    engine = proa.load(linear)
    linear.write_bytes(b"")
    assert_is_linear(engine)


def test_describes_inputs_outputs_and_metadata():
    model = tiny_models.embedding()
    helper.set_model_props(model, {"character": "a\n字\n"})
    engine = proa.load(model.SerializeToString())

    shape = ("batch", "length")
    assert engine.inputs == [
        proa.TensorInfo("ids", np.dtype(np.int64), shape),
        proa.TensorInfo("kinds", np.dtype(np.int64), shape),
    ]
    assert engine.outputs == [
        proa.TensorInfo("vectors", np.dtype(np.float32), (*shape, 2)),
        proa.TensorInfo("index", np.dtype(np.int64), shape),
    ]
    assert engine.metadata == {"character": "a\n字\n"}
    assert "TensorInfo(name='ids', dtype=int64, shape=('batch', 'length')" in repr(engine)


def test_names_that_are_not_utf8_still_work():
    model = tiny_models.linear(x="in##").SerializeToString().replace(b"in##", b"in\xff\xfe")
    engine = proa.load(model)
    x = tiny_models.rows(1)
    assert_array_equal(engine.run({engine.inputs[0].name: x})["y"], tiny_models.linear_answer(x))
    with pytest.raises(proa.InputError, match=r"in\\xff\\xfe"):
        engine.run({})


@pytest.mark.parametrize("instruction_set", proa.instruction_sets())
def test_options_take_effect(linear, instruction_set):
    engine = proa.load(linear, threads=np.int64(3), instruction_set=instruction_set)
    assert (engine.threads, engine.precision, engine.device) == (3, "fp32", "cpu")
    assert engine.instruction_set == instruction_set
    assert_is_linear(engine)


def test_the_default_thread_count_respects_affinity(linear):
    program = f"""
import os, proa
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(proa.load({str(linear)!r}).threads)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "1\n"


@pytest.mark.parametrize(
    ("options", "error", "pattern"),
    [
        ({"threads": -1}, proa.InputError, "threads"),
        ({"threads": "two"}, proa.InputError, "threads='two'"),
        ({"threads": 2**40}, proa.InputError, "threads"),
        ({"precision": "fp7"}, proa.Error, "fp7"),
        ({"precision": None}, proa.InputError, "precision=None"),
        ({"device": "cuda:99"}, proa.UnsupportedError, "cuda"),
        ({"instruction_set": "mmx"}, proa.Error, "mmx"),
        ({"params": b"weights"}, proa.InputError, "params"),
    ],
    ids=str,
)
def test_a_bad_option_is_named(linear, options, error, pattern):
    with pytest.raises(error, match=pattern):
        proa.load(linear, **options)


@pytest.mark.parametrize(("model", "pattern"), [(None, "NoneType"), ("a\0b", "null character")])
def test_what_is_no_path_is_refused(model, pattern):
    with pytest.raises(proa.InputError, match=pattern):
        proa.load(model)


@failures.each_bad_model
def test_a_bad_model_is_explained(tmp_path, case):
    with pytest.raises(case.error) as caught:
        proa.load(case.make(tmp_path))
    assert not failures.unmatched(case, str(caught.value), tmp_path), caught.value
    assert_is_linear(proa.load(tiny_models.PADDLE_LINEAR))
