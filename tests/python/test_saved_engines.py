"""The .proa format."""

import struct

import numpy as np
import pytest

import proa
from tests.build_tree import ROOT, command, report
from tests.data.saved import make

VERSION1 = ROOT / "tests" / "data" / "saved" / "version1.proa"
IMAGE = np.sin(np.arange(2 * 3 * 8 * 12, dtype=np.float32)).reshape(2, 3, 8, 12)
INPUTS = {"image": IMAGE, "ids": proa.Ragged([4, 0, 2], [[0, 1, 3]])}


def plain(outputs):
    return {
        name: (y.values, y.offsets) if isinstance(y, proa.Ragged) else y
        for name, y in outputs.items()
    }


@pytest.mark.parametrize("instruction_set", proa.instruction_sets())
def test_the_first_version_opens_and_computes_its_formulas(instruction_set):
    outputs = proa.load(VERSION1, instruction_set=instruction_set).run(INPUTS)

    padded = np.pad(IMAGE, [(0, 0), (0, 0), (1, 1), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (2, 3))[:, :, ::2, ::2]
    features = np.maximum(np.einsum("nchwij,ocij->nohw", windows, make.WEIGHTS), 0)
    powers = np.exp(features.reshape(2, 2, 2, 2, 3, 2).max((3, 5)))
    np.testing.assert_allclose(
        outputs["features"], powers / powers.sum(1, keepdims=True), rtol=1e-5
    )

    def step(word, h):
        given, own = make.CELL @ make.TABLE[word], make.CELL @ h
        reset, update = 1 / (1 + np.exp(-given[1:] - own[1:]))
        return update * h + (1 - update) * np.tanh(given[0] + reset * own[0])

    start = np.zeros(2)
    np.testing.assert_allclose(
        outputs["states"].values,
        [step(4, start), step(0, start), step(2, step(0, start))],
        atol=1e-6,
    )
    assert outputs["states"].offsets == [[0, 1, 3]]
    np.testing.assert_array_equal(outputs["padded"], [[make.TABLE[4], [9, 9]], make.TABLE[[0, 2]]])


def test_a_saved_engine_is_the_same_engine(tmp_path):
    engine = make.network()
    engine.save(tmp_path / "a.proa")
    for again in (proa.load(tmp_path), proa.load(engine.to_bytes())):
        assert (again.inputs, again.outputs) == (engine.inputs, engine.outputs)
        np.testing.assert_equal(plain(again.run(INPUTS)), plain(engine.run(INPUTS)))
        np.testing.assert_equal(
            plain(proa.load(again.to_bytes()).run(INPUTS)), plain(engine.run(INPUTS))
        )


def test_the_file_does_not_depend_on_the_cpu():
    files = {
        proa.load(VERSION1, instruction_set=name).to_bytes() for name in proa.instruction_sets()
    }
    assert len(files) == 1


def test_another_version_is_named(tmp_path):
    contents = bytearray(VERSION1.read_bytes())
    struct.pack_into("<Q", contents, 8, 2)
    (tmp_path / "new.proa").write_bytes(contents)
    with pytest.raises(proa.UnsupportedError, match=r"new\.proa: .*version 2 .* reads version 1"):
        proa.load(tmp_path / "new.proa")
    result = command("inspect", tmp_path / "new.proa")
    assert (result.returncode, "version 2" in result.stderr) == (1, True)


def test_every_cut_and_every_changed_byte_is_an_error():
    whole = VERSION1.read_bytes()
    for at in range(len(whole)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :]):
            with pytest.raises((proa.ModelError, proa.UnsupportedError)):
                proa.load(damaged, threads=1)


def test_the_commands_build_and_run_on_ragged_files(tmp_path):
    assert report("build", VERSION1, "-o", tmp_path / "b.proa")["bytes"] > 0
    assert command("build", VERSION1, "-o", tmp_path / "b.onnx").returncode == 2
    expected = plain(proa.load(VERSION1).run(INPUTS))
    for suffix in (".pdtensors", ".npz"):
        proa.write_tensors(given := tmp_path / f"in{suffix}", INPUTS)
        report("run", tmp_path / "b.proa", "-i", given, "-o", tmp_path / f"out{suffix}")
        np.testing.assert_equal(plain(proa.read_tensors(tmp_path / f"out{suffix}")), expected)
    shapes = ["--shape", "image=1,3,8,8", "--shape", "ids=4-30", "--sequences", "1-4"]
    assert report("bench", VERSION1, *shapes, "--runs", "3")["runs"] == 3
    with pytest.raises(proa.InputError, match="cannot hold the LoD"):
        proa.write_tensors(tmp_path / "ids.npy", {"ids": INPUTS["ids"]})


def test_a_failed_save_leaves_nothing(tmp_path):
    (tmp_path / "taken.proa").mkdir()
    with pytest.raises(proa.InputError, match="taken"):
        proa.load(VERSION1).save(tmp_path / "taken.proa")
    assert [path.name for path in tmp_path.iterdir()] == ["taken.proa"]
