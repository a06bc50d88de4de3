"""Stand-ins for `paddle.inference` and `onnxruntime`, which run existing programs on proa.

Run a program unchanged with `python -m proa.compat app.py`, call `install()` at its top, or
import `paddle_inference` or `onnxruntime` from here.
"""

import os
import sys
from pathlib import Path

from proa._errors import Error

# Real packages in a real folder, since programs look for them with `find_spec`.
_STAND_INS = Path(__file__).parent / "_stand_ins"

__all__ = ["install", "onnxruntime", "paddle_inference"]


def install() -> None:
    """Makes `import paddle` and `import onnxruntime` give the stand-ins, here and in children.

    Raises:
        Error: One of the originals has been imported already.
    """
    for name in ("paddle", "onnxruntime"):
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and not Path(file).is_relative_to(_STAND_INS):
            raise Error(f"{name} is already imported from {file}; call install() before that")

    folder = str(_STAND_INS)
    sys.path[:] = _led_by(folder, sys.path)
    inherited = os.environ.get("PYTHONPATH")
    search_path = _led_by(folder, inherited.split(os.pathsep) if inherited else [])
    os.environ["PYTHONPATH"] = os.pathsep.join(search_path)


def _led_by(first: str, folders: list[str]) -> list[str]:
    return [first, *(folder for folder in folders if folder != first)]
