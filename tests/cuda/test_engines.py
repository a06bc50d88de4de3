"""Engines on a GPU, from Python."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import proa
from bench.agreement import relative_error
from tests.cuda.networks import affine, convolutions, normal


def whole(rows):
    return np.arange(rows * 16, dtype="f").reshape(rows, 16) % 1000


@pytest.mark.parametrize("rows", [0, 1, 33, 2000])
def test_host_arrays_go_in_and_come_out(rows):
    engine = affine()
    results = [engine.run({"x": whole(rows) + i})["y"] for i in range(6)]
    for i, y in enumerate(results):
        assert_array_equal(y, 2 * (whole(rows) + i) + 3)


def test_an_input_larger_than_the_staging_memory():
    b = proa.Builder()
    x = b.input("x", "float32", ("rows", 16))
    b.output("y", b.apply("Gather", [x, b.input("rows", "int64", ("n",))], {"axis": 0})[0])
    x, rows = normal(300_000, 16), np.arange(0, 300_000, 997)
    engine = b.build(device="cuda")
    assert_array_equal(engine.run({"x": x, "rows": rows})["y"], x[rows])
    with pytest.raises(proa.InputError, match="index 300000 is out of range"):
        engine.run({"x": x, "rows": rows + 300_000})
    assert_array_equal(engine.run({"x": x[:9], "rows": rows[:1]})["y"], x[:1])


def test_device_arrays_go_in_and_come_out():
    engine = affine()
    y = engine.run({"x": proa.to_device(whole(3))})["y"]
    assert repr(y) == "DeviceArray(shape=(3, 16), dtype=float32, device='cuda:0')"
    z = engine.run({"x": y}, stream=0)["y"]
    assert_array_equal(z.numpy(), 4 * whole(3) + 9)


def test_an_output_is_a_view_of_its_device_buffer_and_keeps_it():
    y = affine().run({"x": whole(2)}, out={"y": proa.to_device(np.zeros(100, "f"))})["y"]
    assert_array_equal(y.numpy(), 2 * whole(2) + 3)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: affine(device="cpu").run({"x": proa.to_device(whole(1))}),
            "another device's memory",
        ),
        (lambda: affine(device="cpu").run({"x": whole(1)}, stream=0), "for an engine on a GPU"),
        (lambda: affine().run({"x": whole(1)}, stream="main"), "must be a CUDA stream"),
        (lambda: affine().run({"x": proa.to_device(np.ones((1, 16), int))}), "must be float32"),
        (lambda: affine().run({"z": proa.to_device(whole(1))}), "no input named 'z'"),
        (lambda: affine().run({"x": whole(2)}, out={"y": proa.to_device(whole(1))}), "holds 16"),
        (lambda: affine(device="cuda:x"), "no device 'cuda:x'"),
        (lambda: affine(device="cuda:99"), "device 'cuda:99' is not available"),
        (lambda: affine(device="cpu", precision="fp16"), "on a GPU"),
        (lambda: proa.register_kernel(proa.Kernel("Conv", "mine", "cuda"), print), "on the host"),
    ],
)
def test_a_mistake_is_named(call, message):
    with pytest.raises(proa.Error, match=message):
        call()


def test_the_workspace_limit_counts_device_memory():
    engine = convolutions([normal(4, 4, 1, 1)] * 2, device="cuda", max_workspace=10_000)
    with pytest.raises(proa.LimitError, match="max_workspace"):
        engine.run({"x": normal(1, 4, 40, 40)})
    assert engine.run({"x": normal(1, 4, 4, 4)})["y"].shape == (1, 4, 4, 4)


def test_threads_share_an_engine():
    engine = affine()
    requests = [{"x": whole(rows)} for rows in range(1, 60, 3)]
    with ThreadPoolExecutor(4) as pool:
        threaded = list(pool.map(engine.run, requests))
    for results in (threaded, engine.run_many(requests)):
        for request, result in zip(requests, results, strict=True):
            assert_array_equal(result["y"], 2 * request["x"] + 3)


def test_a_saved_engine_runs_on_either_device():
    engine = affine()
    for copy in (pickle.loads(pickle.dumps(engine)), proa.load(engine.to_bytes())):
        assert_array_equal(copy.run({"x": whole(2)})["y"], 2 * whole(2) + 3)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_gets_an_error_and_keeps_its_results():
    engine = affine()
    y = engine.run({"x": whole(2000)})["y"]
    if (child := os.fork()) == 0:
        try:
            engine.run({"x": whole(1)})
        except proa.UnsupportedError as error:
            del engine
            os._exit(0 if "fork" in str(error) and np.array_equal(y, 2 * whole(2000) + 3) else 2)
        finally:
            os._exit(1)
    assert os.waitpid(child, 0)[1] == 0
    assert_array_equal(engine.run({"x": whole(2000) + 1})["y"], y + 2)


def test_fp16_keeps_sums_wide_where_a_value_passes_its_range():
    weights = [np.abs(normal(32, 32, 1, 1)) * 4000, normal(32, 32, 3, 3, seed=1) / 1e5]
    x = {"x": np.abs(normal(1, 32, 6, 6))}
    assert convolutions(weights[:1]).run(x)["y"].max() > 65504
    narrow = convolutions(weights, device="cuda", precision="fp16").run(x)["y"]
    assert 1e-6 < relative_error(narrow, convolutions(weights).run(x)["y"]) < 2e-3


def test_a_kernel_runs_alone():
    kernel = proa.find_kernel("Softmax", device="cuda")
    (y,) = kernel.run([np.log(np.array([[1, 3]], "f"))]).values()
    np.testing.assert_allclose(y, [[0.25, 0.75]], rtol=1e-6)


def failure_to_load(**variables):
    environment = {k: v for k, v in os.environ.items() if k != "PROA_CUDA_LIBRARY"} | variables
    code = "import proa; proa.load(b'', device='cuda')"
    result = subprocess.run(
        [sys.executable, "-c", code], env=environment, capture_output=True, text=True
    )
    assert "UnsupportedError: device 'cuda:0' is not available" in result.stderr
    return result.stderr


def test_a_missing_back_end_is_named(tmp_path):
    assert "back end is not installed" in failure_to_load(PROA_CUDA_LIBRARY=str(tmp_path / "none"))


def test_a_missing_driver_or_gpu_is_named():
    message = failure_to_load(CUDA_VISIBLE_DEVICES="")
    if "back end is not installed" in message:
        pytest.skip("this build has no CUDA back end")
    has_driver = Path("/proc/driver/nvidia").exists()
    assert ("sees no GPU" if has_driver else "driver is not installed") in message
