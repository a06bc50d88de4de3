"""Help for the native module, with values that are not plain arrays which it can read in place."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from proa._errors import InputError

_DLPACK_CPU = 1


def native_copy(name: str, value: Any) -> NDArray[Any]:
    """Copies a byte-swapped or misaligned array, and explains why anything else is refused."""
    if hasattr(value, "__dlpack_device__") and value.__dlpack_device__()[0] != _DLPACK_CPU:
        raise InputError(f"{name!r} is in another device's memory; copy it to the CPU first")
    try:
        array = value if isinstance(value, np.ndarray) else np.asarray(memoryview(value))
    except (TypeError, ValueError, BufferError):
        raise InputError(
            f"{name!r} is a {type(value).__name__} that offers no data through DLPack or the "
            "buffer protocol; pass a NumPy array"
        ) from None
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise InputError(f"{name!r} has dtype {array.dtype}, which proa does not support")
    return np.array(array, dtype=array.dtype.newbyteorder("="), order="C")


def sparse_parts(
    name: str, matrix: Any
) -> tuple[bool, int, int, NDArray[Any], NDArray[Any], NDArray[Any]]:
    """Whether a SciPy matrix is CSR, its shape and its arrays, uncopied where they fit."""
    if len(matrix.shape) != 2 or matrix.dtype.kind not in "biuf":
        raise InputError(
            f"{name!r} must be a matrix of real numbers, but is {matrix.dtype} {matrix.shape}"
        )
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsr()
    if len(matrix.data) != len(matrix.indices):
        raise InputError(
            f"{name!r} has {len(matrix.data)} values for {len(matrix.indices)} indices"
        )
    rows, columns = matrix.shape
    return (
        matrix.format == "csr",
        rows,
        columns,
        np.ascontiguousarray(matrix.indptr),
        np.ascontiguousarray(matrix.indices),
        np.ascontiguousarray(matrix.data, np.float32),
    )
