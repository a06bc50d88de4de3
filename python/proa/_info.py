"""Descriptions of tensors and operators."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from proa._errors import UnsupportedError

Size: TypeAlias = int | str
"""A fixed size, or the name or formula of one that varies."""

Attributes: TypeAlias = Mapping[str, bool | int | float | str | Sequence[int | float | str]]


@dataclass(frozen=True, repr=False)
class TensorInfo:
    """An input or output of a model."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[Size, ...]
    """A size that varies is given by its name or formula."""
    lod_level: int = 0
    sparse: bool = False

    def __repr__(self) -> str:
        return (
            f"TensorInfo(name={self.name!r}, dtype={self.dtype}, shape={self.shape}, "
            f"lod_level={self.lod_level}{', sparse=True' if self.sparse else ''})"
        )


@dataclass(frozen=True, kw_only=True)
class Binding(TensorInfo):
    """An input or an output. They are numbered together, the inputs first."""

    index: int
    direction: Literal["input", "output"]


def tensor_info(
    name: str, dtype: str, shape: tuple[Size, ...], lod_level: int, sparse: bool
) -> TensorInfo:
    # NumPy has no bfloat16, so such tensors come and go as float32.
    return TensorInfo(
        name, np.dtype("float32" if dtype == "bfloat16" else dtype), shape, lod_level, sparse
    )


def dtype_name(dtype: DTypeLike) -> str:
    try:
        return np.dtype(dtype).name
    except TypeError:
        raise UnsupportedError(f"{dtype!r} is not a dtype") from None


def attribute_lists(attributes: Attributes) -> list[tuple[str, list[Any]]]:
    """Each attribute as a list of Python's own ints, floats or strings."""
    lists = []
    for name, value in attributes.items():
        items = [
            item.item() if isinstance(item, np.generic) else item
            for item in np.array(value, object).ravel()
        ]
        kind = float if any(isinstance(item, float) for item in items) else int
        lists.append((name, [kind(item) if isinstance(item, int) else item for item in items]))
    return lists
