"""A Ray Serve deployment that gathers concurrent requests into `run_many`."""

import asyncio
from collections.abc import Mapping
from http import HTTPStatus
from typing import Any, Unpack

import numpy as np
from ray import serve
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from proa._errors import Error, InputError, LimitError
from proa._info import TensorInfo
from proa._options import Options
from proa._paths import StrPath
from proa._ragged import Ragged
from proa.ray._actor import Outputs, load_in_actor, run_each

__all__ = ["Inference"]

_BATCH_SIZE = 32


# Serve's own default of 5 would never fill a batch. This leaves room to gather the next one.
@serve.deployment(max_ongoing_requests=2 * _BATCH_SIZE)
class Inference:
    """Serves one model: `serve.run(Inference.options(num_replicas=2).bind(model))`.

    Each replica loads it once, and runs a thread for each of its CPUs.

    Args:
        model: A path or `hf://` address that every node can reach, or else `Engine.to_bytes()`.
        batch_size: The most requests in one call of `run_many`.
        batch_wait: The seconds that a request waits for others. With none, a batch is whatever
            arrived while the one before it ran.
        **options: As for `proa.load`.
    """

    def __init__(
        self,
        model: StrPath | bytes,
        *,
        batch_size: int = _BATCH_SIZE,
        batch_wait: float = 0,
        **options: Unpack[Options],
    ) -> None:
        self._engine = load_in_actor(model, options)
        self._inputs = {info.name: info for info in self._engine.inputs}
        gather = serve.batch(max_batch_size=batch_size, batch_wait_timeout_s=batch_wait)

        async def run_batch(requests: list[Mapping[str, object]]) -> list[Outputs | Error]:
            # Off the event loop, which meanwhile takes in the next batch.
            return await asyncio.to_thread(run_each, self._engine, requests)

        self._run_in_batch = gather(run_batch)

    async def run(self, inputs: Mapping[str, object]) -> Outputs:
        """`Engine.run`, for a deployment handle. A bad request fails alone."""
        result: Outputs | Error = await self._run_in_batch(inputs)
        if isinstance(result, Error):
            raise result
        return result

    async def __call__(self, request: Request) -> Response:
        """The same over HTTP, with a JSON object of nested lists each way."""
        try:
            outputs = await self.run(self._decoded(await _json_object(request)))
        except InputError as error:
            return JSONResponse({"error": str(error)}, HTTPStatus.BAD_REQUEST)
        except LimitError as error:
            return JSONResponse({"error": str(error)}, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        return JSONResponse({name: _encoded(output) for name, output in outputs.items()})

    def _decoded(self, body: dict[str, Any]) -> dict[str, object]:
        if unknown := [name for name in body if name not in self._inputs]:
            raise InputError(f"the model has no inputs {unknown}, only {list(self._inputs)}")
        return {name: _tensor(self._inputs[name], value) for name, value in body.items()}


async def _json_object(request: Request) -> dict[str, Any]:
    try:
        body = await request.json()
    except (ValueError, RecursionError) as error:
        raise InputError(f"the body is not JSON: {error}") from None
    if not isinstance(body, dict):
        raise InputError("the body must be a JSON object with a member for each input")
    return body


def _tensor(info: TensorInfo, value: Any) -> object:
    try:
        values = np.array(value["values"] if isinstance(value, dict) else value)
        # JSON has one kind of number: many writers give 1.0 as 1, and an empty list has no kind.
        if values.size == 0 or (info.dtype.kind == "f" and values.dtype.kind in "iu"):
            values = values.astype(info.dtype)
        return Ragged(values, value["offsets"]) if isinstance(value, dict) else values
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"{info.name!r} is neither nested lists of one shape, nor an object with values and "
            f"offsets: {error}"
        ) from None


def _encoded(output: Any) -> Any:
    if isinstance(output, Ragged):
        return {"values": _encoded(output.values), "offsets": output.offsets}
    # JSON has no NaN or infinity.
    return np.where(np.isfinite(output), output.astype(object), np.array(None)).tolist()
