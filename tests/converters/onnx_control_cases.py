"""Models with loops, branches, sequences and functions, in ONNX's text format."""

import re
from dataclasses import dataclass

import numpy as np
import onnx.parser

from tests.converters.operands import Fed, fed, floats, integers

HEADER = '<ir_version: 10, opset_import: ["": {opset}, "local": 1]>'


@dataclass(eq=False)
class Text:
    """`source` is the main graph's outputs and all that follows them."""

    name: str
    source: str
    inputs: dict[str, Fed]
    opset: int

    def __str__(self):
        return self.name

    def types(self):
        return set(re.findall(r"= ([A-Z]\w*)", self.source))

    def build(self):
        def declared(name, operand):
            dtype = np.dtype(operand.dtype).name.replace("float32", "float")
            sizes = ", ".join(map(str, operand.shape))
            return f"{dtype}[{sizes}] {name}" if sizes else f"{dtype} {name}"

        inputs = ", ".join(declared(*each) for each in self.inputs.items())
        header = HEADER.format(opset=self.opset)
        return onnx.parser.parse_model(f"{header} main ({inputs}) => {self.source}")


def text(name, source, opset=18, **inputs):
    return Text(name, source, inputs, opset)


X = floats("n", 4)
TURNS = [fed(turns) for turns in (0, 1, 3)]
THREE = TURNS[-1]
TRUTHS = [fed(truth, np.bool_) for truth in (True, False)]

RECURRENCE = """(h, hs) <float[4, 4] w = {1,0,2,0, 0,1,0,-1, -1,0,1,0, 0,2,0,1}> {
    h, hs = Loop(turns, "", x) <body = body (int64 i, bool go, float[n, 4] last)
            => (bool again, float[n, 4] next, float[4] mean) <float half = {0.5}> {
        again = Identity(go)
        fixed = MatMul(x, w)
        product = MatMul(last, w)
        scaled = Mul(product, half)
        sum = Add(fixed, scaled)
        next = Tanh(sum)
        axes = Constant <value_ints = [0]> ()
        mean = ReduceMean <keepdims = 0> (next, axes)
    }>
}"""

UNTIL_SMALL = """(h, count) <bool[1] yes = {1}, float half = {0.5}> {
    h, count = Loop("", yes, x) <body = body (int64[1] i, bool[1] go, float[n, 4] last)
            => (bool again, float[n, 4] next, int64[1] turn) {
        next = Mul(last, half)
        size = Abs(next)
        largest = ReduceMax <keepdims = 0> (size)
        again = Greater(largest, half)
        turn = Identity(i)
    }>
}"""

# The carried values trade places, and one grows.
SWAP_AND_GROW = """(a, b) {
    a, b = Loop(turns, "", x, x) <body = body (int64 i, bool go, float[?, ?] p, float[?, ?] q)
            => (bool again, float[?, ?] r, float[?, ?] s) {
        again = Identity(go)
        r = Identity(q)
        negated = Neg(x)
        s = Concat <axis = 1> (p, negated)
    }>
}"""

# A decoder, whose keys start empty. Its first turn takes a branch of its own.
CACHE = """(keys, ys) <int64 zero = {0}, int64[1] start = {0}> {
    none = Slice(x, start, start, start)
    keys, h, ys = Loop(turns, "", none, x) <body = body (int64 i, bool go, float[?, 4] past,
            float[n, 4] query) => (bool again, present, float[n, 4] next, float[n, 4] y) {
        again = Identity(go)
        is_first = Equal(i, zero)
        present = If(is_first) <
            then_branch = first () => (float[?, 4] only) { only = Neg(query) },
            else_branch = later () => (float[?, 4] all) { all = Concat <axis = 0> (past, query) }>
        columns = Transpose(present)
        scores = MatMul(query, columns)
        weights = Softmax(scores)
        next = MatMul(weights, present)
        y = Identity(next)
    }>
}"""

