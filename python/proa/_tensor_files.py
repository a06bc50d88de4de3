"""Files and streams of named tensors."""

from collections.abc import Mapping
from typing import Any, BinaryIO

from proa import _core
from proa._paths import StrPath, encode_path


def read_tensors(path: StrPath) -> dict[str, Any]:
    """Reads a `.npy`, `.npz` or `.pdtensors` file, as arrays, or a `Ragged` where there is a LoD.

    The one array of a `.npy` file is named after its stem. Several tensors without names become
    "arr_0", "arr_1" and so on.

    Raises:
        InputError: The file is missing or damaged, or holds Python objects.
    """
    return _core.read_tensors(encode_path(path))


def write_tensors(path: StrPath, tensors: Mapping[str, object]) -> None:
    """Writes the format that the extension names, and replaces an existing file atomically.

    Raises:
        InputError: The file cannot be written, or its format cannot hold the tensors.
    """
    _core.write_tensors(encode_path(path), tensors)


def read_tensor(stream: BinaryIO) -> tuple[str, Any]:
    """Reads one PaddleTensor, and no further. Returns its name, and an array or a `Ragged`."""
    return _core.read_tensor(stream)


def write_tensor(stream: BinaryIO, name: str, tensor: object) -> None:
    """Writes one PaddleTensor, byte for byte as Paddle does."""
    stream.write(_core.serialize_tensor({name: tensor}))
