"""What users get wrong, and what the error must tell them, in Python and on the command line."""

import re
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper

import proa
from tests import tiny_models


@dataclass
class BadModel:
    make: Callable[[Path], Path]
    """Makes the model in an empty folder, and returns the path to load."""
    patterns: list[str]
    error: type[proa.Error] = proa.ModelError


@dataclass
class BadInput:
    """Inputs for `tiny_models.linear`."""

    inputs: dict[str, np.ndarray]
    patterns: list[str]


def written(path, contents):
    path.write_bytes(contents)
    return path


def cut_onnx(folder):
    whole = tiny_models.linear().SerializeToString()
    return written(folder / "cut.onnx", whole[: len(whole) // 2])


def onnx_without_weights(folder):
    path = folder / "model.onnx"
    options = {"save_as_external_data": True, "location": "weights.bin", "size_threshold": 0}
    onnx.save(tiny_models.linear(), path, **options)
    (folder / "weights.bin").unlink()
    return path


def paddle_without_weights(folder):
    shutil.copy(tiny_models.PADDLE_LINEAR / "inference.json", folder)
    return folder


def paddle_with_cut(name):
    def make(folder):
        shutil.copytree(tiny_models.PADDLE_LINEAR, folder, dirs_exist_ok=True)
        return written(folder / name, (folder / name).read_bytes()[:-10]).parent

    return make


def unknown_operators(folder):
    nodes = [helper.make_node("Frob", ["x"], ["t"]), helper.make_node("Twiddle", ["t"], ["y"])]
    ends = [tiny_models.tensor("x", [1])], [tiny_models.tensor("y", [1])]
    return tiny_models.save(tiny_models.model(nodes, *ends), folder / "model.onnx")


def two_models(folder):
    tiny_models.save(tiny_models.linear(), folder / "first.onnx")
    tiny_models.save(tiny_models.embedding(), folder / "second.onnx")
    return folder


CUT = "cut|truncated|ends"
FOREIGN = "not an? .*model"
PICTURE = b"\x89PNG\r\n\x1a\n" + bytes(range(256))

BAD_MODELS = {
    "missing": BadModel(lambda folder: folder / "absent.onnx", ["absent.onnx", "(?i)no such file"]),
    "empty folder": BadModel(lambda folder: folder, ["no .*model"]),
    "empty file": BadModel(lambda folder: written(folder / "m.onnx", b""), ["m.onnx", "empty"]),
    "picture": BadModel(lambda folder: written(folder / "m.onnx", PICTURE), ["m.onnx", FOREIGN]),
    "other JSON": BadModel(lambda folder: written(folder / "m.json", b"{}"), ["m.json", FOREIGN]),
    "cut ONNX": BadModel(cut_onnx, ["cut.onnx", CUT]),
    "cut program": BadModel(paddle_with_cut("inference.json"), ["inference.json", CUT]),
    "cut weights": BadModel(paddle_with_cut("inference.pdiparams"), ["inference.pdiparams", CUT]),
    "no ONNX weights": BadModel(onnx_without_weights, ["weights.bin"]),
    "no Paddle weights": BadModel(paddle_without_weights, ["inference.pdiparams", "weights"]),
    "two models": BadModel(two_models, ["first.onnx", "second.onnx"]),
    "unknown operators": BadModel(unknown_operators, ["Frob", "Twiddle"], proa.UnsupportedError),
}

X = tiny_models.rows(2)

BAD_INPUTS = {
    "none": BadInput({}, ["'x'", "missing"]),
    "wrong name": BadInput({"image": X}, ["'image'", r"\bx\b"]),
    "one too many": BadInput({"x": X, "mask": X}, ["'mask'"]),
    "wrong rank": BadInput({"x": X[None]}, ["'x'", r"\[1, 2, 3\]", r"\[batch, 3\]|rank 2|2 axes"]),
    "wrong size": BadInput({"x": np.ones((2, 5), np.float32)}, ["'x'", r"\b5\b", r"\b3\b"]),
    "integers for floats": BadInput({"x": X.astype(np.uint8)}, ["'x'", "uint8", "float32"]),
}

each_bad_model = pytest.mark.parametrize("case", BAD_MODELS.values(), ids=BAD_MODELS)
each_bad_input = pytest.mark.parametrize("case", BAD_INPUTS.values(), ids=BAD_INPUTS)


def unmatched(case, message, folder):
    """The case's patterns that the message lacks. The folder's name may not supply them."""
    return [p for p in case.patterns if not re.search(p, message.replace(str(folder), ""))]
