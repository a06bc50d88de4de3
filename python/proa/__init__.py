"""proa runs PaddlePaddle and ONNX models, compiled once for all input shapes.

engine = proa.load("PP-OCRv5_mobile_rec")
outputs = engine.run({"x": image})
"""

from proa import _core
from proa._builder import Builder, Value
from proa._converters import SourceOp, register_converter
from proa._device import DeviceArray, to_device
from proa._engine import Engine, instruction_sets, load
from proa._errors import CancelledError, Error, InputError, LimitError, ModelError, UnsupportedError
from proa._info import Binding, TensorInfo
from proa._kernels import (
    Kernel,
    find_kernel,
    find_kernels,
    load_plugin,
    register_kernel,
    register_operator,
)
from proa._limits import limits, set_limits
from proa._options import Pixels
from proa._ragged import Ragged
from proa._registration import Registration
from proa._tensor_files import read_tensor, read_tensors, write_tensor, write_tensors
from proa._validation import OpValidator, Validation, validate

__version__ = _core.version()

__all__ = [
    "Binding",
    "Builder",
    "CancelledError",
    "DeviceArray",
    "Engine",
    "Error",
    "InputError",
    "Kernel",
    "LimitError",
    "ModelError",
    "OpValidator",
    "Pixels",
    "Ragged",
    "Registration",
    "SourceOp",
    "TensorInfo",
    "UnsupportedError",
    "Validation",
    "Value",
    "find_kernel",
    "find_kernels",
    "instruction_sets",
    "limits",
    "load",
    "load_plugin",
    "read_tensor",
    "read_tensors",
    "register_converter",
    "register_kernel",
    "register_operator",
    "set_limits",
    "to_device",
    "validate",
    "write_tensor",
    "write_tensors",
]
