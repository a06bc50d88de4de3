"""Tensors that an ONNX model keeps in other files."""

import numpy as np
import onnx
import pytest

import proa
from tests.converters import onnx_models
from tests.converters.onnx_models import node
from tests.converters.operands import floats, weights

# Large enough to be used where it was read, and not copied.
W = weights(256, 160)
B = weights(160)
X = weights(2, 256)


def save(folder, *, location="weights.bin", **options):
    folder.mkdir(parents=True, exist_ok=True)
    model, _ = onnx_models.build(node("Add", node("MatMul", floats("n", 256), W), B))
    path = folder / "model.onnx"
    onnx.save(
        model, path, save_as_external_data=True, location=location, size_threshold=0, **options
    )
    return path


def edit(path, **entries):
    """Changes where the model says that its last tensor is. None removes an entry."""
    model = onnx.load(path, load_external_data=False)
    stored = model.graph.initializer[-1].external_data
    merged = {entry.key: entry.value for entry in stored} | entries
    del stored[:]
    for key, value in merged.items():
        if value is not None:
            stored.add(key=key, value=str(value))
    path.write_bytes(model.SerializeToString())
    return path


def assert_runs(path):
    (y,) = proa.load(path).run({"x0": X}).values()
    np.testing.assert_allclose(y, X.astype(np.float64) @ W + B, 1e-5, 1e-5)


@pytest.mark.parametrize("in_one_file", [True, False])
def test_the_model_loads_by_its_file_or_its_folder(in_one_file, tmp_path):
    assert_runs(save(tmp_path, all_tensors_to_one_file=in_one_file))
    assert_runs(tmp_path)


def test_a_relative_path_works(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    save(tmp_path, location="data/weights.bin")
    monkeypatch.chdir(tmp_path)
    assert_runs("model.onnx")


def test_the_length_is_optional(tmp_path):
    assert_runs(edit(save(tmp_path), length=None))


def test_the_links_of_a_download_cache_are_followed(tmp_path):
    blobs, snapshot = tmp_path / "blobs", tmp_path / "snapshots" / "main"
    save(blobs)
    snapshot.mkdir(parents=True)
    for index, name in enumerate(["model.onnx", "weights.bin"]):
        (blobs / name).rename(blobs / str(index))
        (snapshot / name).symlink_to(f"../../blobs/{index}")
    assert_runs(snapshot)


@pytest.mark.parametrize(
    "location", ["../other/weights.bin", "ABSOLUTE", "link", "door/weights.bin"]
)
def test_a_file_outside_the_folder_is_refused(location, tmp_path):
    outside = save(tmp_path / "other").with_name("weights.bin")
    path = save(tmp_path / "model")
    path.with_name("link").symlink_to(outside)
    path.with_name("door").symlink_to(outside.parent)
    with pytest.raises(proa.ModelError, match=r"'w1': external data in .* the model's folder"):
        proa.load(edit(path, location=location.replace("ABSOLUTE", str(outside))))


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ({"offset": W.nbytes + 4}, "cut short: it has 636 of the 640 bytes"),
        ({"offset": 2**64 - 1}, "cut short: it has 0 of the 640 bytes"),
        ({"offset": -4}, "offset '-4' is not a number"),
        ({"offset": 2**64}, "is not a number"),
        ({"length": 644}, "takes 640 bytes, but its length is 644"),
        ({"length": "640 "}, "length '640 ' is not a number"),
        ({"location": None}, "must be a path"),
        ({"location": "."}, "directory"),
        ({"location": "absent.bin"}, r"absent\.bin.*No such file"),
    ],
)
def test_a_wrong_place_is_named(entries, message, tmp_path):
    with pytest.raises(proa.ModelError, match=message):
        proa.load(edit(save(tmp_path), **entries))


def test_a_model_in_memory_has_no_folder(tmp_path):
    with pytest.raises(proa.UnsupportedError, match=r"weights\.bin.*loaded from its path"):
        proa.load(save(tmp_path).read_bytes())
