import numpy as np
import pytest

from rebalance.core.points import Points


@pytest.mark.parametrize("order", ["C", "F"])
def test_identical_rows_are_those_that_sorting_finds_in_either_layout(order):
    rng = np.random.default_rng(0)
    numbers, codes = (
        rng.integers(-2, 3, (5000, 3)) * rng.choice([-1.0, 1.0], (5000, 3)),
        rng.integers(3, size=(5000, 3)),
    )
    first, sets = Points(np.array(numbers, order=order), np.array(codes, np.int32, order=order)).distinct()
    _, earliest, same = np.unique(np.hstack([numbers + 0.0, codes]), axis=0, return_index=True, return_inverse=True)
    np.testing.assert_array_equal(first, np.sort(earliest))
    np.testing.assert_array_equal(first[sets], earliest[same])
