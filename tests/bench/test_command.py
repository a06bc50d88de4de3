"""The benchmark from its command line, on a row of one small convolution."""

import json
from dataclasses import replace

import pytest

from bench.command import main
from bench.suite import ROWS, Row
from bench.zoo.inputs import Blobs, Shapes
from bench.zoo.sources import Published
from tests import tiny_models
from tests.bench import fake_engines

ONE_IS_WRONG = (fake_engines.Ours, fake_engines.SlightlyWrong)


@pytest.fixture
def bench(tmp_path, monkeypatch):
    tiny_models.save(tiny_models.convolution(), tmp_path / "tiny.onnx")
    row = Row("tiny", (Published("tiny.onnx"),), Blobs(), Shapes(1, 3, 48, 40))
    monkeypatch.setitem(ROWS, row.name, row)
    # The command sets this. Naming it here has it restored afterwards.
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    return lambda *words: main([f"--models={tmp_path}", "--threads=1", "--rounds=1", *words])


def test_real_engines_are_compared_and_a_missing_model_is_skipped_visibly(bench, tmp_path, capsys):
    files = [f"--json={tmp_path / 'out.json'}", f"--markdown={tmp_path / 'out.md'}"]
    assert bench("--rows", "tiny", "cls-fixed", *files) == 0

    assert "Skipped cls-fixed: there is no" in capsys.readouterr().out
    assert "| row | threads | proa | onnxruntime | openvino |" in (tmp_path / "out.md").read_text()
    (standings,) = json.loads((tmp_path / "out.json").read_text())["standings"]
    assert standings["speed_ratio"] > 0
    assert not standings["withdrawals"]


def test_differing_answers_fail_and_print_no_times(bench, monkeypatch, capsys):
    monkeypatch.setattr("bench.suite.ENGINES", ONE_IS_WRONG)
    assert bench("--rows=tiny", "--seed=5", "--engines", "wrong", "proa") == 1

    output = capsys.readouterr()
    assert not output.out
    assert "wrong (onnx) against proa (onnx): output 0 differs by 2.0e-04" in output.err
    assert "--seed 5" in output.err


def test_a_peer_known_to_be_wrong_is_left_out_visibly(bench, monkeypatch, capsys):
    monkeypatch.setattr("bench.suite.ENGINES", ONE_IS_WRONG)
    monkeypatch.setitem(ROWS, "tiny", replace(ROWS["tiny"], known_wrong=(("wrong", "onnx"),)))
    assert bench("--rows=tiny", "--engines", "wrong", "proa") == 0

    output = capsys.readouterr()
    assert "Skipped wrong (onnx) in tiny: its answers are known to be wrong" in output.out
    assert "tiny, threads 1: proa " in output.err


def test_a_run_that_measures_nothing_fails(bench, capsys):
    assert bench("--rows=cls-fixed") == 1
    assert "every row was skipped" in capsys.readouterr().err


def test_all_models_goes_on_after_a_row_that_fails(bench, tmp_path, monkeypatch, capsys):
    (tmp_path / "broken.onnx").write_bytes(b"no model")
    broken = replace(ROWS["tiny"], name="broken", forms=(Published("broken.onnx"),))
    monkeypatch.setattr("bench.command.ALL_MODELS", {"broken": broken, "tiny": ROWS["tiny"]})
    assert bench("--all-models", "--engines=proa") == 1

    output = capsys.readouterr()
    assert "Skipped broken: proa (onnx) failed" in output.out
    assert "tiny, threads 1: proa " in output.err


def test_answers_with_near_ties_are_not_compared_and_the_report_says_so(bench, monkeypatch, capsys):
    monkeypatch.setattr("bench.suite.ENGINES", ONE_IS_WRONG)
    monkeypatch.setitem(ROWS, "tiny", replace(ROWS["tiny"], incomparable="they nearly tie"))
    assert bench("--rows=tiny", "--engines", "wrong", "proa") == 0
    assert "Skipped the comparison of answers in tiny: they nearly tie" in capsys.readouterr().out
