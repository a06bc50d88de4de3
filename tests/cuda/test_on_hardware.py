"""What the emulator cannot show: NVIDIA's libraries, and streams shared with PyTorch and CuPy."""

import re
from pathlib import Path

import numpy as np
import pytest

import proa
from bench.agreement import relative_error
from bench.zoo import models
from tests.build_tree import ROOT
from tests.cuda.networks import affine, convolutions, normal

pytestmark = pytest.mark.usefixtures("real_gpu")


def kernels_run_by(work):
    torch = pytest.importorskip("torch")
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        work()
    return " ".join(event.name for event in profile.events())


@pytest.mark.parametrize(
    ("precision", "tolerance"), [("fp32", 1e-5), ("tf32", 1e-3), ("fp16", 1e-3)]
)
@pytest.mark.parametrize(("size", "library"), [(1, "libcublasLt"), (3, "libcudnn")])
def test_a_large_layer_runs_on_a_library(size, library, precision, tolerance):
    weights, biases = [normal(512, 384, size, size) / 20], [normal(512)]
    gpu = convolutions(weights, biases, device="cuda", precision=precision)
    cpu = convolutions(weights, biases)
    for shape in ((8, 384, 96, 96), (7, 384, 100, 90)):
        x = {"x": normal(*shape)}
        y = gpu.run(x)["y"]
        assert relative_error(y, cpu.run(x)["y"]) < tolerance
        assert np.array_equal(gpu.run(x)["y"], y)
    kernels = kernels_run_by(lambda: gpu.run(x))
    assert "Completion" in kernels
    assert "TiledProduct" not in kernels
    assert library in Path("/proc/self/maps").read_text()


def test_pytorch_tensors_of_any_layout():
    torch = pytest.importorskip("torch")
    engine = affine()
    x = torch.arange(16 * 40.0, device="cuda").reshape(16, 40).T
    for given in (x, x.contiguous(), x.half(), x[::2], x.contiguous().ravel()[1:33].view(2, 16)):
        y = torch.from_dlpack(engine.run({"x": given})["y"])
        assert torch.equal(y, 2 * given.float() + 3)
    out = torch.zeros(40, 16, device="cuda")
    assert torch.from_dlpack(engine.run({"x": x}, out={"y": out})["y"]).data_ptr() == out.data_ptr()
    assert torch.equal(out, 2 * x + 3)
    with pytest.raises(proa.InputError, match="cannot be read through DLPack"):
        engine.run({"x": x.clone().requires_grad_()})


@pytest.mark.parametrize("has_own_stream", [False, True])
def test_a_run_follows_its_producer_and_precedes_its_reader(has_own_stream):
    torch = pytest.importorskip("torch")
    engine = affine()
    producer, own, reader = (torch.cuda.Stream() for _ in range(3))
    x, out = torch.zeros(100, 16, device="cuda"), torch.zeros(100, 16, device="cuda")
    for value in range(1, 5):
        torch.cuda.synchronize()
        with torch.cuda.stream(producer):
            torch.cuda._sleep(100_000_000)
            x.fill_(value)
            y = engine.run({"x": x}, out={"y": out}, stream=own if has_own_stream else None)["y"]
        # The first run loads its kernels, which may wait.
        assert value == 1 or producer.query() != has_own_stream
        with torch.cuda.stream(reader):
            assert torch.from_dlpack(y).unique().tolist() == [2 * value + 3]


def test_the_documented_examples_run(locate, tmp_path, monkeypatch):
    pytest.importorskip("torch")
    (tmp_path / "PP-OCRv5_mobile_rec").symlink_to(locate(models.V4_REC_ONNX))
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(
        "".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/gpu.md").read_text(), re.S)), names
    )
    assert names["classes"].shape == (6, 40)


def test_cupy_arrays():
    cupy = pytest.importorskip("cupy")
    with cupy.cuda.Stream(non_blocking=True) as stream:
        x = cupy.asarray(normal(5, 16))
        y = cupy.from_dlpack(affine().run({"x": x}, stream=stream)["y"])
        np.testing.assert_allclose(y.get(), 2 * normal(5, 16) + 3, rtol=1e-6)
