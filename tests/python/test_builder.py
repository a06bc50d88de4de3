"""Networks from code, against NumPy and SciPy."""

import gc

import numpy as np
import pytest
from scipy import sparse

import proa

RNG = np.random.default_rng(0)


def floats(*shape):
    return RNG.standard_normal(shape, dtype=np.float32)


def softmax(x, axis):
    powers = np.exp(x - x.max(axis, keepdims=True))
    return powers / powers.sum(axis, keepdims=True)


def doubler(**options):
    b = proa.Builder()
    x = b.input("x", np.float32, ("batch", 3))
    b.output("y", b.add(x, x))
    return b.build(**options)


W = floats(5, 4)
CALLS = {
    "sub": (lambda b, x: b.sub(x, b.scalar(2)), lambda x: x - 2),
    "div": (lambda b, x: b.div(b.mul(x, x), b.scalar(4)), lambda x: x * x / 4),
    "relu": (lambda b, x: b.activation(x, "relu"), lambda x: np.maximum(x, 0)),
    "tanh": (lambda b, x: b.activation(x, "tanh"), np.tanh),
    "cast": (lambda b, x: b.cast(x, np.int32), lambda x: x.astype(np.int32)),
    "matmul": (lambda b, x: b.matmul(x, b.constant(W), transpose_b=True), lambda x: x @ W.T),
    "gram": (lambda b, x: b.matmul(x, x, transpose_a=True), lambda x: x.transpose(0, 2, 1) @ x),
    "softmax": (lambda b, x: b.softmax(x, 1), lambda x: softmax(x, 1)),
    "layer_norm": (
        lambda b, x: b.layer_norm(x),
        lambda x: (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-5),
    ),
    "reduce": (lambda b, x: b.reduce(x, "min", [0, -1]), lambda x: x.min((0, 2))),
    "reshape": (lambda b, x: b.reshape(x, ["2*(n*m)", -1]), lambda x: x.reshape(-1, 2)),
    "transpose": (lambda b, x: b.transpose(x, [2, 0, 1]), lambda x: x.transpose(2, 0, 1)),
    "slice": (lambda b, x: b.slice(x, 1, 1, "m/2+1"), lambda x: x[:, 1 : x.shape[1] // 2 + 1]),
    "gather": (lambda b, x: b.gather(x, b.constant(np.array([3, 0])), 2), lambda x: x[..., [3, 0]]),
    "own": (lambda b, x: b.apply("Cumulate", [x], {"axis": 1})[0], lambda x: x.cumsum(1)),
    "own_sizes": (
        lambda b, x: b.apply("Iota", [], {"count": "n+m"})[0],
        lambda x: np.arange(sum(x.shape[:2])),
    ),
    "paddle": (
        lambda b, x: b.apply_paddle("scale", {"X": x}, {"scale": 2, "bias": 0.5})[0],
        lambda x: 2 * x + 0.5,
    ),
}


@pytest.mark.parametrize("name", CALLS)
def test_each_call_agrees_with_numpy_and_tells_its_shape(name):
    ours, theirs = CALLS[name]
    b = proa.Builder()
    b.output("y", ours(b, b.input("x", np.float32, ("n", "m", 4))))
    engine = b.build()
    for shape in [(1, 1, 4), (3, 7, 4)]:
        x = floats(*shape)
        assert engine.output_shapes({"x": shape}) == {"y": theirs(x).shape}
        np.testing.assert_allclose(engine.run({"x": x})["y"], theirs(x), rtol=1e-5, atol=1e-6)


def test_bindings():
    assert [(b.index, b.name, b.direction, b.dtype, b.shape) for b in doubler().bindings] == [
        (0, "x", "input", np.float32, ("batch", 3)),
        (1, "y", "output", np.float32, ("batch", 3)),
    ]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b, x: b.matmul(x, b.constant(floats(5, 2))), "MatMul: .*5.*"),
        (lambda b, x: b.add(x, b.scalar(1, np.int64)), "Add: .*int64"),
        (lambda b, x: b.concat([x, b.constant(floats(2, 3, 1))], 0), "Concat"),
        (lambda b, x: b.reshape(x, ["width"]), "Reshape: .*'width'"),
        (lambda b, x: b.add(x, floats(3)), "constant"),
        (lambda b, x: b.add(x, proa.Builder().scalar(1)), "another builder"),
        (lambda b, x: b.input("x", np.float32, ()), "already named 'x'"),
        (lambda b, x: b.output("x", x), "already named 'x'"),
        (lambda b, x: b.input("z", np.float32, (-1,)), "give one that varies a name"),
        (lambda b, x: b.activation(x, "wavy"), "'wavy'"),
        (lambda b, x: b.apply("Softmax", [x], {"axis": 0}), "no attribute 'axis'"),
        (lambda b, x: b.apply("Nothing", [x]), "no operator 'Nothing'"),
        (lambda b, x: b.apply_paddle("relu", {"X": x}, {"leak": 1}), "leak"),
        (lambda b, x: b.sequence_pool(x, "sum"), "must be ragged"),
        (lambda b, x: b.build(), "no outputs"),
    ],
)
def test_a_mistake_is_reported_at_its_call_and_leaves_no_trace(mistake, message):
    b = proa.Builder()
    x = b.input("x", np.float32, ("batch", 3))
    with pytest.raises(proa.Error, match=message):
        mistake(b, x)
    b.output("y", b.add(x, x))
    assert b.build().run({"x": np.ones((7, 3))})["y"].sum() == 42


