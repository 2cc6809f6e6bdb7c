import numpy as np
import pytest
from sklearn.svm import SVC

from rebalance.errors import InvalidInputError, TooLargeError
from tests import oracles
from tests.support import blobs, matrix, resample


def undersample(data, **fields):
    return resample("kernel-undersample", data, provenance=True, **fields)


def in_range(x):
    return 2 * (x - x.min(axis=0)) / np.ptp(x, axis=0) - 1


@pytest.mark.parametrize(
    "kernel", [{"name": "linear"}, {"name": "rbf", "gamma": 2}, {"name": "poly", "gamma": 0.5, "coef0": 1, "degree": 3}]
)
def test_the_rows_nearest_the_minoritys_center_go(kernel):
    data = blobs(131, 30)
    result = undersample(data, epsilon=0.5, kernel_grid=[kernel])
    gram, minority = oracles.gram(in_range(matrix(data)), **kernel), data["y"] == 1
    nearest_first = [row for row in np.argsort(oracles.distances_to_center(gram, minority)) if not minority[row]]
    kept = result.column("_source_row")
    assert set(range(161)) - set(kept) == set(nearest_first[:51])
    assert result.diagnostics["mu"] == pytest.approx(oracles.mu(gram, minority))
    after = gram[np.ix_(kept, kept)]
    assert result.diagnostics["mu_after"] == pytest.approx(oracles.mu(after, minority[kept]))
    assert result.diagnostics["kernel"] == pytest.approx(
        kernel | {"normalizer": float(after.diagonal().mean() - after.mean())}
    )
    assert result.diagnostics["prior_correction"] is None


@pytest.mark.parametrize(
    ("sizes", "fields", "after"),
    [
        ((100, 20), {"epsilon": 0}, [100, 20]),
        ((100, 20), {"eps": 1}, [20, 20]),
        ((100, 50, 20), {"ε": 0.5}, [60, 35, 20]),
        ((100, 50, 20), {"epsilon": 0.5, "classes": ["1"]}, [100, 35, 20]),
        ((100, 20, 2, 1), {"epsilon": 1}, [20, 20, 2, 1]),
        ((100, 20), {"epsilon": 1, "minority": "0"}, [100, 20]),
    ],
)
def test_class_counts(sizes, fields, after):
    assert list(undersample(blobs(*sizes), **fields).counts.values()) == after


def test_against_the_rest_every_class_keeps_a_row_and_the_total_is_met():
    data = blobs(20, 2, 100, apart=3)
    counts = undersample(data, minority="0", epsilon=0.5).counts
    assert counts == {"0": 20, "1": 1, "2": 60}


def test_automatic_epsilon_is_the_best_of_its_curve_and_helps_an_svm():
    train, test = blobs(1500, 40, apart=0.8), blobs(2000, 2000, apart=0.8, seed=1)
    result = undersample(train, kernel_grid=[{"name": "linear"}], model="logistic")
    report = result.diagnostics
    curve = report["details"]["epsilon_curve"]
    assert report["params"]["epsilon"] == max(curve, key=lambda trial: trial["g_mean"])["epsilon"] > 0
    assert any(0.9 < trial["epsilon"] < 1 for trial in curve)

    def g_mean(rows):
        center, scale = ([report["columns"][f"x{i}"][key] for i in range(3)] for key in ("center", "scale"))
        scale = np.array(scale) * np.sqrt(report["kernel"]["normalizer"])
        svm = SVC(kernel="linear").fit((matrix(rows) - center) / scale, np.asarray(rows["y"]))
        right = svm.predict((matrix(test) - center) / scale) == test["y"]
        return np.sqrt(right[test["y"] == 0].mean() * right[test["y"] == 1].mean())

    assert g_mean(result.table) > g_mean(train) + 0.3


def test_too_few_minority_rows_leave_the_table_alone_with_a_reason():
    result = undersample(blobs(100, 4))
    assert result.diagnostics["params"]["epsilon"] == 0
    assert "4 rows" in result.warnings["epsilon_not_tuned"]


@pytest.mark.parametrize(
    "grid", [[], [{"name": "sigmoid"}], [{"name": "rbf", "degree": [2]}], [{"name": "rbf", "gamma": [0]}]]
)
def test_a_wrong_grid_is_refused(grid):
    with pytest.raises(InvalidInputError, match="kernel_grid"):
        undersample(blobs(30, 10), kernel_grid=grid)


def test_a_grid_past_the_limit_is_refused():
    values = np.linspace(1, 2, 2000).tolist()
    with pytest.raises(TooLargeError, match="2,000"):
        undersample(blobs(30, 10), kernel_grid=[{"name": "poly", "gamma": values, "coef0": values}])


def test_an_offset_does_not_change_the_curve():
    data, fields = blobs(90, 30, columns=1), {"scale": "none", "kernel_grid": [{"name": "linear"}]}
    near, far = (undersample(data | {"x0": data["x0"] + shift}, **fields).diagnostics["details"] for shift in (0, 1e6))
    assert [trial["g_mean"] for trial in far["epsilon_curve"]] == pytest.approx(
        [trial["g_mean"] for trial in near["epsilon_curve"]], abs=0.03
    )


def test_a_kernel_that_sees_no_difference_removes_nothing():
    y = np.arange(120) < 30
    result = undersample({"x": y * 1.0, "y": y}, kernel_grid=[{"name": "poly", "degree": 2, "gamma": 0.1, "coef0": 0}])
    assert result.diagnostics["params"]["epsilon"] == 0
