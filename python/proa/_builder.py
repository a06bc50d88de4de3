"""Networks from code."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import DTypeLike

from proa import _core
from proa._engine import Engine
from proa._errors import ModelError
from proa._info import Attributes, Size, dtype_name
from proa._options import Options, native_options

Pair: TypeAlias = int | Sequence[int]
"""For rows and then columns, or one number for both."""


class Value:
    """A tensor of a network that is being built."""

    __module__ = "proa"

    def __init__(self, native: _core.Value) -> None:
        self.native = native

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.native.info().dtype

    @property
    def shape(self) -> tuple[Size, ...]:
        """A size that varies is given by its name or formula."""
        return self.native.info().shape

    @property
    def lod_level(self) -> int:
        return self.native.info().lod_level

    def __repr__(self) -> str:
        return f"Value(dtype={self.dtype}, shape={self.shape}, lod_level={self.lod_level})"


def unwrap(value: Value | None) -> _core.Value:
    if value is None:
        return _core.Value()
    if not isinstance(value, Value):
        raise ModelError(
            f"expected a proa.Value, not {type(value).__name__}; wrap weights with constant()"
        )
    return value.native


def unwrap_all(values: Value | Sequence[Value | None]) -> list[_core.Value]:
    return [unwrap(value) for value in ([values] if isinstance(values, Value) else values)]


def _pair(value: Pair) -> list[int]:
    pair = np.ravel(value).tolist()
    if len(pair) not in (1, 2) or not all(isinstance(item, int) for item in pair):
        raise ModelError(f"expected one int or two, not {value!r}")
    return [pair[0], pair[-1]]


class Builder:
    """Makes an `Engine` from code.

    Each call checks its operands' types and shapes. If they cannot fit, it raises `ModelError` and
    leaves the network as it was. Axes may be negative. A size that is text is a name that an input
    has declared, or a formula of those, such as "2*width+1".

    A result keeps the LoD of its first ragged operand, as long as it keeps that one's first size.
    """

    __module__ = "proa"

    def __init__(self, native: _core.Builder | None = None) -> None:
        self._native = native or _core.Builder()
        self._loans = _core.Loans()

    def input(
        self, name: str, dtype: DTypeLike, shape: Sequence[Size], *, lod_level: int = 0
    ) -> Value:
        """Each name in the shape is a size that varies, and is the same wherever it is used."""
        return Value(self._native.input(name, dtype_name(dtype), shape, lod_level))

    def sparse_input(self, name: str, rows: Size, columns: Size) -> Value:
        """A matrix that runs give as one of SciPy's. Only `matmul` takes it."""
        return Value(self._native.sparse_input(name, rows, columns))

    def constant(self, weights: object) -> Value:
        """An array, `Ragged` or SciPy matrix. It is not copied, so keep it as is until `build`."""
        return Value(
            self._native.constant(
                np.asarray(weights) if isinstance(weights, np.generic) else weights, self._loans
            )
        )

    def scalar(self, value: float, dtype: DTypeLike = np.float32) -> Value:
        return Value(self._native.scalar(value, dtype_name(dtype)))

    def output(self, name: str, value: Value) -> None:
        self._native.output(name, unwrap(value))

    def build(self, **options: Unpack[Options]) -> Engine:
        """Optimizes the network and freezes it. The options are those of `load`."""
        engine = Engine(self._native.build(native_options(**options)))
        self._loans = _core.Loans()
        return engine

    def add(self, a: Value, b: Value) -> Value:
        """Broadcasts as NumPy does, as do `sub`, `mul` and `div`."""
        return Value(self._native.add(unwrap(a), unwrap(b)))

    def sub(self, a: Value, b: Value) -> Value:
        return Value(self._native.sub(unwrap(a), unwrap(b)))

    def mul(self, a: Value, b: Value) -> Value:
        return Value(self._native.mul(unwrap(a), unwrap(b)))

    def div(self, a: Value, b: Value) -> Value:
        return Value(self._native.div(unwrap(a), unwrap(b)))

    def activation(self, x: Value, name: str) -> Value:
        """Applies "relu", "hard_swish", or any `fn` of the operator Unary, such as "tanh"."""
        return Value(self._native.activation(unwrap(x), name))

    def cast(self, x: Value, dtype: DTypeLike) -> Value:
        return Value(self._native.cast(unwrap(x), dtype_name(dtype)))

    def matmul(
        self, a: Value, b: Value, *, transpose_a: bool = False, transpose_b: bool = False
    ) -> Value:
        """NumPy's matmul. One operand may be sparse; the other then has at most 2 axes."""
        return Value(self._native.matmul(unwrap(a), unwrap(b), transpose_a, transpose_b))

    def conv(
        self,
        x: Value,
        weights: Value,
        bias: Value | None = None,
        *,
        strides: Pair = 1,
        padding: Pair = 0,
        dilations: Pair = 1,
        groups: int = 1,
    ) -> Value:
        """For NCHW images, and weights [out, in / groups, rows, columns]."""
        window = _pair(strides), _pair(padding), _pair(dilations)
        return Value(self._native.conv(unwrap(x), unwrap(weights), unwrap(bias), *window, groups))

    def pool(
        self,
        x: Value,
        kind: str = "max",
        *,
        window: Pair = 2,
        strides: Pair | None = None,
        padding: Pair = 0,
    ) -> Value:
        """`kind` is "max", or "average", which leaves out the padding. Windows abut by default."""
        steps = _pair(window if strides is None else strides)
        return Value(self._native.pool(unwrap(x), kind, _pair(window), steps, _pair(padding)))

    def softmax(self, x: Value, axis: int = -1) -> Value:
        return Value(self._native.softmax(unwrap(x), axis))

    def layer_norm(
        self, x: Value, scale: Value | None = None, bias: Value | None = None, epsilon: float = 1e-5
    ) -> Value:
        """Over the last axis."""
        return Value(self._native.layer_norm(unwrap(x), unwrap(scale), unwrap(bias), epsilon))

    def reduce(self, x: Value, fn: str, axes: Sequence[int], *, keep_axes: bool = False) -> Value:
        """`fn` is "sum", "mean", "max", "min" or "product"."""
        return Value(self._native.reduce(unwrap(x), fn, axes, keep_axes))

    def reshape(self, x: Value, shape: Sequence[Size]) -> Value:
        """One size may be -1 for "the rest"."""
        return Value(self._native.reshape(unwrap(x), shape))

    def transpose(self, x: Value, permutation: Sequence[int]) -> Value:
        return Value(self._native.transpose(unwrap(x), permutation))

    def concat(self, parts: Sequence[Value], axis: int) -> Value:
        return Value(self._native.concat(unwrap_all(parts), axis))

    def slice(self, x: Value, axis: int, start: Size, end: Size, step: int = 1) -> Value:
        """Python's `start:end:step` on one axis."""
        return Value(self._native.slice(unwrap(x), axis, start, end, step))

    def gather(self, x: Value, indices: Value, axis: int = 0) -> Value:
        """NumPy's take. On axis 0, the result has the LoD of the indices."""
        return Value(self._native.gather(unwrap(x), unwrap(indices), axis))

    def sequence_pool(self, x: Value, fn: str) -> Value:
        """One row for each sequence. `fn` is "sum", "mean", "sqrt", "max", "first" or "last"."""
        return Value(self._native.sequence_pool(unwrap(x), fn))

    def ends(self, x: Value, level: int = -1) -> Value:
        """Where each sequence of a level ends, as int64. That is how operators take a LoD."""
        return Value(self._native.ends(unwrap(x), level))

    def with_lod(self, x: Value, ends: Sequence[Value]) -> Value:
        """`x` with one such vector for each level, in place of its own LoD."""
        return Value(self._native.with_lod(unwrap(x), unwrap_all(ends)))

    def apply(
        self, op: str, operands: Sequence[Value | None], attributes: Attributes | None = None
    ) -> list[Value]:
        """Any of proa's own operators, or a registered one. Returns all of its results."""
        return list(map(Value, self._native.apply(op, unwrap_all(operands), attributes or {})))

    def apply_paddle(
        self,
        op: str,
        inputs: Mapping[str, Value | Sequence[Value]],
        attributes: Attributes | None = None,
        outputs: Sequence[str] = ("Out",),
    ) -> list[Value]:
        """Any Paddle operator that proa converts. Returns a value for each of the output slots."""
        slots = {slot: unwrap_all(values) for slot, values in inputs.items()}
        return list(map(Value, self._native.apply_paddle(op, slots, attributes or {}, outputs)))
