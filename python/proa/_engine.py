"""Loading and running models."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, Protocol

import numpy as np

from proa import _core
from proa._device import DeviceArray, stream_handle
from proa._errors import InputError
from proa._hub import local_path
from proa._info import Binding, TensorInfo
from proa._options import Pixels, native_options
from proa._paths import StrPath, encode_path
from proa._ragged import Ragged

_BYTES = (bytes, bytearray, memoryview)


class Flag(Protocol):
    """Such as a `threading.Event`."""

    def is_set(self) -> bool: ...


class Engine:
    """A model compiled for all input shapes, made by `load` or by a `Builder`.

    It is immutable. Any number of threads may run it at once, and it survives `fork` and `pickle`.
    """

    def __init__(self, native: _core.Engine) -> None:
        self._native = native

    @property
    def inputs(self) -> list[TensorInfo]:
        """What `run` takes."""
        return self._native.inputs()

    @property
    def outputs(self) -> list[TensorInfo]:
        """What `run` returns, in order."""
        return self._native.outputs()

    @property
    def bindings(self) -> list[Binding]:
        """The inputs and then the outputs, numbered."""
        inputs = self.inputs
        return [
            Binding(
                **asdict(info), index=index, direction="input" if index < len(inputs) else "output"
            )
            for index, info in enumerate(inputs + self.outputs)
        ]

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

    def output_shapes(
        self,
        shapes: Mapping[str, Sequence[int]],
        sequences: Mapping[str, Sequence[int]] | None = None,
    ) -> dict[str, tuple[int, ...]]:
        """The shapes that a run on inputs of these shapes gives. A size that depends on data is -1.

        For a ragged input, `sequences` has the number of sequences on each level.
        """
        counts = sequences or {}
        try:
            return self._native.output_shapes(
                [(name, shape, counts.get(name, ())) for name, shape in shapes.items()]
            )
        except (TypeError, AttributeError):
            raise InputError("expected a dict from names to tuples of ints") from None

    def run(
        self,
        inputs: Mapping[str, object],
        *,
        out: Mapping[str, object] | None = None,
        stream: object = None,
        timeout: float | None = None,
        cancel: Flag | None = None,
    ) -> dict[str, Any]:
        """Runs the model, with the GIL released. Ctrl-C stops it.

        Args:
            inputs: For each input's name, anything with DLPack or the buffer protocol. Another
                float type is converted to the model's, as is another integer type if every value
                fits. Integers for floats, or the reverse, are refused. A ragged input takes a
                `Ragged`, and a sparse one a SciPy matrix.
            out: Arrays to compute outputs straight into. Each is contiguous, of the output's dtype
                and at least as large. The output is then a view of its first elements.
            stream: For an engine on a GPU, a stream of PyTorch's or CuPy's, or its handle. The work
                goes there, and the run waits only for the outputs that go to the host.
            timeout: The seconds after which to give up.
            cancel: An event that another thread sets to stop the run.

        Returns:
            The outputs in the model's order: arrays, or a `Ragged` for one that has a LoD. They
            belong to the caller. If an input is on a GPU, each array is a `DeviceArray`.

        Raises:
            InputError: An input is missing or unknown, or has the wrong rank, size or dtype.
            LimitError: The run needs more memory than can be had, or is past `max_batch` or
                `max_workspace`.
            CancelledError: `timeout` or `cancel` stopped it.
        """
        handle = None if stream is None else stream_handle(stream)
        outputs = self._native.run(inputs, out, handle, timeout, cancel.is_set if cancel else None)
        if handle is not None:
            for output in outputs.values():
                if isinstance(output, DeviceArray):
                    output._stream = handle
        for name, buffer in (out or {}).items():
            outputs[name] = _owned_by(buffer, outputs[name])
        return outputs

    def run_many(
        self,
        requests: Iterable[Mapping[str, object]],
        *,
        timeout: float | None = None,
        cancel: Flag | None = None,
    ) -> list[dict[str, Any]]:
        """Runs requests of any shapes, with no padding, and shares them out among the threads.

        Each gives the same bits as its own `run`. If some fail, this raises the error of the first.
        """
        return self._native.run_many(list(requests), timeout, cancel.is_set if cancel else None)

    def save(self, path: StrPath) -> None:
        """Writes a `.proa` file, atomically. `load` reads it on any machine."""
        self._native.save(encode_path(path))

    def to_bytes(self) -> bytes:
        """The contents of that file."""
        return self._native.to_bytes()

    def __reduce__(self) -> tuple[Callable[[bytes], "Engine"], tuple[bytes]]:
        # The instruction set is left out, since the machine that unpickles may have others.
        kept = ("threads", "precision", "keep_fp32", "device", "max_batch", "max_workspace")
        options = {name: getattr(self._native.options(), name) for name in kept}
        return partial(load, **options), (self.to_bytes(),)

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
    max_batch: int | None = None,
    max_workspace: int | None = None,
    images: Pixels | Mapping[str, Pixels] | None = None,
    argmax: int | Mapping[str, int] | None = None,
    keep_fp32: str | Iterable[str] = (),
) -> Engine:
    """Loads a Paddle, ONNX or `.proa` model, and compiles it for all input shapes.

    Args:
        model: The model's folder, any one of its files, or the bytes of its program. The content
            tells the format. "hf://OWNER/NAME[@REVISION][/PATH]" downloads it from the Hugging
            Face hub, once.
        params: The weights of a Paddle program that is given as bytes.
        threads: Threads per run. By default, the physical cores that the process may use.
        precision: "fp32", or "int16" on the CPU, or "tf32" or "fp16" on a GPU.
        device: "cpu", "cuda" or "cuda:N".
        instruction_set: One of `instruction_sets()`. By default, the best.
        max_batch: The largest batch that a run may have: the number of sequences in a ragged
            input, and else the first size of an input, where that varies.
        max_workspace: The bytes that a run may use besides its weights, inputs and outputs.
        images: For the sole input, or by name: take it as uint8 [batch, height, width, channels].
        argmax: For the sole output, or by name: an axis to reduce it along. "NAME.index" then has
            the position of the largest element, and "NAME.max" that element.
        keep_fp32: The layers that int16 leaves in FP32, as `validate` names them.

    Raises:
        ModelError: The model is missing or damaged.
        UnsupportedError: proa lacks some of its operators, or the precision or device.
        InputError: An argument is invalid.
    """
    options = native_options(
        threads=threads,
        precision=precision,
        device=device,
        instruction_set=instruction_set,
        max_batch=max_batch,
        max_workspace=max_workspace,
        images=images,
        argmax=argmax,
        keep_fp32=keep_fp32,
    )
    if isinstance(model, _BYTES):
        if not isinstance(params, (*_BYTES, type(None))):
            raise InputError(f"params must be bytes, not {type(params).__name__}")
        return Engine(_core.load_bytes(bytes(model), bytes(params or b""), options))
    if params is not None:
        raise InputError("params goes with a model given as bytes; a path finds its own weights")
    return Engine(_core.load_path(encode_path(local_path(model)), options))


def instruction_sets() -> list[str]:
    """The instruction sets that both this build and this CPU have, the best first."""
    return _core.instruction_sets()


def _owned_by(buffer: object, output: Any) -> Any:
    """The same output as a view of the buffer, which it then keeps alive."""
    if isinstance(output, DeviceArray):
        output._base = buffer
        return output
    if isinstance(output, Ragged):
        return Ragged(_owned_by(buffer, output.values), output.offsets)
    return np.asarray(buffer).reshape(-1)[: output.size].reshape(output.shape)
