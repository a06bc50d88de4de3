"""How Paddle's programs import their optional packages."""

from importlib import import_module
from types import ModuleType

from proa.compat._absent import placeholders_in

__getattr__ = placeholders_in(__name__)


def try_import(module_name: str, err_msg: str | None = None) -> ModuleType:
    try:
        return import_module(module_name)
    except ImportError as error:
        raise ImportError(err_msg or f"this needs the module {module_name}: {error}") from error
