"""Users' converters, operators, kernels and plugins, and the validation of whole models."""

import json

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

import proa
from tests.build_tree import ROOT, command, output_of, report

X = np.random.default_rng(0).standard_normal((2, 4), dtype=np.float32)


def onnx_file(folder, *nodes):
    """A model from `x` [batch, 4] to the last node's output, with a constant `w` [4, 4]."""
    x = helper.make_tensor_value_info("x", TensorProto.FLOAT, ["batch", 4])
    y = helper.make_tensor_value_info(nodes[-1].output[0], TensorProto.FLOAT, None)
    w = numpy_helper.from_array(np.arange(16, dtype=np.float32).reshape(4, 4) / 16, "w")
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("example", 1)]
    model = helper.make_model(helper.make_graph(nodes, "net", [x], [y], [w]), opset_imports=opsets)
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


@pytest.fixture
def shifted(tmp_path):
    return onnx_file(tmp_path, helper.make_node("Shift", ["x"], ["y"], domain="example", by=2.5))


def convert_shift(op, b):
    op.set_output(0, b.add(op.input(0), b.scalar(op.attribute("by", 0))))


def test_a_converter_serves_while_it_is_registered(shifted):
    with proa.register_converter("onnx", "example.Shift", convert_shift):
        engine = proa.load(shifted)
    np.testing.assert_array_equal(engine.run({"x": X})["y"], X + 2.5)
    with pytest.raises(proa.UnsupportedError, match=r"example\.Shift"):
        proa.load(shifted)


@pytest.mark.parametrize(
    ("converter", "message"),
    [
        (lambda op, b: op.set_output(0, op.input(0)), "by"),
        (lambda op, b: op.input("X"), "position"),
        (lambda op, b: b.output("z", op.input(0)), "cannot add"),
        (lambda op, b: 1 / 0, "(?s)Shift.*ZeroDivisionError"),
    ],
)
def test_a_faulty_converter_fails_the_load(shifted, converter, message):
    with (
        proa.register_converter("onnx", "example.Shift", converter),
        pytest.raises(proa.Error, match=message),
    ):
        proa.load(shifted)


def test_what_a_converter_keeps_is_harmless(shifted):
    kept = []
    with proa.register_converter(
        "onnx", "example.Shift", lambda *a: (kept.extend(a), convert_shift(*a))
    ):
        proa.load(shifted)
    for use in (lambda: kept[0].input(0), lambda: kept[1].scalar(1)):
        with pytest.raises(proa.ModelError, match="has returned"):
            use()


def test_a_converter_of_an_unknown_pir_operator_goes_by_positions(tmp_path):
    source = ROOT / "tests" / "data" / "linear"
    program = (source / "inference.json").read_text()
    assert '"1.add"' in program
    (tmp_path / "m.json").write_text(program.replace('"1.add"', '"3.plus"'))
    (tmp_path / "m.pdiparams").write_bytes((source / "inference.pdiparams").read_bytes())
    with proa.register_converter(
        "paddle", "custom_op.plus", lambda op, b: op.set_output(0, b.add(op.input(0), op.input(1)))
    ):
        engine = proa.load(tmp_path)
    (x,) = engine.inputs
    inputs = {x.name: np.ones([size if isinstance(size, int) else 2 for size in x.shape])}
    np.testing.assert_equal(engine.run(inputs), proa.load(source).run(inputs))


