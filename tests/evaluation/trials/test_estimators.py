"""The caller's own estimator judges in place of a built-in model."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import rebalance
from tests.evaluation.comparing import folds_of
from tests.support import blobs


def table(*sizes):
    frame = pd.DataFrame(blobs(*sizes, apart=1.5))
    return frame.assign(kind=np.where(frame["x2"] > 1, "high", "low"), y=np.array(["no", "Yes", "maybe"])[frame["y"]])


def scores(frame, model, **fields):
    answer = rebalance.compare(frame, target="y", model=model, methods=["smote"], folds=3, **fields)
    return {entry.method: entry.scores for entry in answer.results}, answer


def test_a_pipeline_gets_the_named_columns_and_the_tables_own_labels():
    frame = table(150, 30)
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["x0"]))
    model = make_pipeline(columns, LogisticRegression(class_weight={"no": 1, "Yes": 3}))
    found, answer = scores(frame, model)
    folds = folds_of((frame["y"] == "no").to_numpy().astype(int), 3)
    expected = cross_val_score(model, frame, frame["y"], cv=folds, scoring="balanced_accuracy").mean()
    assert found["none"]["balanced_accuracy"].mean == pytest.approx(expected)
    assert found["class-weight"]["brier"].mean > found["none"]["brier"].mean
    assert answer.params["model"] == "Pipeline"
    assert not hasattr(model[-1], "coef_")


@pytest.mark.parametrize("model", [KNeighborsClassifier(), RidgeClassifier()])
@pytest.mark.parametrize("sizes", [(120, 40), (90, 40, 40)])
def test_one_that_takes_only_numbers_or_no_weights_or_gives_only_margins_still_learns(model, sizes):
    found, answer = scores(table(*sizes), model)
    assert min(entry["roc_auc"].mean for entry in found.values()) > 0.8
    assert "model_given_numbers" in [warning.code for warning in answer.warnings]


def test_auto_repeats_with_an_unseeded_estimator():
    frame, model = pd.DataFrame(blobs(100, 20)), RandomForestClassifier(5)
    first, second = (rebalance.resample("auto", frame, target="y", model=model, budget=4, folds=2) for _ in range(2))
    assert first.diagnostics.effect == second.diagnostics.effect
    assert first.diagnostics.effect.model == first.diagnostics.params["model"] == "RandomForestClassifier"


@pytest.mark.parametrize(
    ("model", "said"),
    [(LinearRegression(), "predict_proba"), (LogisticRegression, "instance"), (LogisticRegression(C=-1), "'C'")],
)
def test_an_unfit_estimator_is_refused_with_the_cause(model, said):
    with pytest.raises(rebalance.InvalidInputError, match=said):
        scores(table(40, 20), model)


@pytest.mark.parametrize(
    ("labels", "fields"),
    [
        ((None, "yes"), {"blank_label": "no"}),
        ((None, 1), {"blank_label": "0"}),
        ((0.5, 1.5), {"task": "classification"}),
    ],
)
def test_blank_and_fractional_labels_reach_it_as_classes(labels, fields):
    data = blobs(80, 20, apart=2)
    data["y"] = [labels[label] for label in data["y"]]
    found = rebalance.compare(data, target="y", model=LogisticRegression(), methods=["none"], **fields)
    assert found.results[0].scores["roc_auc"].mean > 0.95