NESTED = """(h) {
    h = Loop(turns, "", x) <body = outer (int64 i, bool go, float[n, 4] a)
            => (bool again, float[n, 4] b) {
        again = Identity(go)
        shifted = Tanh(a)
        b = Loop(i, "", shifted) <body = inner (int64 j, bool on, float[n, 4] c)
                => (bool more, float[n, 4] d) {
            more = Identity(on)
            fixed = Exp(x)
            half_fixed = Mul(fixed, a)
            d = Sub(half_fixed, c)
        }>
    }>
}"""

# The update may be made in place only if the old value is not needed after it.
SCATTER = """(rows, olds) <int64[2] one = {1, 1}, int64[1] axis = {0}> {
    rows, olds = Loop(turns, "", x) <body = body (int64 i, bool go, float[3, h] old)
            => (bool again, float[3, h] next, float[1, h] seen) {
        again = Identity(go)
        index = Reshape(i, one)
        row = ReduceSum(old, axis)
        next = ScatterND(old, index, row)
        seen = ReduceMin(READ, axis)
    }>
}"""

UNEQUAL_ARMS = """(y, z) {
    y, z = If(truth) <
        then_branch = yes () => (float[?, 4] a, float[n, 4] b) {
            a = Concat <axis = 0> (x, x)
            b = Identity(x)
        },
        else_branch = no () => (float[?, 4] c, float[n, 4] d) {
            c = Constant <value = float[1, 4] {1, 2, 3, 4}> ()
            d = Relu(x)
        }>
}"""

# The reshape fits only 3 rows, and is used only for those.
ARM_THAT_DOES_NOT_FIT = """(y) <int64[2] shape = {2, 6}, int64 twelve = {12}> {
    size = Size(x)
    fits = Equal(size, twelve)
    y = If(fits) <
        then_branch = yes () => (float[?, ?] a) { a = Reshape(x, shape) },
        else_branch = no () => (float[?, ?] b) { b = Neg(x) }>
}"""

# The arms differ in rank, but the shape of `x` selects one at load.
SQUEEZE_IF_ONE = """(y) <int64[1] one = {1}> {
    shape = Shape(x)
    size = Gather(shape, one)
    is_one = Equal(size, one)
    y = If(is_one) <
        then_branch = yes () => (a) { a = Squeeze(x, one) },
        else_branch = no () => (b) { b = Identity(x) }>
}"""

SCAN_BODY = """body = body (float[3] last, float[3] p, float[3] q)
        => (float[3] next, float[3] r, float[3] s) {
    product = Mul(p, q)
    next = Sub(product, last)
    r = Identity(next)
    s = Neg(p)
}"""


def scan(attributes="", lengths=""):
    node = f"Scan({lengths}first, a, b) <num_scan_inputs = 2, {attributes} {SCAN_BODY}>"
    return f"(h, y, z) {{ h, y, z = {node} }}"


FIXED_SEQUENCE = """(item, length, joined, stacked) <int64 one = {1}, int64 back = {-2}> {
    negated = Neg(x)
    rectified = Relu(x)
    two = SequenceConstruct(x, negated)
    three = SequenceInsert(two, rectified, one)
    four = SequenceInsert(three, x)
    fewer = SequenceErase(four, POSITION)
    item = SequenceAt(fewer, back)
    length = SequenceLength(fewer)
    joined = ConcatFromSequence <axis = -1> (fewer)
    stacked = ConcatFromSequence <axis = 1, new_axis = 1> (fewer)
}"""

RAGGED_SEQUENCE = """(item, joined) <int64[1] zero = {0}, int64[1] one = {1}, int64 front = {0}> {
    empty = SequenceEmpty()
    all = Loop(turns, "", empty) <body = body (int64 i, bool go, seq(float) list)
            => (bool again, seq(float) longer) {
        again = Identity(go)
        end = Add(i, one)
        prefix = Slice(x, zero, end, one)
        longer = SequenceInsert(list, prefix, front)
    }>
    item = SequenceAt(all, position)
    fewer = SequenceErase(all)
    joined = ConcatFromSequence <axis = 1> (fewer)
}"""

