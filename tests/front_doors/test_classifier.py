"""BagClassifier is a scikit-learn classifier over the bags that the service gives."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from threadpoolctl import threadpool_limits

import rebalance
from rebalance import BagClassifier, InvalidInputError
from tests.support import blobs, matrix


@pytest.fixture(autouse=True)
def on_one_thread():
    with threadpool_limits(1):
        yield


@parametrize_with_checks([BagClassifier(LogisticRegression(), bags=2)])
def test_it_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("names", [["no", "yes"], ["b", "NA"], ["z", "m", "a"]])
def test_it_is_the_mean_of_models_of_the_bags_cut_at_their_threshold(names):
    data = blobs(*[400, 30, 200][: len(names)])
    x, y = matrix(data), np.array(names)[data["y"]]
    fitted = BagClassifier(LogisticRegression(), bags=3, ratio=0.25, fields={"seed": 4}).fit(x, y)
    codes = np.unique(y, return_inverse=True)[1]
    bags = rebalance.resample("random-under", data | {"y": codes}, target="y", bags=3, ratio=0.25, seed=4).table
    models = (LogisticRegression().fit(bag.iloc[:, :3].values, bag["y"]) for _, bag in bags.to_pandas().groupby("_bag"))
    mean = np.mean([model.predict_proba(x) for model in models], axis=0)
    assert fitted.predict_proba(x) == pytest.approx(mean)
    assert (fitted.predict(x) == np.unique(y)[(mean / np.bincount(bags["y"])).argmax(axis=1)]).all()


def messy():
    """The label follows the plan, and other cells are missing."""
    rng = np.random.default_rng(0)
    plan = rng.choice(["basic", "plus", "trial"], 600, p=[0.6, 0.3, 0.1])
    columns = {
        "plan": plan,
        "region": pd.Categorical(rng.choice(["n", "s", None], 600)),
        "fee": np.where(rng.random(600) < 0.2, np.nan, rng.normal(size=600)),
        "visits": pd.array(rng.choice([1, 2, None], 600), "Int64"),
        "paid": rng.random(600) < 0.5,
    }
    return pd.DataFrame(columns, index=np.arange(600)[::-1]), plan == "trial"


BY_NAME = make_pipeline(make_column_transformer((OneHotEncoder(handle_unknown="ignore"), ["plan"])), LinearSVC())


@pytest.mark.parametrize(
    "estimator", [None, LogisticRegression(), make_pipeline(StandardScaler(), LinearSVC()), BY_NAME]
)
@pytest.mark.parametrize("method", ["random-under", "smote"])
def test_any_estimator_gets_a_frame_with_categories_and_missing_cells(estimator, method):
    frame, y = messy()
    fitted = BagClassifier(estimator, method=method, bags=2, random_state=0).fit(frame, y)
    assert balanced_accuracy_score(y, fitted.predict(frame)) > 0.95
    assert len(fitted.predict(frame.head(3).assign(plan="unseen", fee=np.nan))) == 3


def test_it_takes_a_polars_frame_with_dates():
    frame, y = messy()
    frame = pl.from_pandas(frame.assign(day=pd.date_range("2020-01-01", periods=600).date))
    fitted = BagClassifier(bags=2, random_state=0).fit(frame, y)
    assert balanced_accuracy_score(y, fitted.predict(frame)) > 0.95


def test_counts_name_the_callers_own_labels():
    data = blobs(200, 20)
    x, y = matrix(data), np.array(["ok", "fraud"])[data["y"]]
    fitted = BagClassifier(LogisticRegression(), bags=2, fields={"counts": {"ok": 60}}).fit(x, y)
    assert fitted.thresholds_ == pytest.approx([0.25, 0.75])
    with pytest.raises(InvalidInputError, match="'fine'"):
        fitted.set_params(fields={"counts": {"fine": 60}}).fit(x, y)
