"""The slow path for arrays that the native module cannot read where they lie."""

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
