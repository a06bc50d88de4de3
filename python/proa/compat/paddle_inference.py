"""What programs call in `paddle.inference`, on proa's engine."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from proa import _core
from proa._engine import Engine
from proa._errors import InputError
from proa.compat._absent import RefusesTheRest, refuse
from proa.compat._paddle_config import Config, PrecisionType
from proa.compat._paddle_tensors import DataType, EagerTensor, Tensor

PADDLE_VERSION = "3.2.2"
"""The release whose interface this follows."""

__all__ = [
    "Config",
    "DataType",
    "PlaceType",
    "PrecisionType",
    "Predictor",
    "PredictorPool",
    "Tensor",
    "create_predictor",
    "get_num_bytes_of_data_type",
    "get_version",
]


class PlaceType(IntEnum):
    UNK = -1
    CPU = 0
    GPU = 1
    XPU = 2
    CUSTOM = 4


class Predictor(RefusesTheRest):
    """An engine with one set of inputs and outputs. Give each thread its own `clone`."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._inputs = {info.name: Tensor(info) for info in engine.inputs}
        self._outputs = {info.name: Tensor(info) for info in engine.outputs}

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._outputs)

    def get_input_handle(self, name: str) -> Tensor:
        return _handle(name, "input", self._inputs)

    def get_output_handle(self, name: str) -> Tensor:
        return _handle(name, "output", self._outputs)

    def run(self, inputs: Sequence[EagerTensor] | None = None) -> list[EagerTensor] | None:
        """Runs from handles to handles, or else takes and returns lists in the model's order."""
        if inputs is not None:
            if len(inputs) != len(self._inputs):
                raise InputError(f"got {len(inputs)} inputs for {self.get_input_names()}")
            for handle, tensor in zip(self._inputs.values(), inputs, strict=True):
                handle.share_external_data(tensor)
        request = {name: handle._as_input() for name, handle in self._inputs.items()}
        for name, output in self._engine.run(request).items():
            self._outputs[name]._take_output(output)
        if inputs is None:
            return None
        return [EagerTensor(handle._array()) for handle in self._outputs.values()]

    def zero_copy_run(self) -> None:
        self.run()

    def clone(self) -> "Predictor":
        """Shares the weights, and has handles of its own."""
        return Predictor(self._engine)

    def try_shrink_memory(self) -> int:
        """Frees nothing: an engine's memory does not grow with the shapes that it has seen."""
        return 0

    def clear_intermediate_tensor(self) -> None:
        """None are kept."""

    def __repr__(self) -> str:
        return f"Predictor({self._engine!r})"


class PredictorPool:
    """Predictors that share their weights, one for each thread."""

    def __init__(self, config: Config, size: int) -> None:
        first = create_predictor(config)
        self._predictors = [first.clone() for _ in range(size)]

    def retrieve(self, index: int) -> Predictor:
        if not 0 <= index < len(self._predictors):
            raise InputError(f"there is no predictor {index} in a pool of {len(self._predictors)}")
        return self._predictors[index]

    # Paddle 2's spelling.
    retrive = retrieve


def create_predictor(config: Config) -> Predictor:
    """Loads the model, and compiles it for all input shapes."""
    return Predictor(config._load())


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return 2 if dtype == DataType.BFLOAT16 else np.dtype(dtype.name.lower()).itemsize


def get_version() -> str:
    return f"version: {PADDLE_VERSION}\nengine: proa {_core.version()}\n"


def _handle(name: str, direction: str, handles: dict[str, Tensor]) -> Tensor:
    if name not in handles:
        raise InputError(f"the model has no {direction} {name!r}, only {list(handles)}")
    return handles[name]


def __getattr__(name: str) -> object:
    refuse(f"paddle.inference.{name}")
