"""Quantized layers run on integers, and each is within a step of what its model literally says."""

import numpy as np
import onnx
import onnxruntime
import pytest

import proa
from bench.zoo import models
from bench.zoo.inputs import Blobs, sentences
from bench.zoo.quantized import StaticallyQuantized
from tests.build_tree import report
from tests.converters import onnx_models
from tests.converters.onnx_models import node
from tests.converters.operands import floats, weights
from tests.quantization.checks import layer_kernels


def run_as_written(model, inputs):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(model.SerializeToString(), options).run(None, inputs)


def quantized_tensors(model, inputs):
    """Each activation that a QDQ model quantizes, by name, from its literal float computation."""
    exposed = onnx.ModelProto()
    exposed.CopyFrom(model)
    names = [each.output[0] for each in model.graph.node if each.op_type == "QuantizeLinear"]
    del exposed.graph.output[:]
    exposed.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, names))
    return dict(zip(names, run_as_written(exposed, inputs), strict=True))


def single_steps(model, tensors):
    """For each of those tensors, the part of the model that makes it from the ones before."""
    producers = {name: each for each in model.graph.node for name in each.output}
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for target in tensors:
        nodes, reached = [producers[target]], {}
        for each in nodes:
            for name in each.input:
                if name in producers and name not in tensors and name not in reached:
                    nodes.append(producers[name])
                reached[name] = None
        fed = {name: tensors[name] for name in reached if name in tensors}
        if not fed:
            continue
        declared = [
            onnx.helper.make_tensor_value_info(
                name, onnx.helper.np_dtype_to_tensor_dtype(x.dtype), x.shape
            )
            for name, x in fed.items()
        ]
        graph = onnx.helper.make_graph(
            [each for each in model.graph.node if any(each is own for own in nodes)],
            "step",
            declared,
            [onnx.helper.make_empty_tensor_value_info(target)],
            [constants[name] for name in reached if name in constants],
        )
        yield (
            target,
            fed,
            onnx.helper.make_model(
                graph, opset_imports=model.opset_import, ir_version=model.ir_version
            ),
        )


def assert_each_layer_within_a_step(path, inputs, scratch):
    model = onnx.load(path)
    tensors = quantized_tensors(model, inputs)
    kernels = set()
    for name, fed, step in single_steps(model, tensors):
        onnx.save(step, scratch / "step.onnx")
        kernels.update(layer_kernels(scratch / "step.onnx"))
        for instruction_set in proa.instruction_sets():
            actual = proa.load(scratch / "step.onnx", instruction_set=instruction_set).run(fed)[
                name
            ]
            apart = np.abs(actual.astype(int) - tensors[name])
            assert apart.max() <= 1, name
            assert apart.mean() < 0.01, name
    return kernels


@pytest.fixture(scope="module")
def separable(tmp_path_factory):
    folder = tmp_path_factory.mktemp("separable")
    x = node("Conv", floats("n", 3, 20, 20), weights(24, 3, 3, 3), weights(24), pads=[1] * 4)
    x = node("Conv", x, weights(24, 1, 3, 3), group=24, pads=[1] * 4, strides=[2, 2])
    x = node("Conv", node("Relu", x), weights(36, 8, 3, 3), weights(36), group=3, pads=[1] * 4)
    model, _ = onnx_models.build(node("Conv", x, weights(70, 36, 1, 1), opset=17))
    onnx.save(model, folder / "float.onnx")
    recipe = StaticallyQuantized(None, Blobs("x0"), (2, 3, 20, 20))
    recipe.make([folder / "float.onnx"], folder / "quantized.onnx")
    return folder / "quantized.onnx"


SAMPLE = Blobs("x0")((2, 3, 20, 20), np.random.default_rng(1))


def test_each_kind_of_layer_is_within_a_step(separable, tmp_path):
    kernels = assert_each_layer_within_a_step(separable, SAMPLE, tmp_path)
    assert kernels == {"layer-int8", "depthwise-int8"}


@pytest.mark.slow
def test_each_layer_of_resnet_is_within_a_step(locate, tmp_path):
    inputs = models.PHOTO((1, 3, 224, 224), np.random.default_rng(0))
    kernels = assert_each_layer_within_a_step(locate(models.RESNET50_INT8), inputs, tmp_path)
    assert kernels == {"layer-int8"}


def test_tensors_stay_in_bytes_between_layers(separable):
    operations = [stage["operation"] for stage in report("inspect", "--plan", separable)["plan"]]
    first = next(i for i, each in enumerate(operations) if each.startswith("IntegerLayer"))
    assert all(each.startswith("IntegerLayer") for each in operations[first : first + 4])
    assert all(each.endswith("to bytes") for each in operations[first : first + 3])


def test_every_instruction_set_and_a_saved_engine_give_the_same_bits(separable):
    engine = proa.load(separable)
    others = [proa.load(separable, instruction_set=name) for name in proa.instruction_sets()]
    for other in (*others, proa.load(engine.to_bytes())):
        np.testing.assert_equal(other.run(SAMPLE), engine.run(SAMPLE))


def test_a_dynamically_quantized_transformer_follows_its_model(locate, minilm):
    path = locate(models.MINILM_INT8)
    inputs = sentences((2, 16), np.random.default_rng(0))
    (actual,) = proa.load(path).run(inputs).values()
    (expected,), (unquantized,) = (run_as_written(onnx.load(p), inputs) for p in (path, minilm))
    assert set(layer_kernels(path)) == {"layer-int8"}
    assert np.linalg.norm(actual - unquantized) <= 1.2 * np.linalg.norm(expected - unquantized)
