"""Converters for operators of a user's own."""

from collections.abc import Callable, Sequence
from typing import Any

from proa import _core
from proa._builder import Builder, Value, unwrap_all
from proa._registration import Registration


class SourceOp:
    """One operator of a model that is being loaded. It is valid only while its converter runs.

    Paddle's slots have names, such as "X". Those of ONNX, and of a PIR operator that proa does not
    know, are their positions.
    """

    __module__ = "proa"

    def __init__(self, native: _core.SourceOp) -> None:
        self._native = native

    def input(self, slot: str | int) -> Value:
        """Raises `ModelError` unless the slot holds one tensor."""
        return Value(self._native.input(str(slot)))

    def inputs(self, slot: str | int) -> list[Value]:
        """Empty if the slot is."""
        return list(map(Value, self._native.inputs(str(slot))))

    def attribute(self, name: str, default: Any = None) -> Any:
        """A list of one is that one item, and a boolean is an int."""
        found = self._native.find(name)
        return default if found is None else found

    def set_output(self, slot: str | int, value: Value | Sequence[Value]) -> None:
        self._native.set_outputs(str(slot), unwrap_all(value))


def register_converter(
    format: str, op: str, converter: Callable[[SourceOp, Builder], None]
) -> Registration:
    """Adds a converter, which takes the place of any built-in one.

    Args:
        format: "onnx", or "paddle" for all of Paddle's.
        op: The operator's type. In ONNX, one outside the default domain is "domain.Type".
        converter: Adds the operator's equivalent to the network. An input or attribute that it
            does not ask for makes the load fail, so that none is ignored by mistake.
    """

    def convert(source: _core.SourceOp, builder: _core.Builder) -> None:
        converter(SourceOp(source), Builder(builder))

    return Registration(_core.register_converter(format, op, convert))
