"""Whole models as ONNX Runtime's quantizer writes them."""

import numpy as np
import onnx
import onnxruntime
import pytest
from onnxruntime import quantization
from onnxruntime.quantization import QuantFormat, QuantType

import proa
from tests.converters import onnx_models
from tests.converters.onnx_models import node
from tests.converters.operands import f32, floats, i64, weights
from tests.quantization.checks import assert_within_rounding, layer_kernels, portable_layers

X = np.random.default_rng(0).uniform(-4, 4, (8, 3, 12, 12)).astype(np.float32)


def network():
    x = node("Conv", floats("n", 3, 12, 12), weights(16, 3, 3, 3), weights(16), pads=[1] * 4)
    x = node("MaxPool", node("Relu", x), kernel_shape=[2, 2], strides=[2, 2])
    x = node("Add", x, node("Conv", x, weights(16, 16, 3, 3) / 8, pads=[1] * 4))
    x = node("Mul", x, node("Sigmoid", node("GlobalAveragePool", x)))
    x = node("Concat", node("LeakyRelu", x), x, axis=1)
    x = node("Resize", x, None, f32(1, 1, 2, 2))
    x = node("AveragePool", x, kernel_shape=[6, 6], strides=[6, 6])
    x = node("Gemm", node("Reshape", x, i64(0, -1)), weights(20, 128), weights(20), transB=1)
    return node("MatMul", x, weights(20, 10), opset=17)


def recurrence():
    x = node("Reshape", floats("n", 3, 12, 12), i64(0, 3, -1))
    matrices = weights(2, 32, 144) / 16, weights(2, 32, 8), weights(2, 64)
    return node("LSTM", x, *matrices, hidden_size=8, direction="bidirectional", opset=17)


class Samples(quantization.CalibrationDataReader):
    def __init__(self):
        self.batches = iter([{"x0": X}])

    def get_next(self):
        return next(self.batches, None)


def statically(form, activations, **options):
    return lambda source, target: quantization.quantize_static(
        source, target, Samples(), form, activation_type=activations, **options
    )


def dynamically(**options):
    return lambda source, target: quantization.quantize_dynamic(source, target, **options)


def run_as_written(path):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    return onnxruntime.InferenceSession(path, options).run(None, {"x0": X})[0]


# On some processors, ONNX Runtime's products of uint8 and full-range int8 overflow.
NARROW = {"per_channel": True, "reduce_range": True}
FORMS = {
    "qdq": (network, statically(QuantFormat.QDQ, QuantType.QInt8, per_channel=True)),
    "qdq-16": (network, statically(QuantFormat.QDQ, QuantType.QUInt16)),
    "qlinear": (network, statically(QuantFormat.QOperator, QuantType.QUInt8, **NARROW)),
    "dynamic": (network, dynamically(weight_type=QuantType.QUInt8)),
    "dynamic-lstm": (recurrence, dynamically(**NARROW)),
}


@pytest.mark.parametrize("form", FORMS)
def test_agrees_with_onnx_runtime_on_tuned_kernels(form, tmp_path):
    build, quantize = FORMS[form]
    source, target = tmp_path / "float.onnx", tmp_path / "quantized.onnx"
    model, _ = onnx_models.build(build())
    onnx.save(onnx.shape_inference.infer_shapes(model), source)
    quantize(source, target)

    (y,) = proa.load(target).run({"x0": X}).values()

    assert_within_rounding(y, run_as_written(target), run_as_written(source))
    assert portable_layers(target) == []
    if form in ("qdq", "qlinear", "dynamic"):
        assert set(layer_kernels(target)) == {"layer-int8"}
