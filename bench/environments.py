"""Virtual environments under `build/environments`, for packages that are kept apart."""

import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parents[1] / "build" / "environments"


def python_with(*packages: str) -> Path:
    """An interpreter that has only these packages and what they need. It is set up once."""
    environment = FOLDER / "+".join(packages)
    interpreter, record = environment / "bin" / "python", environment / "installed"
    if not record.exists():
        subprocess.run([sys.executable, "-m", "venv", "--without-pip", environment], check=True)
        install = ["-m", "pip", "--python", str(interpreter), "install", "--quiet", "--no-compile"]
        subprocess.run([sys.executable, *install, *packages], check=True)
        record.touch()
    return interpreter
