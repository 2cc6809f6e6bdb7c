import numpy as np
import pytest
from sklearn.svm import SVC

from rebalance.core.points import Points
from rebalance.core.svm import scale_gamma, support_vectors
from tests.oracles import one_hot
from tests.support import blobs, matrix, resample


@pytest.mark.parametrize(("rows", "c"), [(200, 1.0), (2500, 1.0), (1500, 20.0)])
def test_support_vectors_are_libsvms_on_one_hot_columns(rows, c):
    rng = np.random.default_rng(0)
    positive = rng.random(rows) < 0.2
    codes = (rng.integers(3, size=(rows, 2)) + positive[:, None] + [0, 10]).astype(np.int32)
    points = Points(rng.normal(size=(rows, 3)) + positive[:, None], codes, 1.5)
    theirs = np.isin(np.arange(rows), SVC(gamma=0.3, C=c).fit(one_hot(points), positive).support_)
    # Both stop within a tolerance, so a row right on the margin may go either way.
    assert (support_vectors(points, positive, 0.3, c) != theirs).sum() <= 0.02 * theirs.sum()


def test_of_identical_rows_as_many_are_support_vectors_as_their_weight_takes():
    rng, data = np.random.default_rng(0), blobs(60, 30)
    source = rng.integers(90, size=900)
    x, positive = matrix(data)[source], data["y"][source] == 1
    svm = SVC(gamma=0.3, C=0.1, tol=1e-6).fit(x, positive)
    needed = np.ceil(np.bincount(source[svm.support_], np.abs(svm.dual_coef_[0]), 90) / 0.1 - 1e-6)
    found = np.bincount(source[support_vectors(Points.numeric(x), positive, 0.3, 0.1)], minlength=90)
    assert np.abs(found - needed).sum() <= 0.02 * needed.sum()


def test_a_kernel_so_narrow_that_rounding_shows_makes_every_row_a_support_vector():
    details = resample("svm-smote", blobs(40, 10), gamma=1e30).diagnostics["details"]
    assert details["support_vectors"] == {"1": 10}


def test_gamma_is_scikit_learns_scale():
    data = blobs(50, 20)
    x = matrix(data) * [1, 5, 20]
    assert scale_gamma(Points.numeric(x)) == pytest.approx(SVC().fit(x, data["y"])._gamma)


def test_a_column_of_many_levels_gives_the_support_vectors_of_its_one_hot_columns():
    rng, positive = np.random.default_rng(0), np.arange(400) < 100
    points = Points(rng.normal(size=(400, 2)) + 2 * positive[:, None], rng.integers(300, size=(400, 1), dtype=np.int32))
    theirs = np.isin(np.arange(400), SVC(gamma=0.3).fit(one_hot(points), positive).support_)
    assert (support_vectors(points, positive, 0.3, 1.0) != theirs).sum() <= 0.02 * theirs.sum()


def test_rows_that_differ_in_their_last_digits_do_not_overflow_a_narrow_kernel():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(30, 4)).repeat(8, axis=0) + 1e-12 * rng.normal(size=(240, 4))
    found = support_vectors(Points.numeric(numbers), np.arange(240) < 80, 1e30, 1.0)
    assert found.reshape(30, 8).any(axis=1).all()
