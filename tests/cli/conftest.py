import pytest

from tests import tiny_models


@pytest.fixture
def linear(tmp_path):
    return tiny_models.save(tiny_models.linear(), tmp_path / "linear.onnx")


@pytest.fixture
def embedding(tmp_path):
    return tiny_models.save(tiny_models.embedding(), tmp_path / "embedding.onnx")


@pytest.fixture
def convolution(tmp_path):
    return tiny_models.save(tiny_models.convolution(), tmp_path / "convolution.onnx")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
