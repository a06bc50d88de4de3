"""ResNet-50 with random weights, which is too large to carry and quick to make."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper


def write_resnet50(path: Path) -> Path:
    """Version 1.5, with batch norm already folded. It gives the scores before the softmax."""
    rng = np.random.default_rng(0)
    nodes: list[onnx.NodeProto] = []
    weights: list[TensorProto] = []

    def node(op: str, *inputs: str, **attributes: Any) -> str:
        nodes.append(helper.make_node(op, inputs, [f"value{len(nodes)}"], **attributes))
        return f"value{len(nodes) - 1}"

    def constant(values: Any) -> str:
        weights.append(numpy_helper.from_array(values, f"weights{len(weights)}"))
        return weights[-1].name

    def normal(deviation: float, *shape: int) -> str:
        return constant(rng.standard_normal(shape, np.float32) * np.float32(deviation))

    def conv(x: str, depth: int, width: int, size: int, stride: int = 1) -> str:
        taps = normal((depth * size**2) ** -0.5, width, depth, size, size)
        return node("Conv", x, taps, normal(0.1, width), strides=[stride] * 2, pads=[size // 2] * 4)

    x = node("Relu", conv("x", 3, 64, 7, 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    depth = 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(blocks):
            stride = 2 if block == 0 and width > 64 else 1
            y = node("Relu", conv(x, depth, width, 1))
            y = conv(node("Relu", conv(y, width, width, 3, stride)), width, 4 * width, 1)
            skip = x if block else conv(x, depth, 4 * width, 1, stride)
            x, depth = node("Relu", node("Add", y, skip)), 4 * width
    x = node("Reshape", node("GlobalAveragePool", x), constant(np.array([0, depth])))
    scores = node("MatMul", x, normal(depth**-0.5, depth, 1000))
    graph = helper.make_graph(
        nodes,
        "resnet50",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info(scores, TensorProto.FLOAT, ["batch", 1000])],
        weights,
    )
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)]), path)
    return path