def test_a_built_network_is_frozen():
    b = proa.Builder()
    x = b.input("x", np.float32, (1,))
    b.output("y", x)
    b.build()
    for change in (lambda: b.add(x, x), lambda: b.output("z", x), lambda: b.scalar(1), b.build):
        with pytest.raises(proa.ModelError, match="frozen"):
            change()


def test_the_weights_are_not_needed_after_the_build():
    shapes = [(8, 8, 3, 3), (8, 1, 3, 3), (8,), (8, 1, 1), (6, 6), (4, 6)]
    dense, depthwise, bias, scale, matrix, table = weights = [floats(*shape) for shape in shapes]
    b = proa.Builder()
    y = b.conv(
        b.input("x", np.float32, (1, 8, 6, 6)), b.constant(dense), b.constant(bias), padding=1
    )
    y = b.conv(b.activation(y, "tanh"), b.constant(depthwise), padding=1, groups=8)
    y = b.matmul(b.div(b.constant(scale), b.activation(y, "exp")), b.constant(matrix))
    b.output("y", y)
    b.output("table", b.reshape(b.constant(table), [-1]))
    engine = b.build()
    inputs = {"x": floats(1, 8, 6, 6)}
    before = engine.run(inputs), engine.to_bytes()
    for array in weights:
        array.fill(np.nan)
    np.testing.assert_equal((engine.run(inputs), engine.to_bytes()), before)
    assert np.isfinite(before[0]["y"]).all()


def test_an_output_goes_straight_into_a_buffer():
    buffer = np.full(10, -1, np.float32)
    y = doubler().run({"x": np.ones((2, 3))}, out={"y": buffer})["y"]
    assert np.shares_memory(y, buffer)
    assert buffer.tolist() == [2] * 6 + [-1] * 4
    del buffer
    gc.collect()
    assert y.tolist() == [[2] * 3] * 2


@pytest.mark.parametrize(
    ("out", "message"),
    [
        (lambda x: {"y": np.empty(5, np.float32)}, "has 6 elements, and its buffer holds 5"),
        (lambda x: {"y": np.empty(6)}, "must be float32"),
        (lambda x: {"y": np.empty(12, np.float32)[::2]}, "contiguous"),
        (lambda x: {"y": np.frombuffer(bytes(24), np.float32)}, "writable"),
        (lambda x: {"z": np.empty(6, np.float32)}, "no output named 'z'"),
        (lambda x: {"y": x}, "overlaps"),
    ],
)
def test_a_bad_buffer_is_refused(out, message):
    x = floats(2, 3)
    with pytest.raises(proa.InputError, match=message):
        doubler().run({"x": x}, out=out(x))


def test_the_largest_batch():
    engine = doubler(max_batch=4)
    with pytest.raises(proa.LimitError, match="batch of 5, and max_batch is 4"):
        engine.run({"x": floats(5, 3)})
    with pytest.raises(proa.LimitError):
        engine.output_shapes({"x": (5, 3)})
    assert engine.run({"x": floats(4, 3)})["y"].shape == (4, 3)


