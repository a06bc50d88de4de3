"""Packs what the GPU check needs into one file: `python -m bench.gpu.bundle BUILD ARCHIVE`."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import nanobind

from bench.zoo.sources import DEFAULT_MODELS, REPOSITORY

LARGEST_BYTES = 60 * 10**6
SOURCES = (
    "bench",
    "python",
    "pyproject.toml",
    "docs/gpu.md",
    "tests/build_tree.py",
    "tests/conftest.py",
    "tests/cuda",
    "tests/converters",
)
MODELS = ("onnx", "pir", "program", "fluid/lac-seg", "fluid/rumor-lstm", "lite/face-detect-v2.10rc")
TEST_PROGRAMS = ("api_test", "cuda_test")
# The Python module is compiled on the other machine, for whichever Python that has.
CMAKE_LISTS = """cmake_minimum_required(VERSION 3.25)
project(proa_gpu_check LANGUAGES CXX)
find_package(proa REQUIRED PATHS ${CMAKE_SOURCE_DIR}/installed)
add_subdirectory(python)
"""


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    if source.is_dir():
        shutil.copytree(source, target, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(source, target)


def pack(build: Path, archive: Path) -> None:
    if not (build / "libproa_cuda.so").exists():
        sys.exit("This build has no CUDA back end: it needs nvcc 13 and cuDNN's headers")
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch, "proa")
        for path in SOURCES:
            _copy(REPOSITORY / path, root / path)
        _copy(Path(nanobind.__file__).parent, root / "nanobind")
        (root / "CMakeLists.txt").write_text(CMAKE_LISTS)
        install = ["cmake", "--install", str(build), "--strip", "--prefix", str(root / "installed")]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        for program in TEST_PROGRAMS:
            subprocess.run(["strip", build / "tests" / program, "-o", root / program], check=True)
        models = Path(scratch) / DEFAULT_MODELS.relative_to(REPOSITORY.parent)
        for path in MODELS:
            if not (DEFAULT_MODELS / path).exists():
                sys.exit(
                    f"The check needs the published models, and there is no {DEFAULT_MODELS / path}"
                )
            _copy(DEFAULT_MODELS / path, models / path)
        with tarfile.open(archive, "w:gz", compresslevel=1) as tar:
            tar.add(scratch, "gpu-check")
    size = archive.stat().st_size
    print(f"{archive}: {size / 1e6:.0f} MB")
    if size >= LARGEST_BYTES:
        sys.exit("The bundle is too large")


if __name__ == "__main__":
    pack(Path(sys.argv[1]), Path(sys.argv[2]))
