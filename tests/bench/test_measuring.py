"""The benchmark's measurements, on engines whose behaviour is known."""

import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from bench.agreement import DisagreementError
from bench.contest import hold_contest
from bench.request import Request
from bench.shape_costs import measure_first_runs, measure_memory_growth
from bench.stopwatch import Stopwatch
from bench.suite import Row
from bench.worker import EngineError, Entrant, Worker
from bench.zoo.inputs import Blobs, Shapes, between
from tests.bench import fake_engines as fakes
from tests.bench.fake_engines import MEGABYTE

MODEL = Path("model.onnx")
STREAM = Row("stream", (), Blobs(), Shapes(1, 1, 4, between(1, 40)), calls=3)
FIXED = Row("fixed", (), Blobs(), Shapes(1, 1, 4, 4))


def contest(row, *engines, rounds=1):
    entrants = [Entrant(engine, MODEL) for engine in engines]
    return hold_contest(row, entrants, 1, rounds, np.random.default_rng(0))


@pytest.mark.parametrize("row", [STREAM, FIXED], ids=lambda row: row.name)
def test_calls_and_loads_are_timed(row):
    ours, slow = contest(row, fakes.Ours, fakes.Slow, rounds=2).scores
    assert len(ours.rounds) == len(slow.rounds) == len(slow.loads) == 2
    assert ours.seconds < 0.02 <= slow.seconds < 0.2
    assert ours.load_seconds < 0.22 <= slow.load_seconds


def test_differing_answers_fail():
    with pytest.raises(DisagreementError, match=r"wrong \(onnx\) against proa \(onnx\).*2.0e-04"):
        contest(STREAM, fakes.Ours, fakes.SlightlyWrong)


def test_a_peer_that_cannot_run_is_withdrawn_with_its_reason():
    standings = contest(STREAM, fakes.Ours, fakes.Refusing, fakes.Crashing)
    assert [score.engine for score in standings.scores] == ["proa"]
    assert standings.withdrawals == [
        "refusing (onnx) failed: no such operator",
        "crashing (onnx) died with status -9",
    ]


def test_proa_may_not_withdraw():
    with pytest.raises(EngineError, match="no such operator"):
        contest(STREAM, fakes.OursRefusing, fakes.Doubler)


def test_an_idle_engine_gets_no_processor_time(tmp_path):
    def ticks(pid):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]

    request = Request.store({"x": np.ones(1)}, tmp_path)
    with closing(Worker(Entrant(fakes.Spinning, MODEL), threads=1)) as worker:
        worker.call(Stopwatch.load, request)
        before = ticks(worker.pid)
        time.sleep(0.3)
        assert ticks(worker.pid) == before
        np.testing.assert_array_equal(worker.call(Stopwatch.answer, request), [[2]])


def test_peak_memory_counts_the_engine_but_not_its_inputs(tmp_path):
    request = Request.store({"x": np.ones(40 * MEGABYTE, np.uint8)}, tmp_path)
    with closing(Worker(Entrant(fakes.Doubler, MODEL), threads=1)) as worker:
        worker.call(Stopwatch.load, request)
        worker.call(Stopwatch.time_each, request, [request, request])
        assert worker.call(Stopwatch.peak_growth) / MEGABYTE == pytest.approx(40, abs=4)


def test_work_for_each_new_shape_breaks_the_limit_on_first_runs():
    entrant = Entrant(fakes.CachingEachShape, MODEL)
    result = measure_first_runs(STREAM, entrant, 1, 1, np.random.default_rng(0))
    assert min(result.ratios) > 2
    assert not result.within_limit


@pytest.mark.parametrize(("engine", "megabytes"), [(fakes.Ours, 0), (fakes.CachingEachShape, 39)])
def test_memory_kept_for_each_shape_breaks_the_limit_on_growth(engine, megabytes):
    rng = np.random.default_rng(0)
    result = measure_memory_growth(STREAM, STREAM.shapes, Entrant(engine, MODEL), 1, rng)
    assert result.growth_bytes / MEGABYTE == pytest.approx(megabytes, abs=3)
    assert result.within_limit == (megabytes == 0)
