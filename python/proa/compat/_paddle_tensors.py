"""Paddle's two kinds of tensor: a predictor's handles, and `paddle.Tensor`."""

from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from proa._errors import InputError, UnsupportedError
from proa._info import TensorInfo
from proa._ragged import Ragged
from proa.compat._absent import RefusesTheRest


class DataType(IntEnum):
    FLOAT32 = 0
    INT64 = 1
    INT32 = 2
    UINT8 = 3
    INT8 = 4
    FLOAT16 = 5
    BOOL = 6
    FLOAT64 = 7
    BFLOAT16 = 8


class EagerTensor(RefusesTheRest):
    """`paddle.Tensor`, as far as `Predictor.run` takes and returns it. It has no arithmetic."""

    def __init__(self, values: NDArray[Any]) -> None:
        self._values = values

    @property
    def shape(self) -> list[int]:
        return list(self._values.shape)

    def numpy(self) -> NDArray[Any]:
        return self._values.copy()

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self._values, dtype)

    def __repr__(self) -> str:
        return f"Tensor(shape={self.shape}, dtype={self._values.dtype})"


class Tensor(RefusesTheRest):
    """A handle to an input or output of a predictor. It stays valid from run to run."""

    def __init__(self, info: TensorInfo) -> None:
        self._info = info
        self._values: NDArray[Any] | None = None
        self._shape = [0]
        self._lod: list[list[int]] = []

    def reshape(self, shape: Sequence[int]) -> None:
        """Optional, since `copy_from_cpu` takes the array's own shape."""
        self._shape = list(shape)

    def copy_from_cpu(self, data: NDArray[Any]) -> None:
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu takes a NumPy array, not {type(data).__name__}")
        self._hold(np.array(data, order="C"))

    def share_external_data(self, data: EagerTensor) -> None:
        if not isinstance(data, EagerTensor):
            raise TypeError(f"expected a paddle.Tensor, not {type(data).__name__}")
        self._hold(data._values)

    def copy_to_cpu(self) -> NDArray[Any]:
        return self._array().copy()

    def set_lod(self, lod: Iterable[Iterable[int]]) -> None:
        self._lod = [list(level) for level in lod]

    def lod(self) -> list[list[int]]:
        return [list(level) for level in self._lod]

    def shape(self) -> list[int]:
        return list(self._shape)

    def type(self) -> DataType:
        dtype = self._info.dtype if self._values is None else self._values.dtype
        if dtype.name.upper() not in DataType.__members__:
            raise UnsupportedError(f"{self._info.name!r} is {dtype}, which has no DataType")
        return DataType[dtype.name.upper()]

    def __repr__(self) -> str:
        return f"Tensor(name={self._info.name!r}, shape={self._shape}, lod={self._lod})"

    def _hold(self, values: NDArray[Any]) -> None:
        self._values, self._shape = values, list(values.shape)

    def _array(self) -> NDArray[Any]:
        if self._values is None:
            raise InputError(
                f"{self._info.name!r} holds nothing yet: copy_from_cpu fills an input, and run "
                "an output"
            )
        try:
            return self._values.reshape(self._shape)
        except ValueError:
            raise InputError(
                f"{self._info.name!r} was reshaped to {self._shape}, but holds an array of "
                f"shape {list(self._values.shape)}"
            ) from None

    def _as_input(self) -> NDArray[Any] | Ragged:
        return Ragged(self._array(), self._lod) if self._lod else self._array()

    def _take_output(self, output: NDArray[Any] | Ragged) -> None:
        self._hold(output.values if isinstance(output, Ragged) else output)
        self._lod = output.offsets if isinstance(output, Ragged) else []
