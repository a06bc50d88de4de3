"""The encodings of Paddle-Lite's files, how they are found, and what is refused."""

import numpy as np
import pytest

import proa
from tests.build_tree import ROOT
from tests.lite import nb_writing
from tests.lite.nb_writing import encode, network, op

DATA = ROOT / "tests" / "data" / "lite"
X = np.arange(-12, 12, dtype=np.float32).reshape(2, 2, 2, 3)
WEIGHTS = {"b": np.array([3], np.float32), "w": np.array([[[[1]], [[-2]]]], np.int8)}
CONV = op(
    "conv2d",
    {"Input": "x", "Filter": "w", "Bias": "b"},
    "y",
    strides=[1, 1],
    groups=1,
    with_act=True,
    act_type="leaky_relu",
    leaky_relu_alpha=0.25,
    quantize_weight_bits=8,
    w_quant_scale=[0.5],
)
NETWORK = network([CONV], WEIGHTS, {"x": X})
SUMS = 0.5 * X[:, :1] - X[:, 1:] + 3
Y = np.maximum(SUMS, 0.25 * SUMS)


def assert_computes(engine):
    np.testing.assert_array_equal(engine.run({"x": X})["y"], Y)


@pytest.mark.parametrize("meta_version", [0, 1, 2])
def test_reads_each_meta_version(meta_version, tmp_path):
    contents = encode(NETWORK, meta_version)
    (tmp_path / "any name").write_bytes(contents)
    for source in (contents, tmp_path, tmp_path / "any name"):
        assert_computes(proa.load(source))
    # The C++ tests damage these.
    assert (DATA / f"meta{meta_version}.nb").read_bytes() == contents


def test_reads_the_two_file_layout(tmp_path):
    program, parameters = nb_writing.naive_program(NETWORK), nb_writing.naive_parameters(NETWORK)
    (tmp_path / "__model__.nb").write_bytes(program)
    (tmp_path / "param.nb").write_bytes(parameters)
    for name in ("", "__model__.nb", "param.nb"):
        assert_computes(proa.load(tmp_path / name))
    assert_computes(proa.load(program, params=parameters))


def test_reads_a_file_for_each_parameter(tmp_path):
    (tmp_path / "__model__.nb").write_bytes(nb_writing.naive_program(NETWORK))
    for name, array in WEIGHTS.items():
        with pytest.raises(proa.ModelError, match=f"weights are missing.*param.nb or {name}.nb"):
            proa.load(tmp_path)
        (tmp_path / f"{name}.nb").write_bytes(nb_writing.naive_parameter(name, array))
    assert_computes(proa.load(tmp_path))


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        (b"", "empty"),
        (nb_writing.naive_parameters(NETWORK)[:-1], "cut short"),
        (nb_writing.naive_parameters(NETWORK) + b"?", "left over"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_blames_the_weights_file(contents, cause, tmp_path):
    (tmp_path / "__model__.nb").write_bytes(nb_writing.naive_program(NETWORK))
    (tmp_path / "param.nb").write_bytes(contents)
    with pytest.raises(proa.ModelError, match=f"param.nb: .*{cause}"):
        proa.load(tmp_path)


def test_refuses_params_that_are_missing_or_needless():
    with pytest.raises(proa.ModelError, match="weights are missing"):
        proa.load(nb_writing.naive_program(NETWORK))
    with pytest.raises(proa.ModelError, match="holds its own weights"):
        proa.load(encode(NETWORK), params=nb_writing.naive_parameters(NETWORK))


def test_refuses_a_later_meta_version():
    with pytest.raises(proa.UnsupportedError, match="meta version 3"):
        proa.load(b"\3" + encode(NETWORK)[1:])


@pytest.mark.parametrize("meta_version", [0, 2])
def test_runs_the_block_that_an_accelerator_was_to_compile(meta_version):
    subgraph = op("subgraph", {"Inputs": "x"}, "y", sub_block=1)
    assert_computes(
        proa.load(encode(network([subgraph], WEIGHTS, {"x": X}, [[CONV]]), meta_version))
    )


@pytest.mark.parametrize("type", ["__xpu__conv2d", "graph_op", "sparse_conv2d", "subgraph"])
def test_refuses_what_only_an_accelerator_can_run(type):
    compiled = network([op(type, {"X": "x"}, "y", sub_block=7)], {}, {"x": X})
    with pytest.raises(proa.UnsupportedError, match=f"accelerator.*cannot be undone.*{type}"):
        proa.load(encode(compiled))


@pytest.mark.parametrize(
    ("reader", "x"),
    [
        (op("pool2d", {"X": "v"}, "y", pooling_type="max", ksize=[1, 1]), X),
        (op("transpose2", {"X": "v"}, "y", axis=[0, 1, 2]), X[0]),
        (op("relu", {"X": "v"}, "y"), X[0, 0] ** 2),
    ],
    ids=["image", "transposed", "matrix"],
)
def test_infers_the_rank_of_an_undeclared_input(reader, x):
    ops = [op("scale", {"X": "x"}, "v", scale=2.0), reader]
    engine = proa.load(encode(network(ops, {}, {"x": x}), meta_version=0))
    np.testing.assert_array_equal(engine.run({"x": x})["y"], 2 * x)
