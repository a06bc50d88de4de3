"""What it means for two engines to give the same answer."""

import math
from collections.abc import Sequence

import numpy as np

from bench.zoo.inputs import Array

TOLERANCE = 1e-4


class DisagreementError(Exception):
    """Two engines gave different answers to one input."""


def relative_error(actual: Array, expected: Array) -> float:
    """The L2 norm of the difference, over that of `expected`. NaN if either holds a NaN."""
    wide = expected.astype(np.float64)
    difference = math.sqrt(np.square(actual - wide).sum())
    norm = math.sqrt(np.square(wide).sum())
    if norm == 0:
        return 0.0 if difference == 0 else math.inf
    return difference / norm


def require_agreement(
    actual: Sequence[Array], expected: Sequence[Array], context: str, tolerance: float = TOLERANCE
) -> float:
    """Returns the largest error of any output, having checked it, and their shapes and dtypes."""
    if len(actual) != len(expected):
        raise DisagreementError(f"{context}: {len(actual)} outputs against {len(expected)}")
    largest = 0.0
    for index, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        where = f"{context}: output {index}"
        if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
            raise DisagreementError(
                f"{where} is {ours.dtype}{list(ours.shape)} against "
                f"{theirs.dtype}{list(theirs.shape)}"
            )
        error = relative_error(ours, theirs)
        if not error <= tolerance:  # Spelled this way, NaN fails too.
            raise DisagreementError(
                f"{where} differs by {error:.1e} (relative L2; the limit is {tolerance:.0e})"
            )
        largest = max(largest, error)
    return largest
