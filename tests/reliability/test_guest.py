"""What proa leaves alone in the process that it runs in."""

import json
import signal
import sys

import pytest

from tests import tiny_models
from tests.build_tree import output_of

PROGRAM = """
import json, re, sys, time
from pathlib import Path
import numpy as np

def field(task, name):
    return int(re.search(name + r":\\s*(\\w+)", (task / "status").read_text())[1], 16)

def signals():
    return [field(Path("/proc/self"), name) for name in ("SigCgt", "SigIgn", "SigBlk")]

def helpers():
    tasks = Path("/proc/self/task").iterdir()
    return [task for task in tasks if (task / "comm").read_text().strip() == "proa"]

def nanoseconds():
    return sum(int((task / "schedstat").read_text().split()[0]) for task in helpers())

def libraries():
    return set(re.findall(r"lib[\\w+-]+(?=\\.so)", Path("/proc/self/maps").read_text()))

# The C library takes two signals of its own once there is a second thread.
import threading
threading.Thread(target=int).start()
before, linked = signals(), libraries()
import proa
engine = proa.load(sys.argv[1], threads=3)
engine.run({"x": np.ones((1, 3, 48, 900), np.float32)})
time.sleep(0.5)
used = nanoseconds()
time.sleep(0.3)
print(json.dumps({
    "signals": [before, signals()],
    "libraries": sorted(libraries() - linked),
    "blocked": [field(task, "SigBlk") for task in helpers()],
    "idle": nanoseconds() - used,
    "denormal": float(np.float32(1e-38) / 100),
}))
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    model = tiny_models.save(tiny_models.convolution(), tmp_path_factory.mktemp("host") / "m.onnx")
    return json.loads(output_of(sys.executable, "-c", PROGRAM, model))


def test_signals_are_handled_as_before(host):
    before, after = host["signals"]
    assert after == before


def test_its_threads_take_none_of_the_hosts_signals(host):
    assert [mask >> (signal.SIGTERM - 1) & 1 for mask in host["blocked"]] == [1, 1]


def test_it_brings_no_other_runtime(host):
    assert "libproa" in host["libraries"]
    assert not {"libgomp", "libiomp5", "libomp", "libtbb"} & set(host["libraries"])


def test_an_idle_engine_takes_no_time(host):
    assert host["idle"] < 1e6


def test_denormals_are_not_flushed_afterwards(host):
    assert host["denormal"] > 0
