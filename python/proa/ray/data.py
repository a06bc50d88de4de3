"""Batch inference, as a stage of a Ray Data pipeline."""

from collections.abc import Mapping
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import NDArray
from ray.data import ActorPoolStrategy, Dataset

from proa._engine import Engine
from proa._errors import Error, InputError
from proa._info import TensorInfo
from proa._options import Options
from proa._paths import StrPath
from proa._ragged import Ragged
from proa.ray._actor import Outputs, load_in_actor, run_each

_Batch: TypeAlias = dict[str, NDArray[Any]]

__all__ = ["infer"]


def infer(
    dataset: Dataset,
    model: StrPath | bytes,
    *,
    columns: Mapping[str, str] | None = None,
    error_column: str | None = None,
    actors: int | None = None,
    cpus: float = 1,
    gpus: float = 0,
    batch_size: int = 32,
    **options: Unpack[Options],
) -> Dataset:
    """Runs a model on each row, and replaces the input columns with one for each output.

    A cell holds one sample: an array without the batch axis, or one sequence of a ragged input.
    Rows may differ in shape. Ray restarts an actor that dies, and runs its rows again.

    Args:
        dataset: The rows. Columns that the model does not read are passed on.
        model: A path or `hf://` address that every node can reach, or else `Engine.to_bytes()`.
        columns: For an input's name, its column. By default, the column of that name.
        error_column: A column for each row's error message, which is "" if it ran. The outputs
            of a row that failed are empty. Without this, such a row fails the job.
        actors: How many to start, each of which loads the model once. By default, as many as
            the work needs and the cluster has room for.
        cpus: For each actor, which runs as many threads.
        gpus: For each actor. It goes with `device="cuda"`.
        batch_size: The rows in each call of `run_many`.
        **options: As for `proa.load`.
    """
    return dataset.map_batches(
        _Stage,
        fn_constructor_args=(model, options, columns or {}, error_column),
        compute=ActorPoolStrategy(size=actors),
        num_cpus=cpus,
        num_gpus=gpus,
        batch_size=batch_size,
        batch_format="numpy",
        zero_copy_batch=True,
    )


class _Stage:
    def __init__(
        self,
        model: StrPath | bytes,
        options: Options,
        columns: Mapping[str, str],
        error_column: str | None,
    ) -> None:
        self._engine = load_in_actor(model, options)
        self._inputs, self._outputs = self._engine.inputs, self._engine.outputs
        names = [info.name for info in self._inputs]
        if unknown := [name for name in columns if name not in names]:
            raise InputError(f"columns names {unknown}, but the model's inputs are {names}")
        self._columns = {name: columns.get(name, name) for name in names}
        self._error_column = error_column
        self._batched = _outputs_with_batch_axis(self._engine)

    def __call__(self, batch: _Batch) -> _Batch:
        read = list(self._columns.values())
        if missing := [column for column in read if column not in batch]:
            raise InputError(f"the model needs the columns {missing}, but there are {list(batch)}")
        kept = {column: cells for column, cells in batch.items() if column not in read}
        rows = zip(*(batch[column] for column in read), strict=True)
        results = run_each(self._engine, [self._request(row) for row in rows])

        errors = [result for result in results if isinstance(result, Error)]
        if errors and self._error_column is None:
            raise errors[0]
        added = {
            info.name: _column([self._cell(info, result) for result in results])
            for info in self._outputs
        }
        if self._error_column is not None:
            messages = [str(result) if isinstance(result, Error) else "" for result in results]
            added[self._error_column] = np.array(messages, object)
        if taken := [column for column in added if column in kept]:
            raise InputError(f"the results would overwrite the columns {taken}; rename those")
        return kept | added

    def _request(self, row: tuple[Any, ...]) -> dict[str, object]:
        request: dict[str, object] = {}
        for info, cell in zip(self._inputs, row, strict=True):
            sample = np.asarray(cell)
            is_sequence = info.lod_level > 0 and sample.ndim > 0
            request[info.name] = Ragged(sample, [[0, len(sample)]]) if is_sequence else sample[None]
        return request

    def _cell(self, info: TensorInfo, result: Outputs | Error) -> NDArray[Any]:
        is_batched = info.name in self._batched
        if isinstance(result, Error):
            # A column's cells must agree in rank, and a lone number cannot be empty.
            return np.zeros((0,) * (len(info.shape) - is_batched), info.dtype)
        output = result[info.name]
        values = output.values if isinstance(output, Ragged) else output
        return np.asarray(values[0] if is_batched else values)


def _outputs_with_batch_axis(engine: Engine) -> set[str]:
    """A detector's boxes, for one, have none: their first axis counts what was found."""
    batch_sizes = {
        f"{info.name}.sequences" if info.lod_level else info.shape[0]
        for info in engine.inputs
        if info.shape
    }
    return {
        info.name
        for info in engine.outputs
        if info.shape and info.shape[0] in batch_sizes and not info.lod_level
    }


def _column(cells: list[NDArray[Any]]) -> NDArray[Any]:
    if len({cell.shape for cell in cells}) == 1:
        return np.stack(cells)
    return np.fromiter(cells, object, len(cells))
