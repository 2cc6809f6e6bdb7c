"""The calls that run in this process, and the sampler."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from imblearn.pipeline import Pipeline
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV

import rebalance
from rebalance import Sampler
from tests.support import SAMPLE, blobs, matrix, resample

COLUMNS = blobs(90, 15)
X, Y = matrix(COLUMNS), COLUMNS["y"]


def test_the_package_is_light_and_needs_no_frame_library():
    script = """
import sys
class Uninstalled:
    def find_spec(name, *_):
        if name in ("pandas", "polars", "imblearn"):
            raise ModuleNotFoundError(name)
sys.meta_path.insert(0, Uninstalled)
import rebalance
assert "numpy" not in sys.modules
assert all(getattr(rebalance, name) for name in dir(rebalance) if name[0].isalpha() and name != "TYPE_CHECKING")
print(len(rebalance.Sampler("random-over").fit_resample([[1.5], [2.5], [4.0], [8.0], [9.0]], list("aaabb"))[1]))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "6\n"


@pytest.mark.parametrize("kind", [pa.table, pd.DataFrame, pl.DataFrame])
def test_any_frame_gives_the_same_rows_here_and_there(client, kind):
    columns = COLUMNS | {"kind": ["a", "b", "c"] * 35}
    expected = rebalance.resample("smote", columns, target="y").table.to_pydict()
    assert len(expected["y"]) == 180
    for door in (rebalance, client):
        assert door.resample("smote", kind(columns), target="y").table.to_pydict() == expected


