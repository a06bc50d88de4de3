"""The process's limits on what a model, file or input may ask for."""

from proa import _core
from proa._errors import InputError


def limits() -> dict[str, int]:
    """The limits in force. Past one, a `LimitError` names it before the memory is taken."""
    return _core.limits()


def set_limits(**values: int) -> None:
    """Changes some of `limits()` for all threads, and for the engines that exist."""
    for name, value in values.items():
        try:
            _core.set_limit(name, value)
        except TypeError:
            raise InputError(f"the limit '{name}' must be a 64-bit int, not {value!r}") from None
