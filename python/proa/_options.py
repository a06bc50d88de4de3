"""The options of an engine, wherever one is made."""

import operator
from typing import TypedDict

from proa import _core
from proa._errors import InputError


class Options(TypedDict, total=False):
    """See `load`."""

    threads: int | None
    precision: str
    device: str
    instruction_set: str | None
    max_batch: int | None
    max_workspace: int | None


def native_options(
    *,
    threads: int | None = None,
    precision: str = "fp32",
    device: str = "cpu",
    instruction_set: str | None = None,
    max_batch: int | None = None,
    max_workspace: int | None = None,
) -> _core.Options:
    try:
        count, batch, workspace = (
            0 if n is None else operator.index(n) for n in (threads, max_batch, max_workspace)
        )
        return _core.Options(count, precision, device, instruction_set or "", batch, workspace)
    except TypeError:
        raise InputError(
            "threads must be a small int, the limits ints and the other options strings, but got "
            f"{threads=}, {precision=}, {device=}, {instruction_set=}, "
            f"{max_batch=}, {max_workspace=}"
        ) from None
