"""`hf://` addresses. The hub's client reads its settings on import, so each test is a process."""

import os
import subprocess
import sys

import pytest

import proa
from tests import fake_hub, tiny_models

LOAD = """
import proa, sys
for address in sys.argv[1:]:
    try:
        print(proa.load(address).outputs[0].name)
    except proa.Error as error:
        print(type(error).__name__, error)
"""


def onnx_with_output(name):
    return tiny_models.linear(y=name).SerializeToString()


@pytest.fixture
def load(tmp_path):
    paddle = {f.name: f.read_bytes() for f in tiny_models.PADDLE_LINEAR.glob("inference.*")}
    main = {
        **paddle,
        "model.safetensors": b"large",
        "onnx/full.onnx": onnx_with_output("full"),
        "onnx/small.onnx": onnx_with_output("small"),
        "v1.0/model.onnx": onnx_with_output("nested"),
    }
    old = {"model.onnx": onnx_with_output("old")}
    with fake_hub.serving("team/net", tmp_path, main=main, old=old) as variables:

        def load(*addresses, **changes):
            command = [sys.executable, "-c", LOAD, *addresses]
            environment = os.environ | variables | changes
            return subprocess.run(command, env=environment, capture_output=True, text=True)

        yield load


def downloaded(cache):
    return sorted(file.name for file in cache.glob("*/snapshots/**/*") if file.is_file())


def test_a_repository_is_downloaded_with_a_progress_bar_and_then_works_offline(load, tmp_path):
    first = load("hf://team/net")
    assert first.stdout == "fetch_name_0\n", first.stderr
    assert "2/2" in first.stderr
    assert downloaded(tmp_path) == ["inference.json", "inference.pdiparams"]
    assert load("hf://team/net", HF_HUB_OFFLINE="1").stdout == first.stdout


def test_an_address_may_name_a_file_a_folder_or_a_revision(load, tmp_path):
    ends = ["/onnx/small.onnx", "/inference.json", "/v1.0/", "@old"]
    result = load(*(f"hf://team/net{end}" for end in ends))
    assert result.stdout.split() == ["small", "fetch_name_0", "nested", "old"], result.stderr
    assert "full.onnx" not in downloaded(tmp_path)


def test_failures_are_named(load):
    causes = {
        "hf://team/absent": "ModelError the Hugging Face hub did not serve hf://team/absent: ",
        "hf://team/net/absent.onnx": "ModelError hf://team/net/absent.onnx: the repository has no",
        "hf://team/net/onnx": "full.onnx, small.onnx",
    }
    for cause, line in zip(causes.values(), load(*causes).stdout.splitlines(), strict=True):
        assert cause in line


@pytest.mark.parametrize("address", ["hf://", "hf://net", "hf://team/net/../other"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(proa.InputError, match="OWNER/NAME"):
        proa.load(address)


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(proa.UnsupportedError, match=r"extra \[hub\]"):
        proa.load("hf://team/net")


def test_a_published_model_loads(minilm):
    engine = proa.load("hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx")
    assert [info.name for info in engine.outputs] == ["last_hidden_state"]
