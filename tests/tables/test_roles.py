import numpy as np
import pyarrow as pa
import pytest

from rebalance.errors import InvalidInputError
from tests.support import blobs, resample

ROWS = 200
rng = np.random.default_rng(0)


def report(name, values, **fields):
    return resample("random-under", blobs(150, 50) | {name: values}, **fields).diagnostics["columns"][name]


@pytest.mark.parametrize(
    ("name", "values", "role", "reason"),
    [
        ("v", rng.integers(10**6, size=ROWS), "numeric", None),
        ("paid", rng.integers(10**6, size=ROWS), "numeric", None),
        ("store_id", rng.integers(5, size=ROWS), "numeric", None),
        ("customerID", rng.integers(10**6, size=ROWS), "ignored", "identifier"),
        ("v", rng.permutation(ROWS) + 1000, "ignored", "row counter"),
        ("v", [f"u{i}" for i in range(ROWS)], "ignored", "identifier"),
        ("v", [f"u{i % 50}" for i in range(ROWS)], "categorical", None),
        ("v", pa.array(rng.integers(5, size=ROWS)).dictionary_encode(), "categorical", None),
        ("v", rng.random(ROWS) < 0.5, "categorical", None),
        ("v", [7.5] * ROWS, "ignored", "constant"),
        ("v", ["a"] * ROWS, "ignored", "constant"),
        ("v", pa.nulls(ROWS, pa.float64()), "ignored", "empty"),
        ("v", [[1]] * ROWS, "ignored", "nested"),
        ("v", [b"a", b"b"] * 100, "ignored", "binary"),
        ("Unnamed: 0", rng.normal(size=ROWS), "numeric", None),
    ],
)
def test_roles_are_inferred(name, values, role, reason):
    found = report(name, values)
    assert (found["role"], found.get("reason")) == (role, reason)


@pytest.mark.parametrize(
    ("field", "role"), [("numeric", "numeric"), ("categorical", "categorical"), ("ignore", "ignored")]
)
def test_the_users_roles_win_whatever_their_case(field, role):
    assert report("Row_ID", np.arange(ROWS), **{field: [" row_id"]})["role"] == role


def test_consecutive_numbers_are_data_when_there_is_nothing_else():
    assert resample("smote", {"x": range(30), "y": [0] * 20 + [1] * 10}).counts == {"0": 20, "1": 20}


def test_ignored_text_that_looks_like_numbers_is_warned_of():
    data = blobs(150, 50) | {"v": [f"{value:.3f}" for value in rng.normal(50, 20, ROWS)]}
    assert "'v'" in resample("smote", data).warnings["text_looks_numeric"]


def test_a_missing_number_counts_as_the_median():
    values = np.where(np.arange(ROWS) % 10, rng.lognormal(size=ROWS), np.nan)
    filled = np.nan_to_num(values, nan=np.nanmedian(values))
    found = report("v", values)
    assert [found[key] for key in ("missing", "median", "center", "scale")] == pytest.approx(
        [20, np.nanmedian(values), filled.mean(), filled.std()]
    )


@pytest.mark.parametrize(
    ("fields", "code", "names"),
    [
        ({"target": "yy"}, "unknown_column", "Did you mean 'y'"),
        ({"ignore": ["x0,x1"]}, "unknown_column", "repeat the field"),
        ({"ignore": ["x0"], "numeric": ["x0"]}, "conflicting_roles", "'x0'"),
        ({"ignore": ["y"]}, "conflicting_roles", "target"),
        ({"target": "x0"}, "continuous_target", "'x0'"),
    ],
)
def test_wrong_roles_are_refused_by_name(fields, code, names):
    with pytest.raises(InvalidInputError, match=names) as refusal:
        resample("smote", blobs(30, 10), **fields)
    assert refusal.value.code == code


def test_a_dictionary_with_no_room_for_new_numbers_is_refused():
    values = pa.array(np.arange(2000) % 100 * 1000).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.int64()))
    with pytest.raises(InvalidInputError, match="no room"):
        resample("smote", blobs(1900, 100) | {"v": values}, numeric=["v"])
