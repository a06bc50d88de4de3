"""Each Paddle converter against Paddle, on programs that Paddle 2.6 and Paddle 3 saved.

The cases are in the modules named `paddle_*cases.py`. Each may have a list OPS, a list CALLS, and a
set COVERED of the operators that are tested in some other way.
"""

import functools
import importlib
from contextlib import closing
from pathlib import Path

import pytest

from bench import paddle2
from bench.engines import PaddleUnoptimized
from tests.build_tree import report
from tests.converters import paddle_models
from tests.converters.operands import assert_agrees
from tests.converters.paddle2_oracle import Paddle2
from tests.converters.test_search_operators import CASES as SEARCH_CASES
from tests.converters.test_sequence_operators import CASES as SEQUENCE_CASES

MODULES = [
    importlib.import_module(f"tests.converters.{path.stem}")
    for path in sorted(Path(__file__).parent.glob("paddle_*cases.py"))
]
# Each case, with where Paddle 2.6's process finds it.
CASES = {
    case: (module.__name__, group, index)
    for module in MODULES
    for group in ("OPS", "CALLS")
    for index, case in enumerate(getattr(module, group, []))
}
COVERED = {name for module in MODULES for name in getattr(module, "COVERED", ())}
COVERED |= {case.type for case in SEARCH_CASES + SEQUENCE_CASES}


def saves_pir(case):
    return case.only != 2 and (isinstance(case, paddle_models.Call) or case.translates)


def saves_program_desc(case):
    """In Paddle 3, whose Python API writes PIR."""
    return case.only != 2 and isinstance(case, paddle_models.Op)


def label(case):
    family = CASES[case][0].rpartition(".")[2].removeprefix("paddle_").removesuffix("cases")
    return f"{family}{case}"


def each_case(condition, marks=lambda case: ()):
    chosen = [pytest.param(c, id=label(c), marks=marks(c)) for c in CASES if condition(c)]
    return pytest.mark.parametrize("case", chosen)


def prefix_of(case, root):
    return root / "-".join(map(str, CASES[case])) / "inference"


@pytest.fixture(scope="module")
def save(tmp_path_factory):
    """Has Paddle 3 save a case once, and returns the prefix of its files."""
    root = tmp_path_factory.mktemp("paddle3")

    @functools.cache
    def save(case):
        paddle_models.save(case, prefix_of(case, root))
        return prefix_of(case, root)

    return save


@pytest.fixture(scope="module")
def save_in_paddle2(tmp_path_factory):
    """Has Paddle 2.6 save a case once, and returns the program and its oracle."""
    root = tmp_path_factory.mktemp("paddle2")
    with closing(Paddle2(paddle2.python())) as process:

        @functools.cache
        def save(case):
            prefix = prefix_of(case, root)
            return prefix.with_suffix(".pdmodel"), process.save(*CASES[case], prefix)

        yield save


def check(case, program, oracle=None):
    """The oracle defaults to Paddle 3."""
    if case.formula:
        oracle = paddle_models.formula_oracle(case)
    oracle = oracle or PaddleUnoptimized(program, threads=1).load()
    assert_agrees(program, paddle_models.inputs_of(case), oracle)


@each_case(lambda case: case.only != 3)
def test_paddle2(case, save_in_paddle2):
    check(case, *save_in_paddle2(case))


@each_case(saves_pir)
def test_pir(case, save):
    check(case, save(case).with_suffix(".json"))


# It seldom differs from what Paddle 2.6 writes.
@each_case(saves_program_desc, lambda case: () if case.only == 3 else pytest.mark.slow)
def test_program_desc_of_paddle3(case, save):
    check(case, save(case).with_suffix(".pdmodel"))


def untested(form, programs):
    covered = COVERED.union(*map(paddle_models.operators_in, programs))
    return " ".join(sorted(set(report("ops")["operators"][form]) - covered))


def test_every_program_desc_operator_has_a_case(save, save_in_paddle2):
    programs = [save_in_paddle2(case)[0] for case in CASES if case.only != 3]
    programs += [save(c).with_suffix(".pdmodel") for c in filter(saves_program_desc, CASES)]
    assert untested("paddle", programs) == ""


def test_every_pir_operator_has_a_case(save):
    programs = [save(case).with_suffix(".json") for case in CASES if saves_pir(case)]
    assert untested("pir", programs) == ""
