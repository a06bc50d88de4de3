import json
import time
from pathlib import Path

import numpy as np
import pytest

from tests import tiny_models
from tests.build_tree import COMMAND, command, output_of, report


def test_reports_load_time_latency_and_memory(convolution):
    start = time.monotonic()
    result = report("bench", convolution, "--shape", "x=4,3,48,2000", "--runs=5", "--threads=2")
    elapsed = time.monotonic() - start

    latency = result["latency_seconds"]
    assert (result["runs"], result["distinct_shapes"], result["options"]["threads"]) == (5, 1, 2)
    assert 0 < latency["min"] <= latency["median"] <= latency["p95"] <= latency["max"]
    assert 0 < result["load_seconds"] + result["first_run_seconds"] + 5 * latency["mean"] < elapsed
    output_bytes = 4 * 16 * 48 * 2000 * 4
    memory = result["memory_bytes"]
    assert output_bytes < memory["peak"] - memory["loaded"] < 10 * output_bytes


def test_runs_for_the_time_asked(linear):
    start = time.monotonic()
    assert report("bench", linear, "--shape", "1,3", "--seconds", "0.1")["runs"] > 1
    assert time.monotonic() - start > 0.1


def test_a_range_is_drawn_anew_for_each_run_with_both_ends(convolution):
    result = report("bench", convolution, "--shape", "x=1-2,3,48,8-10", "--runs", "200")
    assert result["distinct_shapes"] == 2 * 3


@pytest.mark.parametrize(
    ("line", "shapes"),
    [
        ("--shape ids=2,2-5", 4),
        ("--shape ids=2,2-5 --shape kinds=2,2-5", 4),
        ("--shape ids=2,2-5 --shape kinds=2,4-9", 2),
        ("-i kinds=given.npy", 1),
    ],
)
def test_sizes_of_one_name_are_equal_across_inputs(embedding, line, shapes):
    np.save("given.npy", np.zeros((2, 7), np.int64))
    assert report("bench", embedding, *line.split(), "--runs", "100")["distinct_shapes"] == shapes


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f2", "f8"])
def test_fixed_sizes_need_no_shape(tmp_path, dtype):
    model = tiny_models.save(tiny_models.identity(dtype, shape=(2, 3)), tmp_path / "m.onnx")
    assert report("bench", model, "--runs", "3")["runs"] == 3


def test_the_profile_counts_the_work_of_a_run(convolution):
    arguments = ["bench", convolution, "--shape", "x=1,3,48,20", "--runs", "3", "--profile"]
    (stage,) = (stage for stage in report(*arguments)["profile"] if stage["flops"] > 0)
    assert stage["flops"] == 2 * tiny_models.FILTERS.size * 48 * 20
    assert stage["seconds"] > 0
    assert 0 < stage["floor_seconds"] < 10 * stage["seconds"]
    text = output_of(COMMAND, *arguments)
    assert all(word in text for word in ("GFLOP/s", stage["kernel"], "Load", "Latency", "Memory"))


def test_a_trace_nests_stages_in_pipelines_and_runs(convolution):
    output_of(COMMAND, "bench", convolution, "--shape=1,3,48,20", "--runs=2", "--trace=t.json")
    events = json.loads(Path("t.json").read_text())["traceEvents"]
    run, pipeline, *stages = events[: len(events) // 2]
    assert (run["name"], pipeline["name"]) == ("run", "pipeline")
    plan = report("inspect", convolution, "--plan")["plan"]
    assert [stage["name"] for stage in stages] == [stage["operation"] for stage in plan]
    assert sum(stage["dur"] for stage in stages) == pytest.approx(run["dur"])
    assert events[len(events) // 2]["ts"] == pytest.approx(run["dur"])


def test_the_profile_marks_sizes_that_varied(linear):
    profile = report("bench", linear, "--shape", "1-9,3", "--runs", "20", "--profile")["profile"]
    assert profile[-1]["shape"] == ["*", 2]


@pytest.mark.parametrize(
    ("line", "status", "phrase"),
    [
        ("", 2, "input 'ids' has shape [batch, length]; give its sizes with --shape ids="),
        ("--shape 1,8", 2, "must name one of the inputs: ids, kinds"),
        ("--shape ids=1,8 --shape ids=1,8", 2, "'ids' is given twice"),
        ("--shape tokens=1,8", 1, "no input 'tokens'; its inputs are ids, kinds"),
        ("--shape ids=8", 1, "'ids' has rank 2"),
        ("--shape ids=1,8 --shape kinds=1,9", 1, "axis 1 is 'length'"),
        ("--shape ids=4000000000,4000000000", 1, "4000000000"),
    ],
)
def test_a_bad_shape_is_explained(embedding, line, status, phrase):
    result = command("bench", embedding, *line.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert phrase in result.stderr
