"""Arrays in a GPU's memory, and the streams that order their use."""

import operator
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from proa import _core
from proa._errors import InputError, UnsupportedError

_HOST = -1
# DLPack's numbers for kinds of memory, and for streams.
_CUDA, _CUDA_MANAGED = 2, 13
_DEFAULT_STREAM, _NO_STREAM = 1, -1


class DeviceArray:
    """A row-major array on a GPU. `torch.from_dlpack` and `cupy.from_dlpack` take it uncopied."""

    __module__ = "proa"

    def __init__(self, native: _core.DeviceTensor) -> None:
        self._native = native
        # The stream that may still be writing it, and the caller's buffer that it lies in.
        self._stream: int | None = None
        self._base: object = None

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(int, self._native.info().shape))

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._native.info().dtype

    @property
    def device(self) -> str:
        """Such as "cuda:0"."""
        return f"cuda:{self._native.device()}"

    def numpy(self) -> NDArray[Any]:
        """A copy in the host's memory."""
        copy: NDArray[Any] = _core.copy_to(_HOST, self)
        return copy

    def __dlpack_device__(self) -> tuple[int, int]:
        return _CUDA, self._native.device()

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if copy or dl_device not in (None, self.__dlpack_device__()):
            raise BufferError("a DeviceArray is shared where it lies; numpy() copies it")
        reader = stream or _DEFAULT_STREAM
        if self._stream is not None and reader not in (self._stream, _NO_STREAM):
            _core.order_streams(self._native.device(), self._stream, reader)
        return self._native.capsule(self)

    def __repr__(self) -> str:
        return f"DeviceArray(shape={self.shape}, dtype={self.dtype}, device={self.device!r})"


def to_device(array: object, device: str = "cuda") -> DeviceArray:
    """Copies an array to a GPU, for programs that have neither PyTorch nor CuPy."""
    name = re.fullmatch(r"cuda(?::([0-9]{1,6}))?", device)
    if name is None:
        raise UnsupportedError(f"there is no GPU {device!r}; there are 'cuda' and 'cuda:N'")
    copy: DeviceArray = _core.copy_to(int(name[1] or 0), array)
    return copy


def stream_handle(stream: Any) -> int:
    """The cudaStream_t of a stream of PyTorch's or CuPy's, or of an int that is one."""
    handle = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if isinstance(handle, bool) or not hasattr(handle, "__index__") or not 0 <= handle < 2**63:
        raise InputError(f"stream must be a CUDA stream or its handle, not {stream!r}")
    return operator.index(handle) or _DEFAULT_STREAM


def exported(name: str, value: Any, stream: int) -> object:
    """For an array on a GPU, a DLPack capsule that is ready for the stream. Else the value."""
    where = getattr(value, "__dlpack_device__", None)
    if where is None or where()[0] not in (_CUDA, _CUDA_MANAGED):
        return value
    try:
        return value.__dlpack__(stream=stream)
    except (BufferError, RuntimeError) as error:
        raise InputError(f"{name!r} cannot be read through DLPack: {error}") from error
