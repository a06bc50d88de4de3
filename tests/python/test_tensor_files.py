"""NumPy writes what proa reads, and reads what proa writes."""

import io
import struct
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import proa

CODES = ["b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8"]
SHAPES = [(), (0,), (5,), (2, 0, 3), (2, 3, 4), (1, 2) * 4]
ARRAYS = {
    "/head/Sigmoid_output_0": np.arange(6, dtype=np.float32).reshape(2, 3),
    "名字 with spaces.npy": np.array(True),
    "/" + "long" * 200: np.zeros(100_000, np.int64),
    "empty": np.ones((0, 2)),
}


def sample(shape, dtype):
    return np.arange(np.prod(shape, dtype=int)).reshape(shape).astype(dtype)


def npy(array, **options):
    file = io.BytesIO()
    np.lib.format.write_array(file, array, **options)
    return file.getvalue()


def npz(save=np.savez, **arrays):
    file = io.BytesIO()
    save(file, **arrays)
    return file.getvalue()


@pytest.fixture
def read(tmp_path):
    def read_contents(contents):
        (tmp_path / "x.npy").write_bytes(contents)
        return proa.read_tensors(tmp_path / "x.npy")

    return read_contents


def assert_same(actual, expected):
    assert list(actual) == list(expected)
    for name, array in expected.items():
        assert_array_equal(actual[name], array, strict=True)


@pytest.mark.parametrize("code", CODES)
def test_reads_each_dtype_in_any_order(read, code):
    for shape in SHAPES:
        expected = sample(shape, code)
        for byte_order in "<>":
            for axis_order in "CF":
                stored = expected.astype(byte_order + code, order=axis_order)
                assert_same(read(npy(stored)), {"x": expected})


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_reads_each_header_version(read, version):
    array = sample((2, 3), "f4")
    assert_same(read(npy(array, version=version)), {"x": array})


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("arrays", [ARRAYS, {}], ids=["some", "none"])
def test_reads_archives(read, save, arrays):
    assert_same(read(npz(save, **arrays)), arrays)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_reads_zip64(read, monkeypatch, save):
    # zipfile then writes the records that it would for an archive of over 4 GiB.
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    contents = npz(save, **ARRAYS)
    assert b"PK\x06\x06" in contents
    assert_same(read(contents), ARRAYS)


@pytest.mark.parametrize("code", CODES)
def test_numpy_reads_what_is_written(tmp_path, code):
    for shape in SHAPES:
        array = sample(shape, code).T
        proa.write_tensors(tmp_path / "x.npy", {"any name": array})
        assert_array_equal(np.load(tmp_path / "x.npy"), array, strict=True)


@pytest.mark.parametrize("arrays", [ARRAYS, {}], ids=["some", "none"])
def test_numpy_reads_written_archives(tmp_path, arrays):
    proa.write_tensors(tmp_path / "x.npz", arrays)
    with np.load(tmp_path / "x.npz") as archive:
        assert_same(archive, arrays)
    assert_same(proa.read_tensors(tmp_path / "x.npz"), arrays)


def with_claimed_size(archive, size):
    field = archive.rindex(b"PK\x01\x02") + 24
    return archive[:field] + struct.pack("<I", size) + archive[field + 4 :]


ONES = np.ones(4, np.float32)
REFUSED = {
    "objects": (npy(np.array([{}])), "pickles"),
    "objects in an archive": (npz(boxes=np.array([{}])), "array 'boxes'.*pickles"),
    "records": (npy(np.zeros(1, [("a", "f4")])), "structured"),
    "complex": (npy(ONES.astype("c8")), "'<c8' is not supported"),
    "nine axes": (npy(np.ones([1] * 9)), "more than 8 axes"),
    "foreign": (b"x,y\n1,2\n", "not a .npy, .npz or .pdtensors file"),
    "cut data": (npy(ONES)[:-1], "cut short: the data needs 16 bytes, and 15 are left"),
    "cut archive": (npz(a=ONES)[:-30], "cut short"),
    "flipped bit": (npz(a=ONES).replace(b"\x80\x3f", b"\x81\x3f", 1), "array 'a'.*CRC"),
    "inflated claim": (with_claimed_size(npz(np.savez_compressed, a=ONES), 2**31), "claims"),
    "same name twice": (npz(aaa=ONES, bbb=ONES).replace(b"bbb", b"aaa"), "two arrays.*'aaa'"),
}


@pytest.mark.parametrize(("contents", "pattern"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_explained(read, contents, pattern):
    with pytest.raises(proa.InputError, match=f"x.npy: .*{pattern}"):
        read(contents)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(proa.InputError, match=r"absent\.npz: No such file"):
        proa.read_tensors(tmp_path / "absent.npz")
    with pytest.raises(proa.InputError, match=r"absent/x\.npz: No such file"):
        proa.write_tensors(tmp_path / "absent" / "x.npz", {})


@pytest.mark.parametrize(
    ("name", "tensors", "pattern"),
    [
        ("x.npy", {"a": ONES, "b": ONES}, "holds one tensor, not 2"),
        ("x.txt", {"a": ONES}, "must be .npy, .npz or .pdtensors"),
        ("x.npz", {"a\0b": ONES}, "null character"),
        ("x.npz", {"a" * 70_000: ONES}, "cannot be added"),
    ],
    ids=["too many", "extension", "null", "long name"],
)
def test_a_failed_write_leaves_the_old_file(tmp_path, name, tensors, pattern):
    (tmp_path / name).write_text("old")
    with pytest.raises(proa.InputError, match=pattern):
        proa.write_tensors(tmp_path / name, tensors)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {name: "old"}


def test_paddle_tensors_go_through_a_stream_one_by_one():
    stream = io.BytesIO()
    proa.write_tensor(stream, "Hello", proa.Ragged(np.array([[6, 8]], np.int32), [[0, 1]]))
    expected = struct.pack("<IQ5sQQ2QQ2iiQ2i", 0, 5, b"Hello", 1, 16, 0, 1, 2, 1, 2, 2, 8, 6, 8)
    assert stream.getvalue() == expected
    proa.write_tensor(stream, "", np.float32([[1, 2], [3, 4]]).T)

    stream.seek(0)
    name, ragged = proa.read_tensor(stream)
    assert (name, ragged.values.tolist(), ragged.offsets) == ("Hello", [[6, 8]], [[0, 1]])
    assert proa.read_tensor(stream)[1].tolist() == [[1, 3], [2, 4]]
    with pytest.raises(proa.InputError, match="cut short"):
        proa.read_tensor(stream)


@pytest.mark.parametrize(
    ("size", "stored", "message"),
    [(2, 4, "takes 8 bytes, but 4"), (2**30, 2**32, "cut short"), (-1, 0, "negative")],
)
def test_a_paddle_tensors_lengths_are_checked(size, stored, message):
    record = struct.pack("<IQQQiiQ", 0, 0, 0, 1, size, 0, stored) + bytes(8)
    with pytest.raises(proa.InputError, match=message):
        proa.read_tensor(io.BytesIO(record))