def test_an_operator_of_the_users_is_validated_saved_and_needed_again():
    def convert(op, b):
        op.set_output("Out", b.apply("Repeat", [op.input("X")], {"times": op.attribute("times")}))

    with (
        proa.register_operator(
            "Repeat",
            lambda x, a: [(x[0].dtype, [f"{a['times']}*({x[0].shape[0]})", *x[0].shape[1:]])],
            lambda x, a: [np.repeat(x[0], a["times"], 0)],
        ),
        proa.register_converter("paddle", "repeat_rows", convert),
    ):
        validator = proa.OpValidator("repeat_rows", {"X": "x"}, {"Out": "y"}, {"times": 3})
        validator.input("x", ["batch", 4]).output("y")
        assert validator.validate(5, lambda t: {"y": t["x"][np.arange(15) // 3]})
        with proa.register_kernel(
            proa.Kernel("Repeat", "tiles"), lambda x, a: [np.tile(x[0], (3, 1))]
        ):
            assert [kernel.name for kernel in proa.find_kernels("Repeat")] == ["tiles", "portable"]
            assert validator.validate(5).culprit == "kernel 'tiles'"

        b = proa.Builder()
        b.output("y", b.apply("Repeat", [b.input("x", np.float32, ["n", 4])], {"times": 2})[0])
        saved = b.build().to_bytes()
        np.testing.assert_array_equal(proa.load(saved).run({"x": X})["y"], np.repeat(X, 2, 0))
    with pytest.raises(proa.UnsupportedError, match="no operator 'Repeat'"):
        proa.load(saved)


def test_kernels_are_found_and_run_alone():
    assert [
        k.name
        for k in proa.find_kernels("Conv", device="cpu", precision="fp32", layout="channels-last")
    ] == [
        "depthwise",
        "winograd",
        "wide-winograd",
        "conv",
    ]
    w = np.ones((4, 3), np.float32)
    for kernel in proa.find_kernels("Linear", device="cpu", precision="fp32"):
        y = kernel.run([X, w, None], {"epilogue.activation.fn": "tanh"}, threads=1)["0"]
        np.testing.assert_allclose(y, np.tanh(X @ w), rtol=1e-5)
    with pytest.raises(proa.UnsupportedError, match="does not cover"):
        proa.Kernel("Conv", "winograd", layout="channels-last").run(
            [X.reshape(1, 1, 2, 4), w[None, None]]
        )
    with pytest.raises(proa.UnsupportedError, match="precision int4"):
        proa.find_kernel("Conv", precision="int4")


@pytest.fixture(scope="module")
def plugin(tmp_path_factory):
    def compile(*edits):
        folder = tmp_path_factory.mktemp("plugin")
        source = (ROOT / "examples" / "plugin" / "scaled_sum.c").read_text()
        for old, new in edits:
            assert old in source
            source = source.replace(old, new)
        (folder / "plugin.c").write_text(source)
        output_of(
            "cc",
            "-std=c99",
            "-shared",
            "-fPIC",
            f"-I{ROOT}/include",
            "plugin.c",
            "-oplugin.so",
            cwd=folder,
        )
        return folder / "plugin.so"

    return compile


def test_a_plugin_adds_an_operator(plugin, tmp_path):
    library = plugin()
    with proa.load_plugin(library):
        b = proa.Builder()
        x = b.input("x", np.float32, ["n"])
        with pytest.raises(proa.ModelError, match="ScaledSum: it takes two"):
            b.apply("ScaledSum", [x])
        b.output("y", b.apply("ScaledSum", [x, x], {"scale": 0.5})[0])
        b.build().save(tmp_path / "sum.proa")
    np.save(tmp_path / "x.npy", values := np.arange(50_000, dtype=np.float32))
    report(
        "run",
        "--plugin",
        library,
        tmp_path / "sum.proa",
        "-i",
        tmp_path / "x.npy",
        "-o",
        tmp_path / "y.npy",
    )
    np.testing.assert_array_equal(np.load(tmp_path / "y.npy"), 1.5 * values)


def test_a_library_that_is_no_plugin_of_this_version_is_refused(plugin, tmp_path):
    with pytest.raises(proa.UnsupportedError, match=r"version 7 .* version 1"):
        proa.load_plugin(plugin(("{PROA_PLUGIN_VERSION,", "{7,")))
    with pytest.raises(proa.InputError, match="does not export proa_plugin"):
        proa.load_plugin(plugin(("proa_plugin(", "other(")))
    with pytest.raises(proa.InputError, match=r"missing\.so"):
        proa.load_plugin(tmp_path / "missing.so")


@pytest.fixture
def layers(tmp_path):
    names = ["MatMul", "Tanh", "Add", "Softmax", "MatMul", "Sigmoid"]
    extra = {"MatMul": ["w"], "Add": ["x"]}
    nodes = [
        helper.make_node(
            op, [f"v{i}" if i else "x", *extra.get(op, [])], [f"v{i + 1}"], f"layer{i}"
        )
        for i, op in enumerate(names)
    ]
    return onnx_file(tmp_path, *nodes)


def test_validation_names_the_first_node_that_differs(layers):
    assert proa.validate(layers)
    with proa.register_kernel(proa.Kernel("Softmax", "lazy"), lambda x, attributes: x):
        result = proa.validate(layers, {"x": X})
    assert not result
    assert "layer3" in result.node
    assert (result.culprit, result.node_error > 0.1) == ("kernel 'lazy'", True)


def test_the_command_names_a_plugins_wrong_kernel(layers, plugin):
    own = '"Binary", "sum", "cpu", "fp32", "row-major", run'
    source = (ROOT / "examples" / "plugin" / "scaled_sum.c").read_text()
    fields = source[
        source.index('.op = "ScaledSum"') : source.index("};\n  static const ProaPlugin")
    ]
    assert report("validate", layers, "--plugin", plugin((fields, own)))["passed"]
    result = command(
        "validate",
        layers,
        "--plugin",
        plugin((fields, own), ("a[i] +", "a[i] -")),
        "--shape",
        "3,4",
    )
    assert result.returncode == 1
    assert "layer2" in result.stderr
    assert "kernel 'sum'" in result.stderr


def test_the_command_compares_with_saved_outputs(layers, tmp_path):
    np.save(tmp_path / "x.npy", X)
    given = ["-i", tmp_path / "x.npy", "--expect", tmp_path / "y.npz"]
    y = proa.load(layers).run({"x": X})["v6"]
    np.savez(tmp_path / "y.npz", v6=y)
    assert report("validate", layers, *given)["outputs"] == [{"name": "v6", "error": 0}]
    np.savez(tmp_path / "y.npz", v6=y * 1.01)
    result = command("validate", layers, *given, "--json")
    assert result.returncode == 1
    assert json.loads(result.stdout)["outputs"][0]["error"] == pytest.approx(0.01, rel=0.02)
    assert command("validate", layers, *given, "--tolerance", "0.02").returncode == 0
