"""These tests run on the emulator, unless PROA_TEST_GPU is set."""

import os

import pytest

from tests.build_tree import GPU_EMULATOR

ON_GPU = "PROA_TEST_GPU" in os.environ


@pytest.fixture(autouse=True)
def emulator(monkeypatch):
    if not ON_GPU:
        monkeypatch.setenv("PROA_CUDA_LIBRARY", str(GPU_EMULATOR))


@pytest.fixture
def real_gpu():
    if not ON_GPU:
        pytest.skip("needs a GPU: see ./dev gpu-check")
