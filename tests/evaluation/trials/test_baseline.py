"""The baseline to beat: a threshold that is tuned inside each training fold."""

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rebalance.evaluation.trials import baseline
from tests.evaluation.comparing import compare, folds_of, means
from tests.support import blobs, matrix


def test_the_threshold_is_the_best_on_inner_folds_as_in_scikit_learn():
    data, model, scores = blobs(240, 40, apart=0.7), make_pipeline(StandardScaler(), LogisticRegression()), []
    x, y = matrix(data), data["y"]
    for train, test in folds_of(y, 5):
        seen = cross_val_predict(model, x[train], y[train], cv=folds_of(y[train], 3), method="predict_proba")[:, 1]
        alarms, found, cuts = sk.roc_curve(y[train], seen, drop_intermediate=False)
        best = (found * (1 - alarms)).argmax()
        asked = model.fit(x[train], y[train]).predict_proba(x[test])[:, 1]
        scores.append(geometric_mean_score(y[test], asked > cuts[best : best + 2].mean()))
    assert means(compare(data, ["none"]), "g_mean")["threshold"] == pytest.approx(np.mean(scores))


@pytest.mark.parametrize("sizes", [(1500, 50), (900, 60, 40)])
def test_with_trees_the_threshold_keeps_up_with_undersampling(sizes):
    scores = means(compare(blobs(*sizes, apart=0.7), ["random-under"], "boosting", folds=3), "g_mean")
    assert scores["threshold"] > max(scores["random-under"] - 0.04, scores["none"] + 0.1)


@pytest.mark.parametrize("field", ["group", "time_column"])
def test_inner_folds_keep_groups_whole_and_time_forward(field, monkeypatch):
    seen, held_out = [], baseline.held_out

    def spy(bench, number, training):
        keys, fold = bench.frame.table.to_arrow()["key"].to_numpy(), bench.folds[number]
        seen.append((keys[fold.train], keys[fold.test]))
        return held_out(bench, number, training)

    monkeypatch.setattr(baseline, "held_out", spy)
    compare(blobs(300, 100) | {"key": np.arange(400) // 4}, ["none"], folds=2, **{field: "key"})
    assert len(seen) == 6
    for train, test in seen:
        assert not set(train) & set(test)
        assert field == "group" or train.max() < test.min()
