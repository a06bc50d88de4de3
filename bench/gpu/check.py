"""Runs every check of an unpacked bundle, past any failure: `python -m bench.gpu.check`."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter

ROOT = Path(__file__).resolve().parents[2]
LIBRARIES = ROOT / "installed" / "lib"


def _environment() -> dict[str, str]:
    # NVIDIA's wheels, which PyTorch brings, hold cuBLASLt and cuDNN.
    wheels = [path for folder in sys.path for path in Path(folder).glob("nvidia/*/lib")]
    folders = [LIBRARIES / "proa", *wheels, *filter(None, [os.environ.get("LD_LIBRARY_PATH")])]
    return os.environ | {
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, folders)),
        "PROA_CUDA_LIBRARY": str(LIBRARIES / "libproa_cuda.so"),
        "PROA_TEST_GPU": "1",
        "PYTHONPATH": os.pathsep.join([str(ROOT / "build" / "python"), str(ROOT)]),
        "PYTHONUNBUFFERED": "1",
    }


@dataclass(frozen=True)
class Step:
    name: str
    command: tuple[str, ...]
    seconds: int
    variables: dict[str, str] = field(default_factory=dict)

    def run(self) -> bool:
        start = perf_counter()
        result = subprocess.run(
            ("timeout", str(self.seconds), *self.command),
            cwd=ROOT,
            env=_environment() | self.variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            check=False,
        )
        verdict = f"FAILED with status {result.returncode}" if result.returncode else "passed"
        print(
            f"== {self.name}: {verdict} in {perf_counter() - start:.0f} s\n{result.stdout}",
            flush=True,
        )
        return result.returncode == 0


def _sanitized(tool: str) -> Step:
    command = (
        "compute-sanitizer",
        "--tool",
        tool,
        "--error-exitcode=1",
        "./cuda_test",
        "--gtest_brief=1",
    )
    return Step(f"compute-sanitizer {tool}", command, 120, {"PROA_TEST_CASES": "3"})


PYTHON = sys.executable
BUILD = [
    Step(
        "configuring",
        (
            "cmake",
            "--log-level=ERROR",
            "-Bbuild",
            "-DCMAKE_BUILD_TYPE=Release",
            f"-DPython_EXECUTABLE={PYTHON}",
        ),
        30,
    ),
    Step("compiling the Python module", ("make", "--silent", "-Cbuild", "-j"), 60),
]
TESTS = [
    Step("kernels against their references", ("./cuda_test", "--gtest_brief=1"), 120),
    Step("the C++ interface", ("./api_test", "--gtest_brief=1", "--gtest_filter=Device*"), 120),
    Step(
        "the Python interface, and models against the CPU",
        (PYTHON, "-m", "pytest", "--quiet", "--tb=short", "tests/cuda"),
        120,
    ),
    *map(_sanitized, ("memcheck", "racecheck", "synccheck")),
]


def main() -> int:
    # The limits add up to under eight minutes. Nothing else runs beside the benchmark.
    passed = {step.name: step.run() for step in BUILD}
    with ThreadPoolExecutor(len(TESTS)) as pool:
        passed |= zip((step.name for step in TESTS), pool.map(Step.run, TESTS), strict=True)
    passed["speed"] = Step("speed", (PYTHON, "-m", "bench.gpu.speed", *sys.argv[1:]), 260).run()
    failed = [name for name, own in passed.items() if not own]
    print(f"== Failed: {'; '.join(failed)}" if failed else "== All passed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
