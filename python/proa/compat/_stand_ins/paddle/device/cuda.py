"""The GPUs that a predictor can use."""

from itertools import count

from proa._machine import has_gpu
from proa.compat._absent import placeholders_in

__getattr__ = placeholders_in(__name__)


def device_count() -> int:
    return next(number for number in count() if not has_gpu(number))
