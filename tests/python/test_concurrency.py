import multiprocessing
import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import proa
from tests import tiny_models

TIME_LIMIT = 60


@pytest.fixture
def engine():
    return proa.load(tiny_models.convolution().SerializeToString(), threads=2)


@contextmanager
def busy(engine):
    """Keeps another thread running the engine."""
    done = threading.Event()
    inputs = {"x": tiny_models.line(400)}

    def keep_running():
        while not done.is_set():
            engine.run(inputs)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(keep_running)
        try:
            yield
        finally:
            done.set()
        running.result()


def exit_code_of_fork(work):
    child = multiprocessing.get_context("fork").Process(target=work)
    child.start()
    child.join(TIME_LIMIT)
    child.kill()
    return child.exitcode


def test_threads_that_share_an_engine_get_their_own_answers(engine):
    def serve(width):
        x = tiny_models.line(width)
        first = engine.run({"x": x})["y"]
        assert_allclose(first, tiny_models.convolution_answer(x), atol=1e-4)
        for _ in range(100):
            assert_array_equal(engine.run({"x": x})["y"], first)
            with pytest.raises(proa.InputError):
                engine.run({"x": x[0]})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(serve, [31, 64, 65, 200], timeout=TIME_LIMIT))


def test_run_releases_the_gil(engine):
    inputs = {"x": tiny_models.line(2000, batch=4)}
    engine.run(inputs)
    start, other_thread_ran = threading.Event(), threading.Event()
    other = threading.Thread(target=lambda: (start.wait(), other_thread_ran.set()))
    other.start()

    # With so long an interval, the other thread gets the GIL only if this one gives it up.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        start.set()
        for _ in range(200):
            engine.run(inputs)
            if ran := other_thread_ran.is_set():
                break
    finally:
        sys.setswitchinterval(interval)
    other.join()
    assert ran


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork:DeprecationWarning")
class TestFork:
    def test_the_engine_works_in_both_processes(self, engine):
        inputs = {"x": tiny_models.line(300)}
        expected = engine.run(inputs)["y"]
        assert exit_code_of_fork(lambda: assert_array_equal(engine.run(inputs)["y"], expected)) == 0
        assert_array_equal(engine.run(inputs)["y"], expected)

    def test_a_fork_in_the_middle_of_a_run_is_harmless(self, engine):
        inputs = {"x": tiny_models.line(300)}
        expected = engine.run(inputs)["y"]

        def check():
            assert_array_equal(engine.run(inputs)["y"], expected)

        with busy(engine):
            for _ in range(10):
                assert exit_code_of_fork(check) == 0

    def test_the_child_can_drop_an_engine_whose_threads_it_lacks(self):
        engines = [proa.load(tiny_models.convolution().SerializeToString(), threads=2)]
        engines[0].run({"x": tiny_models.line(300)})
        assert exit_code_of_fork(engines.clear) == 0


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_many_requests_give_the_bits_of_their_own_runs(threads):
    engine = proa.load(tiny_models.convolution().SerializeToString(), threads=threads)
    widths = [2000, *range(8, 200, 7)]
    requests = [{"x": tiny_models.line(width)} for width in widths]
    np.testing.assert_equal(engine.run_many(requests), list(map(engine.run, requests)))
    assert engine.run_many([]) == []

    requests[3] = requests[20] = {"wrong": tiny_models.line(8)}
    with pytest.raises(proa.InputError, match=r"request 3: .*'wrong'"):
        engine.run_many(requests)


def test_a_spawned_process_runs_an_engine_that_it_is_handed(engine):
    inputs = {"x": tiny_models.line(40)}
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        outputs = pool.apply_async(engine.run, [inputs]).get(TIME_LIMIT)
    np.testing.assert_equal(outputs, engine.run(inputs))


def test_an_engine_survives_pickling():
    engine = proa.load(tiny_models.convolution().SerializeToString(), threads=3)
    copy, inputs = pickle.loads(pickle.dumps(engine)), {"x": tiny_models.line(40)}
    assert (copy.threads, copy.inputs, copy.metadata) == (3, engine.inputs, engine.metadata)
    np.testing.assert_equal(copy.run(inputs), engine.run(inputs))
