"""Batches of sequences that differ in length."""

from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from proa._errors import InputError


class Ragged:
    """Sequences that lie back to back along the first axis, with no padding: Paddle's LoD tensor.

    `offsets` has a list for each level, the outermost first. The last one says at which row each
    sequence starts, and where the last one ends: `[[0, 3, 8]]` is two sequences, of 3 and 5 rows.
    An earlier level counts the sequences of the next. Arrays are not copied, and the offsets are
    checked when they are used.
    """

    __module__ = "proa"

    def __init__(self, values: ArrayLike, offsets: Iterable[ArrayLike]) -> None:
        self._values = np.asarray(values)
        self._offsets = [_level(level) for level in offsets]
        if not self._offsets:
            raise InputError("a Ragged needs at least one level of offsets")

    @classmethod
    def from_sequences(cls, sequences: Iterable[ArrayLike]) -> "Ragged":
        """Joins one or more sequences into a batch of one level."""
        arrays = [np.asarray(sequence) for sequence in sequences]
        # An empty list has neither the dtype nor the trailing axes of the others.
        rows = [array for array in arrays if len(array)] or arrays[:1]
        if not rows:
            raise InputError("there are no sequences to take the dtype and shape from")
        return cls(np.concatenate(rows), [np.cumsum([0, *map(len, arrays)])])

    @property
    def values(self) -> NDArray[Any]:
        """The rows of all the sequences."""
        return self._values

    @property
    def offsets(self) -> list[list[int]]:
        """The offsets of each level."""
        return [level.tolist() for level in self._offsets]

    def __len__(self) -> int:
        """The number of sequences on the outermost level."""
        return max(len(self._offsets[0]) - 1, 0)

    def __iter__(self) -> Iterator[Any]:
        """Each of those: an array, or a Ragged if there are more levels."""
        for begin, end in pairwise(self._offsets[0].tolist()):
            inner = []
            for level in self._offsets[1:]:
                inner.append(level[begin : end + 1] - level[begin])
                begin, end = level[begin], level[end]
            yield Ragged(self._values[begin:end], inner) if inner else self._values[begin:end]

    def __repr__(self) -> str:
        return f"Ragged({self._values!r}, {self.offsets})"


def _level(offsets: ArrayLike) -> NDArray[Any]:
    level = np.asarray(offsets)
    if level.ndim != 1 or (level.size and level.dtype.kind not in "iu"):
        raise InputError(
            f"offsets are a list of integers per level, as in [[0, 3, 8]]; got {offsets!r}"
        )
    return np.ascontiguousarray(level, np.int32 if level.dtype == np.int32 else np.int64)
