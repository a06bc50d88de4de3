"""Files of named tensors."""

from collections.abc import Mapping
from typing import Any

from numpy.typing import NDArray

from proa import _core
from proa._paths import StrPath, encode_path


def read_tensors(path: StrPath) -> dict[str, NDArray[Any]]:
    """Reads a `.npy` or `.npz` file. The one array of a `.npy` file is named after its stem.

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
