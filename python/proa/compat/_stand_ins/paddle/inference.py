"""proa, standing in for Paddle Inference."""

from proa.compat.paddle_inference import *  # noqa: F403
from proa.compat.paddle_inference import __getattr__ as __getattr__
