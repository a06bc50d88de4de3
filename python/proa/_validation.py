"""Checks of an optimized network on its tuned kernels against the reference.

That is the same network as it was converted, on the operators' portable implementations.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeAlias, Unpack

import numpy as np
from numpy.typing import DTypeLike

from proa import _core
from proa._info import Attributes, Size, dtype_name
from proa._options import Options, native_options
from proa._paths import StrPath, encode_path

Slots: TypeAlias = Mapping[str, str | Sequence[str]]
"""The variables in each slot, by name."""

Oracle: TypeAlias = Callable[[dict[str, Any]], Mapping[str, object]]


@dataclass(frozen=True)
class Validation:
    """A validation's result, which is true if it passed."""

    passed: bool
    errors: dict[str, float]
    """For each output, the relative L2 error, or the share of integers that differ."""
    node: str
    """If it failed, the first node of the source model that differs, where one does."""
    node_error: float
    culprit: str
    """What is at fault, such as "kernel 'softmax'" or "the converter of 'prelu'"."""
    message: str
    layers: dict[str, float]
    """In int16, the worst output's error when only that layer is rounded, the largest first."""

    def __bool__(self) -> bool:
        return self.passed


def validate(
    model: StrPath,
    inputs: Mapping[str, object] | None = None,
    expected: Mapping[str, object] | None = None,
    *,
    tolerance: float | None = None,
    seed: int = 0,
    **options: Unpack[Options],
) -> Validation:
    """Validates a whole model.

    Args:
        model: As for `load`, whose options it takes too.
        inputs: Those that are not given are generated, with a size of 2 for a batch and 64 for any
            other that varies.
        expected: Outputs that take the reference's place.
        tolerance: The largest relative L2 error of a float tensor. All else must match exactly.
            By default it is 1e-4, or 1e-2 in int16, where the outputs are compared with FP32's.
        seed: For the generated inputs.
    """
    native = native_options(**options)
    return Validation(
        *_core.validate(encode_path(model), inputs or {}, expected or {}, native, tolerance, seed)
    )


class OpValidator:
    """Validates the converter of one Paddle operator, and the kernels that it comes to run on.

    Declare each variable of its input slots as an input or a parameter, and the outputs to compare.
    The options are those of `load`, where `max_batch` is the largest batch.
    """

    __module__ = "proa"

    def __init__(
        self,
        op: str,
        inputs: Slots,
        outputs: Slots,
        attributes: Attributes | None = None,
        *,
        tolerance: float | None = None,
        seed: int = 0,
        **options: Unpack[Options],
    ) -> None:
        slots = _listed(inputs), _listed(outputs)
        self._native = _core.OpValidator(
            op, *slots, attributes or {}, native_options(**options), tolerance, seed
        )

    def input(
        self,
        name: str,
        shape: Sequence[Size] = (),
        dtype: DTypeLike = np.float32,
        *,
        low: float = -1,
        high: float = 1,
        lod_level: int = 0,
        value: object = None,
    ) -> Self:
        """An input that is drawn evenly from [low, high), or else is just `value`.

        The size named "batch" is that of each validation, and other names get small random sizes.
        A ragged input has a batch of sequences, the same as others whose first size has its name.
        """
        if value is None:
            self._native.random(False, name, shape, dtype_name(dtype), low, high, lod_level)
        else:
            self._native.given(False, name, value)
        return self

    def parameter(
        self,
        name: str,
        shape: Sequence[int] = (),
        dtype: DTypeLike = np.float32,
        *,
        low: float = -1,
        high: float = 1,
        value: object = None,
    ) -> Self:
        """The same for a constant."""
        if value is None:
            self._native.random(True, name, shape, dtype_name(dtype), low, high, 0)
        else:
            self._native.given(True, name, value)
        return self

    def output(self, *names: str) -> Self:
        for name in names:
            self._native.output(name)
        return self

    def validate(self, batch: int = 1, oracle: Oracle | None = None) -> Validation:
        """Checks the converter, and then the optimizer and the kernels.

        Args:
            batch: Raises `LimitError` if it is above the largest.
            oracle: Computes the outputs from a dict of the inputs and parameters, in some other way
                than proa does. Without one, a converter is checked against the built-in one whose
                place it has taken.
        """
        return Validation(*self._native.validate(batch, oracle))


def _listed(slots: Slots) -> dict[str, list[str]]:
    return {
        slot: [names] if isinstance(names, str) else list(names) for slot, names in slots.items()
    }
