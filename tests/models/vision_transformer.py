"""DINOv2's published weights as an ONNX model, for pictures of any size."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

PATCH = 14
HEADS = 6


class Assembly:
    def __init__(self, weights):
        self.weights = weights
        self.nodes = []
        self.constants = []

    def __call__(self, type, *inputs, **attributes):
        """An input is an array, or the name of an earlier result."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        self.nodes.append(helper.make_node(type, names, [f"y{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, array):
        self.constants.append(numpy_helper.from_array(np.array(array), f"w{len(self.constants)}"))
        return self.constants[-1].name

    def pair(self, name):
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, x, name):
        matrix, bias = self.pair(name)
        return self("Add", self("MatMul", x, matrix.T), bias)

    def normalized(self, x, name):
        return self("LayerNormalization", x, *self.pair(name), epsilon=1e-6)


def embedded(op, picture):
    projection = op.pair("embeddings.patch_embeddings.projection")
    patches = op("Conv", picture, *projection, strides=[PATCH, PATCH])
    own, learned = np.split(op.weights["embeddings.position_embeddings"][0], [1])
    side = round(len(learned) ** 0.5)
    grid = learned.T.reshape(1, -1, side, side)
    places = op("Resize", grid, "", "", op("Shape", patches, start=2), axes=[2, 3], mode="cubic")
    tokens = op("Transpose", op("Reshape", op("Add", patches, places), [0, 0, -1]), perm=[0, 2, 1])
    batch = op("Concat", op("Shape", picture, end=1), [1, 1], axis=0)
    first = op("Expand", op.weights["embeddings.cls_token"] + own, batch)
    return op("Concat", first, tokens, axis=1)


def block(op, x, name):
    h = op.normalized(x, f"{name}.norm1")
    parts = [
        op.linear(h, f"{name}.attention.attention.{part}") for part in ("query", "key", "value")
    ]
    h = op("Attention", *parts, q_num_heads=HEADS, kv_num_heads=HEADS)
    h = op.linear(h, f"{name}.attention.output.dense")
    x = op("Add", x, op("Mul", h, op.weights[f"{name}.layer_scale1.lambda1"]))
    h = op("Gelu", op.linear(op.normalized(x, f"{name}.norm2"), f"{name}.mlp.fc1"))
    h = op.linear(h, f"{name}.mlp.fc2")
    return op("Add", x, op("Mul", h, op.weights[f"{name}.layer_scale2.lambda1"]))


def assemble(weights):
    op = Assembly(weights)
    x = embedded(op, "picture")
    for index in range(sum(name.endswith("norm1.bias") for name in weights)):
        x = block(op, x, f"encoder.layer.{index}")
    output = helper.make_empty_tensor_value_info(op.normalized(x, "layernorm"))
    picture = helper.make_tensor_value_info("picture", TensorProto.FLOAT, ["n", 3, "h", "w"])
    graph = helper.make_graph(op.nodes, "dinov2", [picture], [output], op.constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 23)], ir_version=11)