def test_the_workspace_limit_does_not_depend_on_earlier_runs():
    b = proa.Builder()
    b.output("y", b.reduce(b.softmax(b.input("x", np.float32, ("batch", 256))), "max", [1]))
    engine = b.build(max_workspace=100_000, threads=1)
    for _ in range(2):
        assert engine.run({"x": floats(64, 256)})["y"].shape == (64,)
        with pytest.raises(proa.LimitError, match="max_workspace is 100000"):
            engine.run({"x": floats(128, 256)})


def test_a_ragged_network_keeps_and_uses_up_levels():
    table = floats(9, 2)
    b = proa.Builder()
    rows = b.gather(b.constant(table), b.input("ids", np.int64, ("words",), lod_level=2))
    b.output("rows", b.activation(rows, "relu"))
    b.output("sentences", sentences := b.sequence_pool(rows, "sum"))
    b.output("pages", b.sequence_pool(sentences, "last"))
    engine = b.build(max_batch=2)
    assert [info.lod_level for info in engine.inputs + engine.outputs] == [2, 2, 1, 0]
    assert engine.output_shapes({"ids": (6,)}, {"ids": (2, 3)})["sentences"] == (3, 2)

    ids, offsets = np.array([1, 2, 3, 4, 5, 8]), [[0, 2, 3], [0, 1, 4, 6]]
    outputs = engine.run({"ids": proa.Ragged(ids, offsets)})
    sums = np.add.reduceat(table[ids], [0, 1, 4])
    assert (outputs["rows"].offsets, outputs["sentences"].offsets) == (offsets, offsets[:1])
    np.testing.assert_allclose(outputs["sentences"].values, sums, rtol=1e-6)
    np.testing.assert_allclose(outputs["pages"], sums[[1, 2]], rtol=1e-6)
    assert [[len(sentence) for sentence in page] for page in outputs["rows"]] == [[1, 3], [2]]

    for bad, message in [
        (ids, "2 levels of LoD, but has 0"),
        (proa.Ragged(ids, offsets[1:]), "2 levels of LoD, but has 1"),
        (proa.Ragged(ids, [[0, 2], offsets[1]]), "level 0 .* must end at 3"),
        (proa.Ragged(ids, [[0, 3], [0, 4, 1, 6]]), "must not fall"),
        (proa.Ragged(ids, [[0, 1], [1, 6]]), "start at 0"),
        (proa.Ragged(ids, [[0, 1, 2, 3], offsets[1]]), "max_batch"),
    ]:
        with pytest.raises(proa.Error, match=message):
            engine.run({"ids": bad})


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("is_input", [False, True])
def test_sparse_products_agree_with_scipy(form, is_input):
    matrix = sparse.random_array((40, 30), density=0.2, format=form, rng=1)
    b = proa.Builder()
    a = b.sparse_input("a", "rows", 30) if is_input else b.constant(matrix)
    x, v = floats(30, 21), floats(40)
    right, left = b.input("x", np.float32, (30, "n")), b.input("v", np.float32, (40,))
    b.output("ax", b.matmul(a, right))
    b.output("xa", b.matmul(right, a, transpose_a=True, transpose_b=True))
    b.output("va", b.matmul(left, a))
    b.output("av", b.matmul(a, left, transpose_a=True))
    outputs = b.build().run({"x": x, "v": v} | ({"a": matrix} if is_input else {}))
    expected = {"ax": matrix @ x, "xa": x.T @ matrix.T, "va": v @ matrix, "av": matrix.T @ v}
    for name, values in expected.items():
        np.testing.assert_allclose(outputs[name], values, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_a_broken_sparse_matrix_is_refused(form):
    b = proa.Builder()
    b.output("y", b.matmul(b.sparse_input("a", 3, 3), b.input("x", np.float32, (3, 2))))
    engine = b.build()
    for array, value, message in [
        ("indices", 3, "out of range"),
        ("indices", -1, "out of range"),
        ("indptr", 9, "must not fall"),
    ]:
        matrix = sparse.eye_array(3, format=form)
        getattr(matrix, array)[1] = value
        with pytest.raises(proa.InputError, match=message):
            engine.run({"a": matrix, "x": floats(3, 2)})
    with pytest.raises(proa.InputError, match="expected a sparse matrix"):
        engine.run({"a": np.eye(3), "x": floats(3, 2)})
