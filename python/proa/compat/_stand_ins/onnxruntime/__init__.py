"""proa, standing in for ONNX Runtime."""

from proa.compat.onnxruntime import *  # noqa: F403
from proa.compat.onnxruntime import __getattr__ as __getattr__
from proa.compat.onnxruntime import __version__ as __version__
