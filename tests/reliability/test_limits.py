import re
import resource

import numpy as np
import pytest

import proa
from bench.zoo import models
from tests import tiny_models
from tests.build_tree import ROOT, command
from tests.reliability import hostile

MEMORY_CAP = 2 << 30
SECONDS_CAP = 10

HOSTILE = {
    "a tensor": (lambda: hostile.outer_product(100_000), "limit 'tensor_bytes'"),
    "a tensor past 64 bits": (lambda: hostile.outer_product(2**31 - 1), "too large"),
    "workspace": (lambda: hostile.many_live_tensors(3000), "limit 'run_bytes'"),
    "nodes": (hostile.endless_nodes, "limit 'nodes'"),
    "folding": (hostile.endless_folding, "limit 'folded_elements'"),
    "depth": (lambda: hostile.nested_branches(3000), "limit 'depth'"),
    "rank": (hostile.high_rank, "rank 9"),
}


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))
    resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_CAP, SECONDS_CAP))


def assert_refused_under_the_cap(model, inputs, cause):
    result = command("run", model, "-i", inputs, preexec_fn=cap)
    assert result.returncode == 1
    assert cause in result.stderr
    assert len(result.stderr) < 10_000


@pytest.fixture(autouse=True)
def restore_limits():
    usual = proa.limits()
    yield
    proa.set_limits(**usual)


@pytest.mark.parametrize(("make", "cause"), HOSTILE.values(), ids=HOSTILE)
def test_a_model_past_a_default_limit_is_refused_quickly(make, cause, tmp_path):
    (model := tmp_path / "model.onnx").write_bytes(make())
    np.save(tmp_path / "x.npy", np.ones(1, np.float32))
    assert_refused_under_the_cap(model, tmp_path / "x.npy", cause)


def test_a_zip_bomb_is_refused_quickly(tmp_path):
    bomb = hostile.write_zip_bomb(tmp_path / "x.npz")
    assert_refused_under_the_cap(tiny_models.PADDLE_LINEAR, bomb, "limit 'unzipped_bytes'")


def test_a_thin_line_scaled_to_a_huge_picture_is_refused_and_the_next_one_runs(locate):
    """A 2000 x 2 picture, once its short side is 736. Its pages are never touched."""
    engine = proa.load(locate(models.V4_DET_ONNX), max_workspace=1 << 30)
    with pytest.raises(proa.LimitError, match=r"736000.*(max_workspace|limit)"):
        engine.run({"x": np.zeros((1, 3, 736, 736_000), np.float32)})
    (scores,) = engine.run({"x": np.ones((1, 3, 64, 64), np.float32)}).values()
    assert scores.max() < 0.3


def test_a_limit_can_be_lowered_and_raised_again():
    engine, x = proa.load(hostile.outer_product(10)), np.ones(2, np.float32)
    proa.set_limits(tensor_bytes=799)
    with pytest.raises(proa.LimitError, match="800 bytes, and the limit 'tensor_bytes' is 799"):
        engine.run({"x": x})
    proa.set_limits(tensor_bytes=800)
    assert engine.run({"x": x})["y"].sum() == 200


def test_a_deeper_model_loads_once_the_limit_is_raised():
    proa.set_limits(depth=256)
    engine = proa.load(hostile.nested_branches(255))
    assert engine.run({"x": np.ones(1, np.float32), "c": np.array(True)})["y"] == -1


def test_the_command_takes_limits():
    result = command("inspect", tiny_models.PADDLE_LINEAR, "--limit", "depth=3", "--limit=nodes=1")
    assert "the limit 'nodes' is 1" in result.stderr


@pytest.mark.parametrize(
    ("values", "pattern"),
    [({"size": 1}, "no limit 'size'.*nodes"), ({"depth": 257}, "256"), ({"nodes": "1"}, "int")],
)
def test_a_bad_limit_is_named(values, pattern):
    with pytest.raises(proa.InputError, match=pattern):
        proa.set_limits(**values)


def test_the_manual_states_each_default():
    page = (ROOT / "docs" / "reliability.md").read_text()
    stated = dict(re.findall(r"^\| `(\w+)` \| ([^|]+) \|", page, re.MULTILINE))
    assert stated.keys() == proa.limits().keys()
    for name, value in proa.limits().items():
        assert name == "run_bytes" or stated[name] in (f"{value:,}", f"{value >> 30} GiB")
