"""Paddle 2.6, which has operators that Paddle 3 dropped, in an environment of its own."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

PACKAGES = ("paddlepaddle==2.6.2", "numpy<2", "setuptools")
ENVIRONMENT = Path(__file__).parents[1] / "build" / "paddle2"


@cache
def python() -> Path:
    """The interpreter that $PROA_PADDLE2_PYTHON names, or else one that is set up on first use."""
    if named := os.environ.get("PROA_PADDLE2_PYTHON"):
        return Path(named)
    interpreter = ENVIRONMENT / "bin" / "python"
    record = ENVIRONMENT / "installed"
    if not record.exists() or record.read_text() != " ".join(PACKAGES):
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        install = ["-m", "pip", "install", "--quiet", "--no-compile", *PACKAGES]
        subprocess.run([interpreter, *install], check=True)
        record.write_text(" ".join(PACKAGES))
    return interpreter
