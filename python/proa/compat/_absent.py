"""The parts of the originals that proa has no counterpart of. Each says so when it is used."""

from collections.abc import Callable, Sequence
from functools import cache
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any, NoReturn

from proa._errors import UnsupportedError


class AbsentError(UnsupportedError, AttributeError):
    """Also an AttributeError, so that a program's `hasattr` tests work."""


def refuse(name: str) -> NoReturn:
    raise AbsentError(f"proa's stand-in has no {name}")


class RefusesTheRest:
    """A class whose original has more members than it does."""

    __slots__ = ()

    def __getattr__(self, name: str) -> NoReturn:
        refuse(f"{type(self).__name__}.{name}")


class _Placeholder(type):
    """A class that can be imported, subclassed and tested for, but not called.

    Programs import their training code along with their inference code, and never run it.
    """

    def __call__(cls, *arguments: object, **options: object) -> NoReturn:
        *_, root = (base for base in cls.__mro__ if isinstance(base, _Placeholder))
        raise UnsupportedError(
            f"{root.__name__} is not available: proa stands in for paddle.inference alone"
        )

    def __getattr__(cls, name: str) -> Any:
        if cls.__bases__ != (object,):
            raise AttributeError(name)
        return placeholders_in(cls.__name__)(name)


@cache
def _placeholder(name: str) -> type:
    return _Placeholder(name, (), {})


def placeholders_in(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module of Paddle's."""

    def find(name: str) -> Any:
        # Tools such as `inspect` and `pickle` probe every module for special names.
        if name.startswith("_"):
            refuse(f"{module}.{name}")
        return _placeholder(f"{module}.{name}")

    return find


class PlaceholderImporter(MetaPathFinder, Loader):
    """Imports any module of Paddle's that the finders before it did not find."""

    def find_spec(
        self, fullname: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not fullname.startswith("paddle."):
            return None
        return ModuleSpec(fullname, self, is_package=True)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = placeholders_in(module.__name__)
