"""The lifetime of what users add to proa."""

from typing import Self

from proa import _core

_ACTIVE: set["Registration"] = set()


class Registration:
    """A converter, operator, kernel or plugin that is registered for the whole process.

    It stays so until `remove`, or the end of a `with` block. The newest registration wins, and
    engines that were made with one go on working afterwards.
    """

    __module__ = "proa"

    def __init__(self, native: _core.Registration) -> None:
        self._native: _core.Registration | None = native
        _ACTIVE.add(self)

    def remove(self) -> None:
        self._native = None
        _ACTIVE.discard(self)

    def __repr__(self) -> str:
        return f"<proa.Registration, {'removed' if self._native is None else 'in force'}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.remove()
