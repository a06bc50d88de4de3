import shutil
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests import failures, tiny_models
from tests.build_tree import COMMAND, command, output_of, report

X = tiny_models.rows(4)


@pytest.mark.parametrize("argument", ["x=in.npy", "in.npy", "in.npz", "x=in.npz", "a=b.npy"])
def test_each_way_to_give_an_input(linear, argument):
    np.save("in.npy", X)
    np.save("a=b.npy", X)
    np.savez("in.npz", x=X)
    text = output_of(COMMAND, "run", "-i", argument, linear, "-o", "out.npy")
    assert_array_equal(np.load("out.npy"), tiny_models.linear_answer(X), strict=True)
    assert "float32  [4, 2]" in text


def test_several_inputs_and_outputs(embedding):
    ids, kinds = np.array([[0, 1, 1]]), np.array([[0, 0, 1]])
    np.save("ids.npy", ids)
    np.save("other.npy", kinds)
    result = report("run", embedding, "-i", "ids.npy", "-i", "kinds=other.npy", "-o", "out.npz")

    assert result["outputs"] == [
        {"name": "vectors", "dtype": "float32", "shape": [1, 3, 2]},
        {"name": "index", "dtype": "int64", "shape": [1, 3]},
    ]
    with np.load("out.npz") as outputs:
        assert list(outputs) == ["vectors", "index"]
        assert_array_equal(outputs["vectors"], tiny_models.WEIGHT[ids + kinds])


def test_any_file_name_works():
    folder = Path(shutil.copytree(tiny_models.PADDLE_LINEAR, "模型 🚣"))
    np.save(folder / "输入.npy", X)
    output_of(COMMAND, "run", folder, "-i", folder / "输入.npy", "-o", folder / "输出.npy")
    assert_array_equal(np.load(folder / "输出.npy"), tiny_models.linear_answer(X))


@failures.each_bad_input
def test_a_bad_input_is_explained_and_leaves_the_old_output(linear, tmp_path, case):
    np.savez("in.npz", **case.inputs)
    Path("out.npz").write_text("old")
    result = command("run", linear, "-i", "in.npz", "-o", "out.npz")
    assert (result.returncode, result.stdout) == (1, "")
    assert not failures.unmatched(case, result.stderr, tmp_path), result.stderr
    assert Path("out.npz").read_text() == "old"


@pytest.mark.parametrize(
    ("line", "status", "phrase"),
    [
        ("-i x=absent.npy", 1, "absent.npy: No such file"),
        ("-i x=linear.onnx", 1, "linear.onnx: not a .npy, .npz or .pdtensors file"),
        ("-i x=two.npz", 1, "two.npz holds 2 tensors"),
        ("-i x.npy -o absent/out.npz", 1, "absent/out.npz: No such file"),
        ("-i x.npy -o out.csv", 1, "out.csv: the extension"),
        ("-i x.npy -i x=x.npy", 2, "'x' is given twice"),
    ],
)
def test_a_bad_file_is_explained(linear, line, status, phrase):
    np.save("x.npy", X)
    np.savez("two.npz", a=X, b=X)
    result = command("run", linear, *line.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert phrase in result.stderr
