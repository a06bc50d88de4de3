"""Fixtures for the models that are not part of the repository. A test that lacks one is skipped."""

from contextlib import closing

import pytest

from bench import paddle2
from bench.zoo import models
from bench.zoo.sources import DEFAULT_MODELS, MissingModelError
from tests.converters.paddle2_oracle import Paddle2


def pytest_addoption(parser):
    parser.addoption("--soak-seconds", type=float, default=3, help="how long the soak test runs")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: runs only under `./dev test --full`")


@pytest.fixture(scope="session")
def shared_models():
    """The folder of published models and pictures."""
    if not DEFAULT_MODELS.is_dir():
        pytest.skip(f"there is no {DEFAULT_MODELS}")
    return DEFAULT_MODELS


@pytest.fixture(scope="session")
def locate():
    """Returns the main file of a model that bench/zoo/models.py names."""

    def locate(source):
        try:
            return source.locate(DEFAULT_MODELS)
        except MissingModelError as error:
            pytest.skip(str(error))

    return locate


@pytest.fixture(scope="session")
def minilm(locate):
    """MiniLM's ONNX file, from the Hugging Face hub."""
    return locate(models.MINILM)


@pytest.fixture(scope="session")
def paddle26():
    """A process that runs Paddle 2.6."""
    with closing(Paddle2(paddle2.python())) as process:
        yield process
