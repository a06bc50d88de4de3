"""What an actor of either kind does with an engine."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import ray

from proa._engine import Engine, load
from proa._errors import Error
from proa._machine import threads_within_cores
from proa._options import Options
from proa._paths import StrPath

Outputs: TypeAlias = dict[str, Any]


def load_in_actor(model: StrPath | bytes, options: Options) -> Engine:
    """Unless the options say otherwise, with a thread for each CPU that Ray gave this actor."""
    cpus = ray.get_runtime_context().get_assigned_resources().get("CPU", 1)
    own = Options(threads=threads_within_cores(max(1, int(cpus))))
    return load(model, **(own | options))


def run_each(engine: Engine, requests: Sequence[Mapping[str, object]]) -> list[Outputs | Error]:
    """Like `run_many`, but a request that fails has its error in place of its outputs."""
    try:
        return list(engine.run_many(requests))
    except Error:
        return [_run_alone(engine, request) for request in requests]


def _run_alone(engine: Engine, request: Mapping[str, object]) -> Outputs | Error:
    try:
        return engine.run(request)
    except Error as error:
        return error
