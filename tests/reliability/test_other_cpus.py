"""The kernel tests and an OCR model on emulated CPUs. `./dev test --full` fetches QEMU."""

import platform

import numpy as np
import onnxruntime
import pytest

from bench.zoo import models
from tests import tiny_models
from tests.build_tree import BUILD, output_of

pytestmark = pytest.mark.slow

EMULATORS = BUILD / "qemu" / "usr" / "bin"
ARM_BUILD = BUILD.with_name("arm64")


def x86(cpu):
    return [EMULATORS / "qemu-x86_64-static", "-cpu", f"{cpu},check=off"], BUILD


def arm(cpu):
    sysroot = "/usr/aarch64-linux-gnu"
    return [EMULATORS / "qemu-aarch64-static", "-cpu", cpu, "-L", sysroot], ARM_BUILD


CPUS = {
    "SSE2": x86("qemu64"),
    "AVX without FMA": x86("IvyBridge"),
    "AVX2": x86("Haswell"),
    "ARM64": arm("cortex-a53"),
}
# Only its integer kernels differ from ARM64's.
DOT_PRODUCTS = {"ARM64 with sdot": arm("neoverse-n1")}


@pytest.fixture(params=CPUS)
def emulate(request):
    """Runs a program of the build for that CPU."""
    emulator, build = (CPUS | DOT_PRODUCTS)[request.param]
    if platform.machine() != "x86_64":
        pytest.skip("the other CPUs are emulated on x86-64")
    if not (build / "proa").exists():
        pytest.skip("the ARM64 build needs the g++-aarch64-linux-gnu package")
    return lambda program, *arguments: output_of(*emulator, build / program, *arguments)


def test_the_kernels_match_their_references(emulate):
    assert "[  PASSED  ]" in emulate("tests/cpu_test", "--gtest_brief=1")


@pytest.mark.parametrize("emulate", DOT_PRODUCTS, indirect=True)
def test_arms_dot_products_are_chosen_and_match_their_references(emulate):
    assert "neon-dot" in emulate("proa", "ops")
    assert "[  PASSED  ] 2 tests" in emulate("tests/cpu_test", "--gtest_filter=*int8")


def test_a_pir_model_loads_and_runs(emulate, tmp_path):
    np.save(tmp_path / "x.npy", x := tiny_models.rows(2))
    emulate(
        "proa", "run", tiny_models.PADDLE_LINEAR, "-i", tmp_path / "x.npy", "-o", tmp_path / "y.npy"
    )
    assert np.load(tmp_path / "y.npy").tolist() == tiny_models.linear_answer(x).tolist()


def require_onnx_runtimes_answer(emulate, model, inputs, folder):
    np.save(folder / "x.npy", inputs["x"])
    emulate("proa", "run", model, "-i", folder / "x.npy", "-o", folder / "y.npy")
    (expected,) = onnxruntime.InferenceSession(model).run(None, inputs)
    assert np.linalg.norm(np.load(folder / "y.npy") - expected) < 1e-4 * np.linalg.norm(expected)


def test_a_recognizer_gives_onnx_runtimes_answer(emulate, locate, tmp_path):
    inputs = models.LINE((1, 3, 48, 160), np.random.default_rng(0))
    require_onnx_runtimes_answer(emulate, locate(models.V4_REC_ONNX), inputs, tmp_path)


@pytest.mark.parametrize("emulate", ["ARM64"], indirect=True)
def test_a_detector_takes_an_a4_page_at_200_dpi(emulate, locate, tmp_path):
    inputs = models.PAGE((1, 3, 2336, 1664), np.random.default_rng(0))
    require_onnx_runtimes_answer(emulate, locate(models.V4_DET_ONNX), inputs, tmp_path)