MAPPED_PIECES = """(y, last) <int64 two = {2}, int64[2] sizes = {1, 3}, int64 back = {-1}> {
    pieces = SplitToSequence SPLIT
    mapped = SequenceMap(pieces, two) <body = body (piece, int64 factor) => (product) {
        scale = CastLike(factor, piece)
        product = Mul(piece, scale)
    }>
    y = ConcatFromSequence <axis = AXIS> (mapped)
    last = SequenceAt(pieces, back)
}"""

OPTIONAL = """(y, has) {
    maybe = Optional(x)
    has = OptionalHasElement(maybe)
    y = OptionalGetElement(maybe)
}"""

# Two calls of one function, a default, an input left out, a call within a call and within a branch.
FUNCTIONS = """(y, z) <float high = {1}> {
    y = local.Leaky <slope = 0.5> (x, high)
    z = local.Twice <factor = 0.25> (x, truth)
}
<domain: "local", opset_import: ["": 18]>
Leaky <slope: float = 0.125> (a, limit) => (b) {
    leaky = LeakyRelu <alpha: float = @slope> (a)
    b = Clip(leaky, , limit)
}
<domain: "local", opset_import: ["": 18, "local": 1]>
Twice <factor> (a, choice) => (b) {
    once = local.Leaky(a)
    b = If(choice) <
        then_branch = yes () => (c) { c = local.Leaky <slope: float = @factor> (once) },
        else_branch = no () => (d) { d = Neg(once) }>
}"""


def mapped_pieces(split, axis):
    source = MAPPED_PIECES.replace("SPLIT", split).replace("AXIS", str(axis))
    return text("mapped_pieces", source, x=floats("h", 4))


TEXTS = [
    *(text("recurrence", RECURRENCE, turns=turns, x=X) for turns in TURNS),
    *(text("swap_and_grow", SWAP_AND_GROW, turns=turns, x=X) for turns in TURNS),
    text("until_small", UNTIL_SMALL, x=X),
    text("cache", CACHE, turns=THREE, x=X),
    text("nested", NESTED, turns=THREE, x=X),
    *(
        text("scatter", SCATTER.replace("READ", read), turns=THREE, x=floats(3, "h"))
        for read in ("old", "next")
    ),
    *(text("unequal_arms", UNEQUAL_ARMS, truth=truth, x=X) for truth in TRUTHS),
    text("arm_that_does_not_fit", ARM_THAT_DOES_NOT_FIT, x=X),
    text("squeeze_if_one", SQUEEZE_IF_ONE, x=floats("n", 1)),
    text("scan", scan(), first=floats(3), a=floats("h", 3), b=floats("h", 3)),
    text(
        "scan_axes_and_directions",
        scan(
            "scan_input_axes = [0, -1], scan_input_directions = [1, 0],"
            "scan_output_axes = [1, 0], scan_output_directions = [0, 1],"
        ),
        first=floats(3),
        a=floats("h", 3),
        b=floats(3, "h"),
    ),
    text(
        "scan_of_batches",
        scan("directions = [0, 1],", '"", '),
        opset=8,
        first=floats("n", 3),
        a=floats("n", "h", 3),
        b=floats("n", "h", 3),
    ),
    text("fixed_sequence", FIXED_SEQUENCE.replace("POSITION", "one"), x=X),
    text("sequence", FIXED_SEQUENCE.replace("POSITION", "at"), x=X, at=integers(-4, 4)),
    text("ragged_sequence", RAGGED_SEQUENCE, turns=THREE, x=X, position=integers(-3, 3)),
    mapped_pieces("(x, two)", 0),
    mapped_pieces("<keepdims = 0> (x)", 0),
    mapped_pieces("<axis = 1> (x)", 1),
    mapped_pieces("<axis = -1> (x, sizes)", 1),
    text("optional", OPTIONAL, x=X),
    *(text("functions", FUNCTIONS, x=X, truth=truth) for truth in TRUTHS),
]
