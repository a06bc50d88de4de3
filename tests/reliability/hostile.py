"""Small files that ask for far too much, and models that never finish."""

import zipfile
from itertools import pairwise

import numpy as np
import onnx
from onnx import helper

from tests import tiny_models
from tests.tiny_models import tensor

HEADER = '<ir_version: 8, opset_import: ["": 18, "local": 1]>'


def parsed(body, outputs="float[n] y", functions=()):
    text = f"{HEADER} graph (float[n] x) => ({outputs}) {{ {body} }} {' '.join(functions)}"
    return onnx.parser.parse_model(text).SerializeToString()


def counted_loop():
    """Adds 1 to x, as many times as x[0] says. So 1e18 makes it endless."""
    return parsed("""
        first = Constant<value_int = 0>()
        one = Constant<value_float = 1.0>()
        count = Gather(x, first)
        turns = Cast<to = 7>(count)
        y = Loop(turns, "", x) <body = g (int64 i, bool go, float[n] a) => (bool on, float[n] b) {
            on = Identity(go)
            b = Add(a, one)
        }>""")


def outer_product(side):
    """Stretches x to [side, side] and beyond."""
    return parsed(
        f"""shape = Constant<value_ints = [{side}, {side}, 1]>()
        y = Expand(x, shape)""",
        outputs="float[a, b, n] y",
    )


def many_live_tensors(count):
    """Each has 2**28 elements for each of x, and all are alive at once."""
    names = [f"t{i}" for i in range(count)]
    steps = (f"{name} = Softmax<axis = 0>({last})" for last, name in pairwise(["big", *names]))
    sums = (f"s{i + 1} = Max(s{i}, {name})" for i, name in enumerate(reversed(names)))
    return parsed(f"""shape = Constant<value_ints = [{2**28}, 1]>()
        big = Expand(x, shape) {" ".join(steps)}
        s0 = Identity(big) {" ".join(sums)}
        y = ReduceMax(s{count})""")


def doubling_functions(innermost):
    """Each of 40 functions calls the next one twice."""
    header = '<domain: "local", opset_import: ["": 18, "local": 1]>'
    bodies = [f"t = local.F{i + 1}(a) b = local.F{i + 1}(t)" for i in range(40)] + [innermost]
    return [f"{header} F{i} (a) => (b) {{ {body} }}" for i, body in enumerate(bodies)]


def endless_nodes():
    return parsed("y = local.F0(x)", functions=doubling_functions("b = Add(a, a)"))


def endless_folding():
    return parsed(
        """shape = Constant<value_ints = [200000]>()
        zeros = ConstantOfShape(shape)
        folded = local.F0(zeros)
        y = Add(x, folded)""",
        functions=doubling_functions("b = Abs(a)"),
    )


def nested_branches(depth):
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "g", [], [tensor("y", None)])
    leaf = graph.SerializeToString()
    # Written as bytes, since protobuf itself refuses to copy so deep a message.
    inner = leaf
    for _ in range(depth):
        arms = [("then_branch", inner), ("else_branch", leaf)]
        node = helper.make_node("If", ["c"], ["y"]).SerializeToString() + b"".join(
            field(5, onnx.AttributeProto(name=name, type=5).SerializeToString() + field(6, arm))
            for name, arm in arms
        )
        inner = field(1, node) + field(12, tensor("y", None).SerializeToString())
    outer = tiny_models.model([], [tensor("x", ["n"]), tensor("c", [], bool)], [])
    whole = outer.graph.SerializeToString() + inner
    outer.ClearField("graph")
    return outer.SerializeToString() + field(7, whole)


def field(number, contents):
    """A protobuf field of bytes."""
    size, header = len(contents), [number << 3 | 2]
    while size > 127:
        header.append(size & 127 | 128)
        size >>= 7
    return bytes([*header, size]) + contents


def high_rank():
    return tiny_models.identity(np.float32, [1] * 9).SerializeToString()


def write_zip_bomb(path):
    """Its directory claims 5 GB, with enough bytes behind it that deflate could give as much."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", np.random.default_rng(0).bytes(5_000_000))
        archive.getinfo("x.npy").file_size = 5_000_000_000
    return path
