"""The stand-in for `paddle.inference`, against Paddle."""

import os
import shutil
import sys

import numpy as np
import paddle.inference
import pytest

import proa
from bench.zoo import models
from proa.compat import paddle_inference
from proa.compat.paddle_inference import Config, PrecisionType, create_predictor
from tests import build_tree
from tests.tiny_models import PADDLE_LINEAR, linear_answer, rows

PROGRAM, WEIGHTS = str(PADDLE_LINEAR / "inference.json"), str(PADDLE_LINEAR / "inference.pdiparams")


def handles(predictor):
    (x,), (y,) = predictor.get_input_names(), predictor.get_output_names()
    return predictor.get_input_handle(x), predictor.get_output_handle(y)


def answer(predictor, values):
    x, y = handles(predictor)
    x.copy_from_cpu(values)
    predictor.run()
    return y.copy_to_cpu().tolist()


def observations(api, *model):
    """All that a program sees which takes its handles first, and reuses them."""
    config = api.Config(*model)
    config.disable_glog_info()
    predictor = api.create_predictor(config)
    x, y = handles(predictor)
    seen = [config.prog_file(), config.params_file(), config.model_dir(), config.use_gpu()]
    seen += [predictor.get_input_names(), predictor.get_output_names(), x.shape(), y.shape()]
    for count in (2, 5):
        values = rows(count)
        x.reshape([1, 3])
        x.copy_from_cpu(values)
        values[:] = 0
        seen += [predictor.run(), x.shape(), y.shape(), y.lod(), y.type().name]
        y.copy_to_cpu()[:] = 0
        seen.append(y.copy_to_cpu().tolist())
    return seen


@pytest.mark.parametrize("model", [(PROGRAM, WEIGHTS), (str(PADDLE_LINEAR), "inference")])
def test_a_program_sees_what_it_would_with_paddle(model):
    assert observations(paddle_inference, *model) == observations(paddle.inference, *model)


@pytest.mark.parametrize("name", ["DataType", "PlaceType", "PrecisionType"])
def test_enumerations_have_paddles_members(name):
    def members(api):
        return {key: int(value) for key, value in getattr(api, name).__members__.items()}

    assert members(paddle_inference) == members(paddle.inference)


def test_every_setting_is_one_of_paddles():
    assert {n for n in dir(Config) if not n.startswith("_")} <= set(dir(paddle.inference.Config))


def test_ragged_tensors_agree_with_paddle(locate, paddle26, tmp_path):
    program = locate(models.LAC_SEG)
    words = proa.Ragged(np.random.default_rng(0).integers(0, 8224, (30, 1)), [[0, 7, 30]])
    (expected,) = paddle26.exchange("model", {"words": words}, tmp_path, str(program), "").values()
    predictor = create_predictor(Config(str(program.parent)))
    x, y = handles(predictor)
    x.set_lod(words.offsets)
    assert answer(predictor, words.values) == expected.values.tolist()
    assert (y.lod(), y.type()) == (expected.offsets, paddle_inference.DataType.INT64)


def test_weights_may_have_any_name_or_be_in_memory(tmp_path):
    renamed = Config(PROGRAM, shutil.copy(WEIGHTS, tmp_path / "other"))
    in_memory = Config()
    program, weights = ((PADDLE_LINEAR / file).read_bytes() for file in (PROGRAM, WEIGHTS))
    in_memory.set_model_buffer(program, len(program), weights, len(weights))
    for config in (renamed, in_memory, Config(renamed)):
        assert answer(create_predictor(config), rows(2)) == linear_answer(rows(2)).tolist()


def test_clones_have_handles_of_their_own():
    pool = paddle_inference.PredictorPool(Config(PROGRAM, WEIGHTS), 2)
    answer(pool.retrieve(0), rows(1))
    answer(pool.retrieve(1), rows(4))
    assert [handles(pool.retrieve(index))[1].shape() for index in (0, 1)] == [[1, 2], [4, 2]]


def test_ten_threads_are_cut_to_the_cores():
    config, cores = Config(PROGRAM, WEIGHTS), os.sched_getaffinity(0)
    config.set_cpu_math_library_num_threads(10)
    os.sched_setaffinity(0, {min(cores)})
    try:
        assert create_predictor(config)._engine.threads == 1
    finally:
        os.sched_setaffinity(0, cores)


@pytest.mark.parametrize("through_tensorrt", [False, True])
def test_a_gpu_and_its_precision_are_honoured(through_tensorrt, monkeypatch):
    monkeypatch.setenv("PROA_CUDA_LIBRARY", str(build_tree.GPU_EMULATOR))
    program = f"""
from proa.compat.paddle_inference import *
config = Config({PROGRAM!r}, {WEIGHTS!r})
if {through_tensorrt}:
    config.enable_use_gpu(100, 0)
    config.enable_tensorrt_engine(precision_mode=PrecisionType.Half)
else:
    config.enable_use_gpu(100, 0, PrecisionType.Half)
engine = create_predictor(config)._engine
print(engine.device.partition(":")[0], engine.precision)
"""
    assert build_tree.output_of(sys.executable, "-c", program) == "cuda fp16\n"


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda config: config.enable_xpu(), "enable_xpu"),
        (lambda config: config.enable_custom_device("npu"), "enable_custom_device"),
        (lambda config: config.enable_low_precision_io(), "enable_low_precision_io"),
        (lambda config: config.enable_use_gpu(1, 0, PrecisionType.Bfloat16), "Bfloat16"),
        (lambda config: config.enable_tensorrt_engine(precision_mode=PrecisionType.Int8), "INT8"),
        (lambda config: config.mark_trt_engine_outputs([]), "mark_trt_engine_outputs"),
        (lambda config: create_predictor(config).register_output_hook(id), "register_output_hook"),
        (lambda _: paddle_inference.convert_to_mixed_precision, "convert_to_mixed_precision"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(call, name):
    with pytest.raises(proa.UnsupportedError, match=name):
        call(Config(PROGRAM, WEIGHTS))


def test_mistakes_are_named(tmp_path):
    with pytest.raises(proa.ModelError, match="absent: No such file"):
        create_predictor(Config(PROGRAM, tmp_path / "absent"))
    with pytest.raises(proa.ModelError, match=r"inference\.json with .*export\.py"):
        create_predictor(Config(PROGRAM, PADDLE_LINEAR / "export.py"))
    with pytest.raises(proa.ModelError, match="set_model"):
        create_predictor(Config())

    predictor = create_predictor(Config(PROGRAM, WEIGHTS))
    x, _ = handles(predictor)
    with pytest.raises(proa.InputError, match=r"no input 'image', only \['x'\]"):
        predictor.get_input_handle("image")
    with pytest.raises(proa.InputError, match="'x' holds nothing"):
        predictor.run()
    with pytest.raises(TypeError, match="NumPy array"):
        x.copy_from_cpu([[1.0, 2.0, 3.0]])
    x.copy_from_cpu(rows(2))
    x.reshape([3, 3])
    with pytest.raises(proa.InputError, match=r"'x' was reshaped to \[3, 3\]"):
        predictor.run()
