"""What programs ask before they choose a device. A predictor's own is set in its `Config`."""

import re

from proa._errors import UnsupportedError
from proa._machine import has_gpu
from proa.compat._absent import placeholders_in

from . import cuda as cuda

__getattr__ = placeholders_in(__name__)

_chosen: str | None = None


def get_device() -> str:
    return _chosen or ("gpu:0" if has_gpu() else "cpu")


def set_device(device: str) -> None:
    global _chosen
    if device == "cpu":
        _chosen = device
    elif (gpu := re.fullmatch(r"gpu(?::([0-9]+))?", device)) and has_gpu(int(gpu[1] or 0)):
        _chosen = f"gpu:{gpu[1] or 0}"
    else:
        raise UnsupportedError(f"paddle.set_device: proa cannot use the device {device!r} here")


def is_compiled_with_cuda() -> bool:
    """Whether a GPU can be used, which is what programs take it to mean."""
    return has_gpu()


def is_compiled_with_rocm() -> bool:
    return False


def is_compiled_with_xpu() -> bool:
    return False


def is_compiled_with_custom_device(device_type: str) -> bool:
    return False
