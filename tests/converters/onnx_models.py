"""Builds ONNX models from nested expressions."""

from dataclasses import dataclass

import numpy as np
from onnx import helper, numpy_helper

from tests.converters.operands import Fed


@dataclass(eq=False)
class Node:
    type: str
    inputs: tuple
    opset: int
    outputs: int
    attributes: dict

    def __str__(self):
        settings = [f"{k}={v}" for k, v in self.attributes.items() if not isinstance(v, np.ndarray)]
        return "-".join([f"{self.type}{self.opset}", *settings]).replace(" ", "")

    def types(self):
        return {self.type}.union(*(each.types() for each in self.inputs if isinstance(each, Node)))


def node(type, *inputs, opset=22, outputs=1, **attributes):
    """An input is an array, a `Fed`, another node's first output, or None to leave it out."""
    return Node(type, inputs, opset, outputs, attributes)


def build(root):
    """The model that computes all of `root`'s outputs in its opset, and that model's inputs."""
    nodes, initializers, inputs = [], [], {}

    def name_of(operand):
        if operand is None:
            return ""
        if isinstance(operand, Node):
            return add(operand)[0]
        if isinstance(operand, Fed):
            name = next((k for k, v in inputs.items() if v is operand), f"x{len(inputs)}")
            inputs[name] = operand
            return name
        initializers.append(numpy_helper.from_array(np.asarray(operand), f"w{len(initializers)}"))
        return initializers[-1].name

    def add(each):
        names = [name_of(operand) for operand in each.inputs]
        results = [f"y{len(nodes)}_{index}" for index in range(each.outputs)]
        attributes = {
            key: numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value
            for key, value in each.attributes.items()
        }
        domain, _, type = each.type.rpartition(".")
        nodes.append(helper.make_node(type, names, results, domain=domain, **attributes))
        return results

    outputs = [helper.make_empty_tensor_value_info(name) for name in add(root)]
    declared = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(np.dtype(operand.dtype)), operand.shape
        )
        for name, operand in inputs.items()
    ]
    graph = helper.make_graph(nodes, "case", declared, outputs, initializers)
    opsets = [helper.make_opsetid("", root.opset), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=10), inputs
