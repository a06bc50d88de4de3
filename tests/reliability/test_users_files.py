"""Files as users really have them."""

import json
import os
import pickle
import shutil
import tarfile
from pathlib import Path

import numpy as np
import pytest

import proa
from tests import tiny_models
from tests.build_tree import command

X = tiny_models.rows(2)

RESAVED = {
    "BOM": lambda text: text.encode("utf-8-sig"),
    "indented": lambda text: json.dumps(json.loads(text), indent=4).encode(),
    "CRLF": lambda text: json.dumps(json.loads(text), indent="\t").replace("\n", "\r\n").encode(),
    "keys in another order": lambda text: json.dumps(
        json.loads(text, object_pairs_hook=lambda pairs: dict(reversed(pairs))), indent=8
    ).encode(),
}


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(tiny_models.PADDLE_LINEAR, tmp_path / "model")


def assert_is_clean(path):
    (y,) = proa.load(path).run({"x": X}).values()
    assert y.tolist() == tiny_models.linear_answer(X).tolist()


@pytest.mark.parametrize("resave", RESAVED.values(), ids=RESAVED)
def test_a_program_that_an_editor_has_saved(folder, resave):
    program = folder / "inference.json"
    program.write_bytes(resave(program.read_text()))
    assert_is_clean(folder)


@pytest.mark.parametrize(
    "names", [("A.JSON", "A.PDIPARAMS"), ("inference (1).json", "inference.pdiparams")]
)
def test_renamed_files(folder, names):
    files = [folder / "inference.json", folder / "inference.pdiparams"]
    for path in [
        folder,
        *[file.rename(folder / name) for file, name in zip(files, names, strict=True)],
    ]:
        assert_is_clean(path)


def test_loading_writes_nothing_so_a_folder_may_be_read_only(folder):
    os.utime(folder, (0, 0))
    folder.chmod(0o555)
    assert_is_clean(folder)
    # Root may write there all the same, but that would show.
    assert folder.stat().st_mtime == 0
    folder.chmod(0o755)


def test_tensor_files_in_capitals_and_in_any_order(folder, tmp_path):
    with (tmp_path / "X.NPZ").open("wb") as file:
        np.savez_compressed(file, x=np.asfortranarray(X).astype(">f4"))
    assert (
        command("run", folder, "-i", tmp_path / "X.NPZ", "-o", tmp_path / "Y.NPY").returncode == 0
    )
    assert np.load(tmp_path / "Y.NPY").tolist() == tiny_models.linear_answer(X).tolist()


def test_an_unopened_archive_is_named(folder, tmp_path):
    with tarfile.open(path := tmp_path / "model_infer.tar", "w") as archive:
        archive.add(folder, "model_infer")
    with pytest.raises(proa.ModelError, match=r"model_infer\.tar.*unpack"):
        proa.load(path)


def test_a_checkpoint_is_named_and_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "unpickled",)

    (path := tmp_path / "best.pdparams").write_bytes(pickle.dumps(Trap()))
    with pytest.raises(proa.ModelError, match="training state"):
        proa.load(path)
    assert list(tmp_path.iterdir()) == [path]


def test_another_models_weights_are_named(folder):
    weights = folder / "inference.pdiparams"
    weights.write_bytes(weights.read_bytes() * 2)
    with pytest.raises(proa.ModelError, match="another model's weights"):
        proa.load(folder)
