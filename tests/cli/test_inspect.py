import json
import re

from onnx import helper

import proa
from tests import tiny_models
from tests.build_tree import COMMAND, command, output_of, report


def test_reports_the_model(linear):
    assert report("inspect", linear) == {
        "format": "onnx",
        "parameters": 8,
        "parameter_bytes": 32,
        "inputs": [
            {
                "name": "x",
                "dtype": "float32",
                "shape": ["batch", 3],
                "lod_level": 0,
                "sparse": False,
            }
        ],
        "outputs": [
            {
                "name": "y",
                "dtype": "float32",
                "shape": ["batch", 2],
                "lod_level": 0,
                "sparse": False,
            }
        ],
        "operators": {"Add": 1, "MatMul": 1},
        "metadata": {},
    }


def test_prints_the_same_for_people(linear):
    text = output_of(COMMAND, "inspect", linear)
    assert "onnx, 8 parameters" in text
    assert re.search(r"^Input +x +float32 +\[batch, 3\]$", text, re.MULTILINE)
    assert re.search(r"^MatMul +1$", text, re.MULTILINE)


def test_the_plan_shows_what_was_fused(convolution):
    plan = report("inspect", convolution, "--plan")["plan"]
    (fused,) = (stage for stage in plan if "relu" in stage["operation"].lower())
    assert "conv" in fused["operation"].lower()
    assert fused["operation"] in output_of(COMMAND, "inspect", convolution, "--plan")


def test_long_metadata_is_whole_only_in_json(tmp_path):
    model = tiny_models.linear()
    helper.set_model_props(model, {"character": "a\n" * 500})
    path = tiny_models.save(model, tmp_path / "m.onnx")
    assert "character  (1000 bytes)" in output_of(COMMAND, "inspect", path)
    assert report("inspect", path)["metadata"] == {"character": "a\n" * 500}


def test_a_name_cannot_drive_the_terminal_or_break_the_json(tmp_path):
    name = '\x1b[2J\n\x9b\u202e"字#'
    path = tmp_path / "m.onnx"
    contents = tiny_models.linear(x=name).SerializeToString()
    path.write_bytes(contents.replace("字#".encode(), "字".encode() + b"\xff"))

    escaped = r'\x1b[2J\n\x9b\u202e"字\xff'
    assert escaped in output_of(COMMAND, "inspect", path)
    assert escaped in command("run", path).stderr
    as_json = output_of(COMMAND, "inspect", path, "--json")
    assert as_json.isascii()
    assert json.loads(as_json)["inputs"][0]["name"] == name.replace("#", "\ufffd")


def test_ops_lists_operators_and_kernels():
    ops = report("ops")
    assert "Conv" in ops["operators"]["onnx"]
    assert "conv2d" in ops["operators"]["paddle"]
    assert "Conv" in {kernel["op"] for kernel in ops["kernels"]}
    assert ops["instruction_sets"] == proa.instruction_sets()
    words = set(output_of(COMMAND, "ops").split())
    assert all(words >= set(names) for names in ops["operators"].values())
