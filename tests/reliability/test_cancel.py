import os
import signal
import subprocess
import threading
import time
from itertools import pairwise

import numpy as np
import pytest
from onnx import helper

import proa
from proa.compat import onnxruntime
from tests import tiny_models
from tests.build_tree import COMMAND, command
from tests.reliability import hostile

ENDLESS = {"x": np.array([1e18], np.float32)}
# Generous, for a busy machine. Each of these runs would otherwise take minutes.
PROMPTLY = 3


@pytest.fixture
def loop():
    engine, start = proa.load(hostile.counted_loop(), threads=2), time.monotonic()
    yield engine
    assert time.monotonic() - start < PROMPTLY
    assert engine.run({"x": np.array([3, 1], np.float32)})["y"].tolist() == [6, 4]


@pytest.fixture(autouse=True)
def as_in_a_terminal():
    """A test run in the background inherits a SIGINT that is ignored."""
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, usual)


def soon(action):
    threading.Timer(0.1, action).start()


def test_a_timeout_stops_a_loop(loop):
    with pytest.raises(proa.CancelledError, match=r"timeout of 0\.05 s"):
        loop.run(ENDLESS, timeout=0.05)
    with pytest.raises(proa.InputError, match="timeout"):
        loop.run(ENDLESS, timeout=float("nan"))


def test_an_event_stops_all_of_many_requests(loop):
    soon((event := threading.Event()).set)
    with pytest.raises(proa.CancelledError, match="on request"):
        loop.run_many([ENDLESS] * 9, cancel=event)


def test_ctrl_c_stops_a_loop(loop):
    soon(lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        loop.run(ENDLESS)


def test_a_signal_whose_handler_returns_does_not_stop_it(loop):
    handled = []
    usual = signal.signal(signal.SIGUSR1, lambda *_: handled.append(time.monotonic()))
    soon(lambda: os.kill(os.getpid(), signal.SIGUSR1))
    with pytest.raises(proa.CancelledError, match="timeout"):
        loop.run(ENDLESS, timeout=1)
    signal.signal(signal.SIGUSR1, usual)
    assert handled[0] < time.monotonic() - 0.1


def test_onnx_runtimes_terminate_flag_stops_a_run():
    options = onnxruntime.RunOptions()
    session = onnxruntime.InferenceSession(hostile.counted_loop())
    soon(lambda: setattr(options, "terminate", True))
    with pytest.raises(proa.CancelledError):
        session.run(None, ENDLESS, options)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("layers", [1, 2])
def test_a_timeout_stops_a_long_layer_in_its_midst(threads, layers):
    """Two layers are a pipeline."""
    names = ["x", "between", "y"] if layers == 2 else ["x", "y"]
    nodes = [helper.make_node("Conv", [a, "w"], [b], dilations=[1, 2]) for a, b in pairwise(names)]
    ends = [[tiny_models.tensor(name, [1, 8, f"{name}h", f"{name}w"])] for name in "xy"]
    model = tiny_models.model(nodes, *ends, w=np.ones((8, 8, 101, 101), np.float32))
    engine = proa.load(model.SerializeToString(), threads=threads)
    x, start = np.zeros((1, 8, 1200, 1200), np.float32), time.monotonic()
    with pytest.raises(proa.CancelledError, match="Conv"):
        engine.run({"x": x}, timeout=1)
    assert time.monotonic() - start < PROMPTLY


@pytest.fixture
def endless_command(tmp_path):
    (tmp_path / "loop.onnx").write_bytes(hostile.counted_loop())
    np.savez(tmp_path / "x.npz", **ENDLESS)
    return ["run", tmp_path / "loop.onnx", "-i", tmp_path / "x.npz", "-o", tmp_path / "y.npz"]


def test_the_command_takes_a_timeout(endless_command):
    result = command(*endless_command, "--timeout", "0.05", timeout=PROMPTLY)
    assert result.returncode == 1
    assert "timeout of 0.05 s" in result.stderr


def test_ctrl_c_ends_the_command(endless_command):
    process = subprocess.Popen([COMMAND, *endless_command])
    soon(lambda: process.send_signal(signal.SIGINT))
    assert process.wait(PROMPTLY) == -signal.SIGINT
