"""The kernel registry."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

from proa import _core
from proa._errors import InputError, ModelError
from proa._info import Attributes, Size, TensorInfo, dtype_name
from proa._paths import StrPath, encode_path
from proa._registration import Registration

KernelFunction: TypeAlias = Callable[[list[NDArray[Any]], dict[str, Any]], Sequence[NDArray[Any]]]
"""Takes a node's operands and attributes, and returns a list of its results."""

ShapeRule: TypeAlias = Callable[
    [list[TensorInfo], dict[str, Any]], Sequence[tuple[DTypeLike, Sequence[Size]]]
]
"""Returns the dtype and shape of each result. A size may be a formula of the operands' sizes."""


@dataclass(frozen=True)
class Kernel:
    """An implementation of an operator."""

    op: str
    name: str
    device: str = "cpu"
    precision: str = "fp32"
    layout: str = "row-major"

    def run(
        self,
        operands: Sequence[object],
        attributes: Attributes | None = None,
        *,
        outputs: Sequence[str] = (),
        threads: int | None = None,
        instruction_set: str | None = None,
    ) -> dict[str, Any]:
        """Runs it once. None is an operand left out, and the results are named "0", "1" and so on.

        One that goes by a Paddle operator's name takes a `Ragged` and Paddle's attributes. It
        computes the output slots that `outputs` lists, or else its main one.

        Raises:
            UnsupportedError: The kernel does not cover these operands.
        """
        native = _core.KernelInfo(*astuple(self))
        return native.run(
            threads or 0, instruction_set or "", list(operands), attributes or {}, outputs
        )


def find_kernels(
    op: str = "", *, device: str = "", precision: str = "", layout: str = ""
) -> list[Kernel]:
    """Those that match all that is given: the users', the tuned ones, and the portable ones."""
    return [Kernel(*info.fields()) for info in _core.find_kernels(op, device, precision, layout)]


def find_kernel(op: str, *, device: str = "", precision: str = "", layout: str = "") -> Kernel:
    """The first of `find_kernels`. Raises `UnsupportedError` if there is none."""
    return Kernel(*_core.find_kernel(op, device, precision, layout).fields())


def register_kernel(
    kernel: Kernel,
    function: KernelFunction,
    covers: Callable[[list[TensorInfo], dict[str, Any]], bool] = lambda operands, attributes: True,
) -> Registration:
    """Adds a kernel, which engines prefer where it covers a node. It gets copies, and the GIL."""
    if kernel.device == "cuda":
        raise InputError("a Python kernel runs on the host; write one for 'cuda' in C++ or C")
    info = _core.KernelInfo(*astuple(kernel))
    return Registration(
        _core.register_kernel(info, _checked(function), lambda *node: bool(covers(*node)))
    )


def register_operator(name: str, rule: ShapeRule, portable: KernelFunction) -> Registration:
    """Adds an operator for `Builder.apply`. `portable` runs it where no other kernel does."""

    def types(operands: list[TensorInfo], attributes: dict[str, Any]) -> list[tuple[str, Any]]:
        return [(dtype_name(dtype), shape) for dtype, shape in rule(operands, attributes)]

    return Registration(_core.register_operator(name, types, _checked(portable)))


def load_plugin(library: StrPath) -> Registration:
    """Registers the kernels and operators of a shared library that follows proa/plugin.h."""
    return Registration(_core.load_plugin(encode_path(library)))


def _checked(function: KernelFunction) -> Callable[..., list[NDArray[Any]]]:
    def run(
        operands: list[NDArray[Any]], attributes: dict[str, Any], wanted: list[TensorInfo]
    ) -> list[NDArray[Any]]:
        results = [np.asarray(result) for result in function(operands, attributes)]
        shapes, wanted_shapes = [y.shape for y in results], [y.shape for y in wanted]
        if shapes != wanted_shapes:
            raise ModelError(
                f"the kernel must return a list of shapes {wanted_shapes}, but gave {shapes}"
            )
        return [
            y.astype(info.dtype, casting="same_kind")
            for y, info in zip(results, wanted, strict=True)
        ]

    return run
