"""proa, standing in for Paddle: `paddle.inference`, and the few names that its users call beside.

Every other name can be imported, and says that it is not available when it is called.
"""

# PaddleOCR 2 uses this without importing it, since Paddle does.
import importlib.util  # noqa: F401
import sys
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from proa.compat._absent import PlaceholderImporter, placeholders_in
from proa.compat._paddle_tensors import EagerTensor
from proa.compat.paddle_inference import PADDLE_VERSION

from . import device as device
from . import distributed as distributed
from . import inference as inference
from . import utils as utils
from .device import get_device as get_device
from .device import is_compiled_with_cuda as is_compiled_with_cuda
from .device import is_compiled_with_rocm as is_compiled_with_rocm
from .device import is_compiled_with_xpu as is_compiled_with_xpu
from .device import set_device as set_device

__version__ = PADDLE_VERSION
__getattr__ = placeholders_in(__name__)
sys.meta_path.append(PlaceholderImporter())

Tensor = EagerTensor


class CPUPlace:
    pass


@dataclass(frozen=True)
class CUDAPlace:
    device_id: int


def to_tensor(
    data: ArrayLike,
    dtype: DTypeLike | None = None,
    place: object = None,
    stop_gradient: bool = True,
) -> EagerTensor:
    """An input for `Predictor.run`, which moves it to the predictor's device."""
    return EagerTensor(np.array(data, dtype))


def _tuning(*arguments: object) -> None:
    """Accepted. It changes nothing for a predictor."""


disable_signal_handler = disable_static = enable_static = set_flags = _tuning
