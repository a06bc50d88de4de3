"""Each Paddle converter against Paddle, on programs that Paddle saved in both of its formats."""

import functools

import pytest

from bench.engines import PaddleUnoptimized
from tests.build_tree import report
from tests.converters import paddle_models
from tests.converters.operands import assert_agrees
from tests.converters.paddle_cases import CALLS, OPS

PROGRAMS = [
    *((case, ".pdmodel") for case in OPS),
    *((case, ".json") for case in OPS if case.translates),
    *((case, ".json") for case in CALLS),
]


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Saves a case once, and returns the prefix of its files and its inputs."""

    @functools.cache
    def save(case):
        prefix = tmp_path_factory.mktemp("case") / "inference"
        return prefix, paddle_models.save(case, prefix)

    return save


@pytest.mark.parametrize(("case", "suffix"), PROGRAMS, ids=str)
def test_agrees_with_paddle(case, suffix, save):
    prefix, inputs = save(case)
    program = prefix.with_suffix(suffix)
    assert_agrees(program, inputs, PaddleUnoptimized(program, threads=1).load())


@pytest.mark.parametrize(("form", "suffix"), [("paddle", ".pdmodel"), ("pir", ".json")])
def test_every_operator_has_a_case(form, suffix, save):
    programs = [save(case)[0].with_suffix(suffix) for case, each in PROGRAMS if each == suffix]
    covered = set().union(*map(paddle_models.operators_in, programs))
    assert set(report("ops")["operators"][form]) - covered == set()