def test_a_frame_never_touches_the_disk(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    result = rebalance.resample("smote", pd.DataFrame(COLUMNS), target="y", test_size=0.2)
    assert (len(result.table), len(result.test), result.diagnostics.rows.added) == (144, 21, 60)


@pytest.mark.parametrize(
    ("data", "code"),
    [(pd.DataFrame({"y": [1, "a"]}), "invalid_table"), (X, "invalid_table"), ({"y": []}, "empty_file")],
)
def test_what_is_no_table_is_refused(data, code):
    with pytest.raises(rebalance.InvalidInputError) as raised:
        rebalance.resample("smote", data, target="y")
    assert raised.value.code == code


@pytest.mark.parametrize("labels", [Y, Y.astype(bool), Y.astype(float), np.array(["no", "No"])[Y], Y.tolist()])
def test_arrays_come_back_as_arrays_of_their_types(labels):
    new_x, new_y = Sampler(k=3).fit_resample(X.astype(np.float32), labels)
    assert (new_x.dtype, new_x.shape, new_y.dtype) == (np.float32, (180, 3), np.asarray(labels).dtype)
    assert (new_x[:105] == X.astype(np.float32)).all()
    assert np.unique(new_y, return_counts=True)[1].tolist() == [90, 90]


def test_an_arrays_columns_are_features_unless_named_by_number():
    sampler = Sampler(categorical=[1]).fit(np.column_stack([np.arange(105), np.arange(105) % 3]), Y)
    assert [column.role for column in sampler.diagnostics_.columns.values()] == ["numeric", "categorical", "target"]


def test_pandas_comes_back_as_pandas():
    frame = pd.read_csv(SAMPLE, index_col="customer_id", parse_dates=["last_order"], dtype={"plan": "category"})
    labels = frame.pop("churned").astype("category")
    frame = frame.rename(columns={"months": 7}).astype({"support_calls": "Int32"})
    new_x, new_y = Sampler().fit_resample(frame, labels)
    pd.testing.assert_frame_equal(new_x[:600], frame.reset_index(drop=True))
    pd.testing.assert_series_equal(new_y[:600], labels.reset_index(drop=True))
    assert new_y.value_counts().tolist() == [548, 548]


def test_polars_comes_back_as_polars():
    frame = pl.read_csv(SAMPLE, try_parse_dates=True)
    new_x, new_y = Sampler().fit_resample(frame.drop("churned"), frame["churned"])
    assert new_x.with_columns(new_y)[:600].equals(frame)
    assert len(new_x) == 1096


def test_parameters_survive_cloning_and_pickling():
    original = Sampler("smote", k=3, ignore=[0])
    changed = clone(original).set_params(method="adasyn", ratio=0.5)
    expected = {"method": "adasyn", "random_state": None, "k": 3, "ignore": [0], "ratio": 0.5}
    assert pickle.loads(pickle.dumps(changed)).get_params() == expected
    assert repr(original) == "Sampler(ignore=[0], k=3)"


def test_a_grid_search_tunes_it_inside_a_pipeline():
    pipeline = Pipeline([("balance", Sampler()), ("model", LogisticRegression())])
    grid = {"balance__method": ["smote", "random-under"], "balance__ratio": [0.2, 1]}
    search = GridSearchCV(pipeline, grid, scoring="recall", cv=3, error_score="raise").fit(X, Y)
    assert search.best_params_["balance__ratio"] == 1
    assert len(set(search.best_estimator_["balance"].diagnostics_.class_counts.after.values())) == 1
    assert len(search.predict(X)) == len(X)


@pytest.mark.parametrize(
    ("sampler", "data", "said"),
    [
        (Sampler(kk=3), X, "Did you mean 'k'"),
        (Sampler(test_size=0.2), X, "test_size"),
        (Sampler(), X[1:], "one label"),
        (Sampler(), csr_array(X * 1j), "real numbers"),
    ],
)
def test_a_sampler_refuses_what_it_cannot_do(sampler, data, said):
    with pytest.raises(rebalance.InvalidInputError, match=said):
        sampler.fit_resample(data, Y)


@pytest.mark.parametrize("method", ["class-weight", "smote"])
def test_changing_the_frame_afterwards_leaves_the_result_alone(method):
    columns = {name: values.copy() for name, values in COLUMNS.items()}
    result = rebalance.resample(method, columns, target="y")
    columns["x0"][:] = 0
    assert (result.table["x0"].to_numpy()[:105] == COLUMNS["x0"]).all()


@pytest.mark.parametrize("index", [None, pd.RangeIndex(105, name="id"), pd.Index(range(0, 210, 2)).astype(float)])
def test_a_wide_frame_of_numbers_comes_back_as_it_was(index):
    rng, kinds = np.random.default_rng(0), ["float64", "int8", "float32", "uint64"]
    frame = pd.DataFrame({f"v{i}": rng.uniform(0, 99, 105).astype(kinds[i % 4]) for i in range(120)} | {"y": Y}, index)
    frame.iloc[3, 4] = np.nan
    result = rebalance.resample("class-weight", frame, target="y")
    pd.testing.assert_frame_equal(result.table.to_pandas(), frame)
    assert result.table["v4"].null_count == 1


def features_and_labels():
    frame = pd.DataFrame(blobs(50, 10))
    return frame.drop(columns="y"), frame["y"]


def test_a_sampler_refuses_weights_that_it_cannot_pass_on():
    with pytest.raises(rebalance.InvalidInputError, match="class_weight"):
        rebalance.Sampler("class-weight").fit_resample(*features_and_labels())


def test_bins_and_long_integers_come_back_as_they_were():
    x, y = features_and_labels()
    x = x.assign(binned=pd.cut(x["x0"], 3), long=pd.Series([2**60 + 1] * 59 + [None], dtype=object))
    y = pd.cut(y, 2)
    new_x, new_y = rebalance.Sampler().fit_resample(x, y)
    pd.testing.assert_frame_equal(new_x[:60], x)
    pd.testing.assert_series_equal(new_y[:60], y)
    assert new_x["long"][0] == 2**60 + 1
    assert new_y.value_counts().tolist() == [50, 50]


def test_a_target_of_nested_levels_is_refused():
    labels = pa.DictionaryArray.from_arrays(np.arange(60) // 50, [{"left": 0}, {"left": 1}])
    with pytest.raises(rebalance.InvalidInputError, match="cannot hold labels"):
        resample("smote", blobs(50, 10) | {"y": labels})


def test_a_sampler_takes_trusted_columns_by_number_like_any_others():
    leaking = np.column_stack([X, Y])
    assert Sampler().fit(leaking, Y).diagnostics_.label_leaks == ["3"]
    assert Sampler(trust=[3]).fit(leaking, Y).diagnostics_.label_leaks == []
