"""The stand-in for `onnxruntime`, against ONNX Runtime."""

import numpy as np
import onnx
import onnxruntime as original
import pytest

import proa
from proa.compat import onnxruntime
from tests import tiny_models

CPU = "CPUExecutionProvider"


@pytest.fixture
def model(tmp_path):
    proto = tiny_models.embedding()
    onnx.helper.set_model_props(proto, {"character": "a\nb"})
    return tiny_models.save(proto, tmp_path / "model.onnx")


def observations(api, model):
    options = api.SessionOptions()
    options.graph_optimization_level = api.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.intra_op_num_threads = 1
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    providers = [(CPU, {"arena_extend_strategy": "kSameAsRequested"})]
    session = api.InferenceSession(model, sess_options=options, providers=providers)
    feed = {"ids": np.array([[0, 1, 1]]), "kinds": [[1, 0, 1]]}
    return [
        [(x.name, x.type, x.shape) for x in session.get_inputs() + session.get_outputs()],
        session.get_modelmeta().custom_metadata_map,
        session.get_providers(),
        *(
            [(output.dtype, output.tolist()) for output in session.run(names, feed)]
            for names in (None, [], ["index"], ["index", "vectors"])
        ),
    ]


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_bytes()])
def test_a_program_sees_what_it_would_with_onnx_runtime(form, model):
    assert observations(onnxruntime, form(model)) == observations(original, form(model))


@pytest.mark.parametrize("dtype", ["float16", "float64", "uint8", "int32", "bool"])
def test_types_have_the_originals_names(dtype):
    model = tiny_models.identity(dtype).SerializeToString()
    ours, theirs = (api.InferenceSession(model).get_inputs()[0] for api in (onnxruntime, original))
    assert ours.type == theirs.type


def test_a_provider_that_is_not_there_is_passed_over_with_a_warning(model):
    with pytest.warns(UserWarning, match="CoreMLExecutionProvider is not available"):
        session = onnxruntime.InferenceSession(model, providers=["CoreMLExecutionProvider"])
    assert session.get_providers() == [CPU]


@pytest.mark.parametrize(("asked", "used"), [(1, 1), (0, None), (1000, None)])
def test_threads_are_limited_to_the_cores(asked, used, model):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = asked
    session = onnxruntime.InferenceSession(model, options)
    assert session._engine.threads == (used or proa.load(model).threads)


def test_what_cannot_be_honoured_is_refused_by_name(model):
    options = onnxruntime.SessionOptions()
    options.optimized_model_filepath = "optimized.onnx"
    refusals = {
        "optimized_model_filepath": lambda: onnxruntime.InferenceSession(model, options),
        "add_initializer": lambda: options.add_initializer("table", None),
        "io_binding": lambda: onnxruntime.InferenceSession(model).io_binding(),
        "OrtValue": lambda: onnxruntime.OrtValue,
    }
    for name, call in refusals.items():
        with pytest.raises(proa.UnsupportedError, match=name):
            call()
    assert not hasattr(options, "add_initializer")


def test_mistakes_are_named(model):
    session = onnxruntime.InferenceSession(model)
    with pytest.raises(proa.InputError, match=r"no outputs \['scores'\]"):
        session.run(["scores"], {})
    with pytest.raises(proa.InputError, match="'ids' is a list that makes no tensor"):
        session.run(None, {"ids": [[1], [1, 2]]})
    with pytest.raises(proa.Error, match="terminate"):
        session.run(None, {}, onnxruntime.RunOptions(terminate=True))
