"""ONNX Runtime's options and execution providers."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeAlias

from proa._errors import InputError, UnsupportedError
from proa._machine import has_gpu, threads_within_cores
from proa._options import Options
from proa.compat._absent import RefusesTheRest

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"

ProviderOptions: TypeAlias = Mapping[str, Any]
Providers: TypeAlias = Sequence[str | tuple[str, ProviderOptions]]


class GraphOptimizationLevel(IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass(slots=True)
class SessionOptions(RefusesTheRest):
    """`intra_op_num_threads` limits the threads. Most others tune ONNX Runtime, and do nothing."""

    intra_op_num_threads: int = 0
    inter_op_num_threads: int = 0
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    # A session refuses these, since the program would go on to read the file.
    enable_profiling: bool = False
    profile_file_prefix: str = "onnxruntime_profile_"
    optimized_model_filepath: str = ""
    _entries: dict[str, str] = field(default_factory=dict, repr=False)

    def add_session_config_entry(self, key: str, value: str) -> None:
        self._entries[key] = value

    def get_session_config_entry(self, key: str) -> str:
        if key not in self._entries:
            raise InputError(f"the SessionOptions have no entry {key!r}")
        return self._entries[key]

    def add_free_dimension_override_by_name(self, name: str, size: int) -> None:
        """Accepted. Every size runs at full speed."""

    add_free_dimension_override_by_denotation = add_free_dimension_override_by_name


@dataclass(slots=True)
class RunOptions(RefusesTheRest):
    """Setting `terminate` stops the runs that were given these options."""

    terminate: bool = False
    only_execute_path_to_fetches: bool = False
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""

    def is_set(self) -> bool:
        """What `Engine.run` asks of its `cancel`."""
        return self.terminate

    def add_run_config_entry(self, key: str, value: str) -> None:
        """Accepted. These tune ONNX Runtime's memory and streams."""


def get_available_providers() -> list[str]:
    return [CUDA, CPU] if has_gpu() else [CPU]


def usable_providers(
    providers: Providers | None, options: Sequence[ProviderOptions] | None
) -> dict[str, dict[str, Any]]:
    """Passes over those that are not there with a warning, and ends in the CPU, as the original."""
    entries = providers or []
    if options and len(options) != len(entries):
        raise InputError(f"got {len(options)} provider_options for {len(entries)} providers")
    usable = {}
    for index, entry in enumerate(entries):
        name, own = (entry, options[index] if options else {}) if isinstance(entry, str) else entry
        if name == CPU or name in get_available_providers():
            usable[name] = dict(own)
        else:
            message = f"{name} is not available; proa has {get_available_providers()}"
            warnings.warn(message, stacklevel=3)
    usable.setdefault(CPU, {})
    return usable


def engine_options(options: SessionOptions, providers: Mapping[str, ProviderOptions]) -> Options:
    for name in ("enable_profiling", "optimized_model_filepath"):
        if getattr(options, name):
            raise UnsupportedError(f"SessionOptions.{name}: proa does not write that file")
    first, settings = next(iter(providers.items()))
    return Options(
        threads=threads_within_cores(options.intra_op_num_threads),
        device=f"cuda:{settings.get('device_id', 0)}" if first == CUDA else "cpu",
    )
