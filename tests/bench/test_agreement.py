import numpy as np
import pytest

from bench.agreement import DisagreementError, require_agreement

EXPECTED = np.array([3.0, 4.0])


def test_the_error_is_relative_to_the_norm():
    assert require_agreement([EXPECTED + np.array([0, 4e-4])], [EXPECTED], "") == pytest.approx(
        8e-5
    )


@pytest.mark.parametrize(
    ("actual", "reason"),
    [
        ([np.array([3, 4.0006])], "differs by 1.2e-04"),
        ([np.array([3, np.nan])], "differs by nan"),
        ([np.array([3, np.inf])], "differs by inf"),
        ([EXPECTED[None]], r"float64\[1, 2\] against float64\[2\]"),
        ([EXPECTED.astype(np.float32)], r"float32\[2\] against float64\[2\]"),
        ([EXPECTED, EXPECTED], "2 outputs against 1"),
    ],
)
def test_any_difference_is_named(actual, reason):
    with pytest.raises(DisagreementError, match=f"^a against b: .*{reason}"):
        require_agreement(actual, [EXPECTED], "a against b")


def test_only_zeros_agree_with_zeros():
    assert require_agreement([np.zeros(2)], [np.zeros(2)], "") == 0
    with pytest.raises(DisagreementError):
        require_agreement([np.full(2, 1e-9)], [np.zeros(2)], "")
