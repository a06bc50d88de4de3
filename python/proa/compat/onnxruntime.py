"""What programs call in `onnxruntime`, on proa's engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from proa._engine import load
from proa._errors import Error, InputError
from proa._info import Size, TensorInfo
from proa._machine import has_gpu
from proa._paths import StrPath
from proa.compat._absent import RefusesTheRest, refuse
from proa.compat._onnxruntime_options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    ProviderOptions,
    Providers,
    RunOptions,
    SessionOptions,
    engine_options,
    get_available_providers,
    usable_providers,
)

# The release whose interface this follows.
__version__ = "1.32.0"

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "get_available_providers",
    "get_device",
    "preload_dlls",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]

_ELEMENT_NAMES = {"float32": "float", "float64": "double"}


@dataclass(frozen=True)
class NodeArg:
    """An input or output. A size that varies is given by its name or formula."""

    name: str
    type: str
    shape: list[Size]


@dataclass(frozen=True)
class ModelMetadata(RefusesTheRest):
    custom_metadata_map: dict[str, str]


class InferenceSession(RefusesTheRest):
    """A model compiled for all input shapes. Any number of threads may run it at once."""

    def __init__(
        self,
        path_or_bytes: StrPath | bytes,
        sess_options: SessionOptions | None = None,
        providers: Providers | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
        *,
        disabled_optimizers: object = None,
        enable_fallback: object = None,
    ) -> None:
        self._model = path_or_bytes
        self._options = sess_options or SessionOptions()
        self._load(usable_providers(providers, provider_options))

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: RunOptions | None = None,
    ) -> list[Any]:
        """Returns the named outputs, or all of them if none is named."""
        if run_options and run_options.terminate:
            raise Error("the run did not start, since RunOptions.terminate is set")
        names = output_names or list(self._outputs)
        if unknown := [name for name in names if name not in self._outputs]:
            raise InputError(f"the model has no outputs {unknown}, only {list(self._outputs)}")
        request = {name: self._as_input(name, value) for name, value in input_feed.items()}
        outputs = self._engine.run(request, cancel=run_options)
        return [outputs[name] for name in names]

    def get_inputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self._inputs.values()]

    def get_outputs(self) -> list[NodeArg]:
        return [_node_arg(info) for info in self._outputs.values()]

    def get_overridable_initializers(self) -> list[NodeArg]:
        """proa compiles every initializer in."""
        return []

    def get_modelmeta(self) -> ModelMetadata:
        return ModelMetadata(self._engine.metadata)

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return list(self._providers)

    def get_provider_options(self) -> dict[str, dict[str, Any]]:
        return {name: dict(options) for name, options in self._providers.items()}

    def set_providers(
        self,
        providers: Providers | None = None,
        provider_options: Sequence[ProviderOptions] | None = None,
    ) -> None:
        """Loads the model again."""
        self._load(usable_providers(providers, provider_options))

    def disable_fallback(self) -> None:
        """A failed run is never tried again on another provider."""

    def __repr__(self) -> str:
        return f"InferenceSession({self._engine!r})"

    def _load(self, providers: dict[str, dict[str, Any]]) -> None:
        self._engine = load(self._model, **engine_options(self._options, providers))
        self._providers = providers
        self._inputs = {info.name: info for info in self._engine.inputs}
        self._outputs = {info.name: info for info in self._engine.outputs}

    def _as_input(self, name: str, value: Any) -> Any:
        if not isinstance(value, list) or name not in self._inputs:
            return value
        try:
            return np.array(value, self._inputs[name].dtype)
        except (TypeError, ValueError, OverflowError) as error:
            raise InputError(f"{name!r} is a list that makes no tensor: {error}") from None


def get_device() -> str:
    return "GPU" if has_gpu() else "CPU"


def _tuning(*arguments: object, **options: object) -> None:
    """Accepted. proa keeps no log, sends no telemetry and finds its own libraries."""


disable_telemetry_events = preload_dlls = _tuning
set_default_logger_severity = set_default_logger_verbosity = _tuning


def _node_arg(info: TensorInfo) -> NodeArg:
    element = _ELEMENT_NAMES.get(info.dtype.name, info.dtype.name)
    return NodeArg(info.name, f"tensor({element})", list(info.shape))


def __getattr__(name: str) -> object:
    refuse(f"onnxruntime.{name}")
