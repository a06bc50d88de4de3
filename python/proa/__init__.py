"""proa runs PaddlePaddle and ONNX models, compiled once for all input shapes.

engine = proa.load("PP-OCRv5_mobile_rec")
outputs = engine.run({"x": image})
"""

from proa import _core
from proa._engine import Engine, TensorInfo, instruction_sets, load
from proa._errors import Error, InputError, LimitError, ModelError, UnsupportedError
from proa._tensor_files import read_tensors, write_tensors

__version__ = _core.version()

__all__ = [
    "Engine",
    "Error",
    "InputError",
    "LimitError",
    "ModelError",
    "TensorInfo",
    "UnsupportedError",
    "instruction_sets",
    "load",
    "read_tensors",
    "write_tensors",
]
