"""The source folder, and the build that the `proa` package under test comes from."""

import json
import subprocess
from pathlib import Path

import proa

ROOT = Path(__file__).parents[1]
BUILD = Path(proa.__file__).parents[2]
COMMAND = BUILD / "proa"
GPU_EMULATOR = BUILD / "tests" / "libproa_cuda_emulator.so"


def command(*arguments, **options):
    """Runs `proa`, whatever its exit status."""
    return subprocess.run([COMMAND, *arguments], capture_output=True, text=True, **options)


def output_of(*words, **options):
    """Runs a program that must succeed."""
    result = subprocess.run(words, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def report(*arguments):
    """The result of `proa ARGUMENTS --json`."""
    return json.loads(output_of(COMMAND, *arguments, "--json"))


def install(prefix):
    output_of("cmake", "--install", BUILD, "--prefix", prefix)
    return prefix
