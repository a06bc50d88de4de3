"""Each real model gives its own runtime's answers, whatever the shape, threads or CPU."""

import numpy as np
import pytest

import proa
from bench.agreement import TOLERANCE, relative_error, require_agreement
from tests.models.cases import CASES, load_own_runtime

# The smallest shape, the widest, and two at random.
QUICK_SHAPES = 4


class Subject:
    """A model loaded in proa and in its own runtime."""

    def __init__(self, case, path):
        self.case = case
        self.path = path
        self.expected = load_own_runtime(path)
        self.engine = proa.load(path, threads=2)

    def check(self, shapes):
        for shape in shapes:
            inputs = self.case.inputs(shape)
            actual = list(self.engine.run(inputs).values())
            require_agreement(actual, self.expected(inputs), f"{self.case.name} at {shape}")


@pytest.fixture(scope="module", params=[case.as_parameter() for case in CASES])
def subject(request, locate):
    return Subject(request.param, locate(request.param.source))


def test_agrees_on_the_extreme_shapes_and_some_others(subject):
    subject.check(subject.case.trial_shapes()[:QUICK_SHAPES])


@pytest.mark.slow
def test_agrees_on_many_random_shapes(subject):
    subject.check(subject.case.trial_shapes()[QUICK_SHAPES:])


def test_agrees_on_shapes_that_the_model_was_not_meant_for(subject):
    subject.check(subject.case.unusual)


def test_the_thread_count_changes_no_bit(subject):
    inputs = subject.case.inputs(subject.case.shapes.middle)
    expected = subject.engine.run(inputs)
    for threads in (1, 3):
        for name, actual in proa.load(subject.path, threads=threads).run(inputs).items():
            np.testing.assert_array_equal(actual, expected[name], f"{threads} threads", strict=True)


def test_a_saved_engine_gives_the_same_bits(subject):
    inputs = subject.case.inputs(subject.case.shapes.middle)
    expected = subject.engine.run(inputs)
    for name, actual in proa.load(subject.engine.to_bytes()).run(inputs).items():
        np.testing.assert_array_equal(actual, expected[name], strict=True)


def test_agrees_on_every_instruction_set(subject):
    inputs = subject.case.inputs(subject.case.shapes.middle)
    expected = subject.expected(inputs)
    for instruction_set in proa.instruction_sets():
        outputs = proa.load(subject.path, threads=2, instruction_set=instruction_set).run(inputs)
        require_agreement(list(outputs.values()), expected, instruction_set)


def test_the_answers_depend_on_the_input(subject):
    """Otherwise the weights or the inputs are degenerate, and to agree would prove little."""
    case = subject.case
    one, other = (subject.expected(case.content(case.shapes.middle, case.rng(k))) for k in (0, 1))
    assert min(map(relative_error, one, other)) > 500 * TOLERANCE
