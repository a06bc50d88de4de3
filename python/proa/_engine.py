"""Loading and running models."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proa import _core
from proa._errors import InputError
from proa._paths import StrPath, encode_path

_BYTES = (bytes, bytearray, memoryview)


@dataclass(frozen=True, repr=False)
class TensorInfo:
    """An input or output of a model."""

    name: str
    dtype: np.dtype[Any]
    shape: tuple[int | str, ...]
    """A size that varies is given by its name or formula."""
    lod_level: int = 0

    def __repr__(self) -> str:
        return (
            f"TensorInfo(name={self.name!r}, dtype={self.dtype}, shape={self.shape}, "
            f"lod_level={self.lod_level})"
        )


class Engine:
    """A model compiled for all input shapes, made by `load`.

    It is immutable. Any number of threads may run it at once, and it survives `fork`.
    """

    def __init__(self, native: _core.Engine) -> None:
        self._native = native

    @property
    def inputs(self) -> list[TensorInfo]:
        """What `run` takes."""
        return [_tensor_info(*fields) for fields in self._native.inputs()]

    @property
    def outputs(self) -> list[TensorInfo]:
        """What `run` returns, in order."""
        return [_tensor_info(*fields) for fields in self._native.outputs()]

    @property
    def metadata(self) -> dict[str, str]:
        """An ONNX model's metadata, where a recognizer may keep its dictionary."""
        return self._native.metadata()

    @property
    def threads(self) -> int:
        """The threads that a run uses, the caller's included."""
        return self._native.options().threads

    @property
    def precision(self) -> str:
        """The arithmetic, such as "fp32"."""
        return self._native.options().precision

    @property
    def device(self) -> str:
        """Where the model runs, such as "cpu"."""
        return self._native.options().device

    @property
    def instruction_set(self) -> str:
        """The one of `instruction_sets()` that the kernels use."""
        return self._native.options().instruction_set

    def run(self, inputs: Mapping[str, object]) -> dict[str, NDArray[Any]]:
        """Runs the model, with the GIL released.

        Args:
            inputs: For each input's name, anything with DLPack or the buffer protocol. Another
                float type is converted to the model's, as is another integer type if every value
                fits. Integers for floats, or the reverse, are refused.

        Returns:
            The outputs in the model's order. They belong to the caller.

        Raises:
            InputError: An input is missing or unknown, or has the wrong rank, size or dtype.
            LimitError: The run needs more memory than can be had.
        """
        return self._native.run(inputs)

    def __repr__(self) -> str:
        return f"Engine(inputs={self.inputs}, outputs={self.outputs})"


def load(
    model: StrPath | bytes,
    *,
    params: bytes | None = None,
    threads: int | None = None,
    precision: str = "fp32",
    device: str = "cpu",
    instruction_set: str | None = None,
) -> Engine:
    """Loads a Paddle or ONNX model, and compiles it for all input shapes.

    Args:
        model: The model's folder, any one of its files, or the bytes of its program. The content
            tells the format.
        params: The weights of a Paddle program that is given as bytes.
        threads: Threads per run. By default, the physical cores that the process may use.
        precision: The arithmetic.
        device: Where to run.
        instruction_set: One of `instruction_sets()`. By default, the best.

    Raises:
        ModelError: The model is missing or damaged.
        UnsupportedError: proa lacks some of its operators, or the precision or device.
        InputError: An argument is invalid.
    """
    options = _options(threads, precision, device, instruction_set)
    if isinstance(model, _BYTES):
        if not isinstance(params, (*_BYTES, type(None))):
            raise InputError(f"params must be bytes, not {type(params).__name__}")
        return Engine(_core.load_bytes(bytes(model), bytes(params or b""), options))
    if params is not None:
        raise InputError("params goes with a model given as bytes; a path finds its own weights")
    return Engine(_core.load_path(encode_path(model), options))


def instruction_sets() -> list[str]:
    """The instruction sets that both this build and this CPU have, the best first."""
    return _core.instruction_sets()


def _options(
    threads: int | None, precision: str, device: str, instruction_set: str | None
) -> _core.Options:
    try:
        count = 0 if threads is None else operator.index(threads)
        return _core.Options(count, precision, device, instruction_set or "")
    except TypeError:
        raise InputError(
            "threads must be a small int and the other options strings, but got "
            f"{threads=}, {precision=}, {device=}, {instruction_set=}"
        ) from None


def _tensor_info(name: str, dtype: str, shape: tuple[int | str, ...], lod_level: int) -> TensorInfo:
    # NumPy has no bfloat16, so such tensors come and go as float32.
    return TensorInfo(name, np.dtype("float32" if dtype == "bfloat16" else dtype), shape, lod_level)
