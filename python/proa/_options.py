"""The options of an engine, wherever one is made."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypedDict

import numpy as np

from proa import _core
from proa._errors import InputError


@dataclass(frozen=True, kw_only=True)
class Pixels:
    """How an image's bytes become a model's input: `(pixel * scale - mean) / std`."""

    scale: float = 1
    mean: float | Sequence[float] = 0
    """One number, or one for each channel in the model's order. So is `std`."""
    std: float | Sequence[float] = 1
    reverse_channels: bool = False
    """Whether the image has its channels the other way round, as RGB for a BGR model."""


class Options(TypedDict, total=False):
    """See `load`."""

    threads: int | None
    precision: str
    device: str
    instruction_set: str | None
    max_batch: int | None
    max_workspace: int | None
    images: Pixels | Mapping[str, Pixels] | None
    argmax: int | Mapping[str, int] | None
    keep_fp32: str | Iterable[str]


def native_options(
    *,
    threads: int | None = None,
    precision: str = "fp32",
    device: str = "cpu",
    instruction_set: str | None = None,
    max_batch: int | None = None,
    max_workspace: int | None = None,
    images: Pixels | Mapping[str, Pixels] | None = None,
    argmax: int | Mapping[str, int] | None = None,
    keep_fp32: str | Iterable[str] = (),
) -> _core.Options:
    edges = _native_images(images), _native_axes(argmax)
    try:
        count, batch, workspace = (
            0 if n is None else operator.index(n) for n in (threads, max_batch, max_workspace)
        )
        kept = [keep_fp32] if isinstance(keep_fp32, str) else list(keep_fp32)
        return _core.Options(
            count, precision, device, instruction_set or "", batch, workspace, *edges, kept
        )
    except TypeError:
        raise InputError(
            "threads must be a small int, the limits ints and the other options strings, but got "
            f"{threads=}, {precision=}, {device=}, {instruction_set=}, "
            f"{max_batch=}, {max_workspace=}, {keep_fp32=}"
        ) from None


def _native_images(images: Pixels | Mapping[str, Pixels] | None) -> dict[str, _core.Pixels]:
    def native(pixels: Pixels) -> _core.Pixels:
        mean, std = (np.array(x, float).ravel().tolist() for x in (pixels.mean, pixels.std))
        return _core.Pixels(float(pixels.scale), mean, std, bool(pixels.reverse_channels))

    try:
        named = {"": images} if isinstance(images, Pixels) else {} if images is None else images
        return {name: native(pixels) for name, pixels in named.items()}
    except (AttributeError, TypeError, ValueError):
        raise InputError(
            f"images must be a Pixels of numbers, or a dict of those by name, not {images!r}"
        ) from None


def _native_axes(argmax: int | Mapping[str, int] | None) -> dict[str, int]:
    named = argmax if isinstance(argmax, Mapping) else {} if argmax is None else {"": argmax}
    # True would be axis 1.
    if not all(
        isinstance(axis, int | np.integer) and not isinstance(axis, bool) for axis in named.values()
    ):
        raise InputError(f"argmax must be an axis, or a dict of axes by name, not {argmax!r}")
    return {name: int(axis) for name, axis in named.items()}
