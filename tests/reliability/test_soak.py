"""Many threads on one engine, for as long as --soak-seconds says."""

import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import proa
from bench import memory
from bench.zoo import models

THREADS = 8
WIDEST = 320
GROWTH_LIMIT_BYTES = 16 << 20


def test_each_thread_gets_its_serial_answer_and_memory_stays_flat(locate, request):
    engine = proa.load(locate(models.V4_REC_ONNX), threads=2, argmax=-1)
    rng = np.random.default_rng(0)
    widths = [WIDEST, *rng.integers(8, WIDEST, 39)]
    lines = [{"x": rng.random((1, 3, 48, width), np.float32)} for width in widths]
    answers = [engine.run(line) for line in lines]
    bad_inputs = [{}, {"x": lines[0]["x"][0]}, {"x": np.ones((1, 4, 48, 32), np.float32)}]

    def serve(seed, seconds):
        rng, end = np.random.default_rng(seed), time.monotonic() + seconds
        while time.monotonic() < end:
            first, second = rng.integers(len(lines), size=2)
            np.testing.assert_equal(engine.run(lines[first]), answers[first])
            with pytest.raises(proa.InputError):
                engine.run(bad_inputs[second % len(bad_inputs)])
            if second % 4 == 0:
                pair = engine.run_many([lines[first], lines[second]])
                np.testing.assert_equal(pair, [answers[first], answers[second]])
            if second % 4 == 1:
                with pytest.raises(proa.CancelledError):
                    engine.run_many([lines[0]] * 100, timeout=0.005)

    with ThreadPoolExecutor(THREADS) as pool:
        # Each run that is under way at once has its own memory, which grows to the widest line's.
        list(pool.map(engine.run, [lines[0]] * 8 * THREADS))
        before = memory.resident()
        seconds = [request.config.getoption("--soak-seconds")] * THREADS
        list(pool.map(serve, range(THREADS), seconds))
        growth = memory.resident() - before
    print(f"memory grew by {growth / 1e6:.1f} MB")
    assert growth < GROWTH_LIMIT_BYTES
