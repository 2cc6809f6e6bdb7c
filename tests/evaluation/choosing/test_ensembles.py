"""Entries with bags are judged as ensembles, at a cut that holds on new rows, and auto searches for one."""

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from rebalance.errors import TooLargeError
from rebalance.evaluation.choosing import auto
from rebalance.evaluation.trials import scoring
from rebalance.evaluation.trials.cuts import Pooled, even_thresholds
from tests.evaluation.comparing import compare, means
from tests.support import blobs, matrix, resample

ROWS = blobs(3000, 150, apart=0.9)
TRAIN, NEW = ({name: values[start::2] for name, values in ROWS.items()} for start in (0, 1))


def mean_of_bags(result, model):
    x, y, bags = np.column_stack([result.column(f"x{i}") for i in range(3)]), result.column("y"), result.column("_bag")
    fitted = (model.fit(x[bags == bag], y[bags == bag]) for bag in np.unique(bags))
    return np.mean([each.predict_proba(matrix(NEW))[:, 1] for each in fitted], axis=0)


def shortfall(scores, cut):
    """Of G-mean on the new rows, against the best of all cuts."""
    best = max(geometric_mean_score(NEW["y"], scores > each) for each in np.quantile(scores, np.arange(0.5, 1, 0.02)))
    return best - geometric_mean_score(NEW["y"], scores > cut)


def test_uneven_bags_are_judged_at_their_threshold():
    entries = [{"method": "random-under", "ratio": 0.1}, {"method": "random-under", "ratio": 0.1, "bags": 3}]
    scores = means(compare(TRAIN, entries), "g_mean")
    assert scores["random-under(ratio=0.1, bags=3)"] == pytest.approx(scores["threshold"], abs=0.04)
    assert scores["random-under(ratio=0.1)"] < scores["threshold"] - 0.15
    effect = resample("random-under", TRAIN, ratio=0.1, bags=3, effect=True, model="logistic").diagnostics["effect"]
    assert effect["after"]["g_mean"] == pytest.approx(scores["random-under(ratio=0.1, bags=3)"])


def test_a_requests_bags_go_to_the_entries_that_draw_at_random():
    results = compare(blobs(100, 20), ["random-under", "tomek", {"method": "smote", "bags": 3}], bags=2, folds=2)
    bags = {entry["method"]: entry["params"].get("bags") for entry in results.diagnostics["results"]}
    assert {method: count for method, count in bags.items() if count} == {"random-under": 2, "smote": 3}


@pytest.mark.parametrize(
    ("method", "fields", "model", "share"),
    [
        ("importance-under", {"ratio": 0.2, "model": "logistic"}, LogisticRegression(), 1 / 6),
        ("smote", {}, HistGradientBoostingClassifier(), 0.5),
    ],
)
def test_the_threshold_holds_where_the_share_of_the_bags_does_not(method, fields, model, share):
    result = resample(method, TRAIN, bags=3, **fields)
    scores = mean_of_bags(result, model)
    assert shortfall(scores, result.diagnostics["threshold"]) < min(0.04, shortfall(scores, share))


def test_a_measured_correction_gives_the_true_share_on_new_rows():
    result = resample("importance-under", TRAIN, bags=3, ratio=0.2, model="logistic")
    scores, factors = mean_of_bags(result, LogisticRegression()), result.diagnostics["prior_correction"]
    corrected = scores * factors["1"] / (scores * factors["1"] + (1 - scores) * factors["0"])
    assert corrected.mean() == pytest.approx(NEW["y"].mean(), rel=0.2)


def test_bent_probabilities_are_cut_where_the_true_ones_equal_the_shares():
    rng = np.random.default_rng(0)
    true = rng.dirichlet([6, 1, 0.5], 30_000)
    labels = (true.cumsum(axis=1) < rng.random((len(true), 1))).sum(axis=1)
    bend = np.array([1, 9, 4])
    bent = true**2 * bend / (true**2 * bend).sum(axis=1, keepdims=True)
    found = even_thresholds(Pooled(np.arange(len(true)), labels, np.ones(len(true)), bent), np.ones(3) / 3)
    wanted = true.mean(axis=0) ** 2 * bend
    assert found == pytest.approx(wanted / wanted.sum(), rel=0.1)


def test_auto_gives_bags_that_its_winner_repeats_within_its_budget(monkeypatch):
    fits, predict = [], scoring._predicted
    monkeypatch.setattr(scoring, "_predicted", lambda *given: fits.append(1) or predict(*given))
    result = resample("auto", TRAIN, bags=4, model="logistic", budget=40)
    found = result.diagnostics
    assert len(fits) - 5 * (1 + 4) == found["details"]["fits"] <= 40
    assert set(result.column("_bag")) == {0, 1, 2, 3}
    assert shortfall(mean_of_bags(result, LogisticRegression()), found["threshold"]) < 0.04
    assert found["effect"]["after"]["pr_auc"] > found["effect"]["before"]["pr_auc"] - 0.01
    winner = found["details"]["winner"]
    assert resample(winner["method"], TRAIN, **winner["params"]).table.equals(result.table)


def test_autos_threshold_is_for_the_metric_that_was_asked_for():
    result = resample("auto", TRAIN, bags=2, model="logistic", budget=8, metric="accuracy")
    decided = mean_of_bags(result, LogisticRegression()) > result.diagnostics["threshold"]
    assert (decided == NEW["y"]).mean() > 0.94


@pytest.mark.parametrize("sizes", [(30, 1), (20, 20), (60, 12, 8, 2)])
def test_auto_gives_bags_and_a_threshold_on_any_table(sizes):
    found = resample("auto", blobs(*sizes), bags=2, model="logistic", budget=8).diagnostics
    cuts = found["threshold"].values() if len(sizes) > 2 else [found["threshold"]]
    assert found["bags"] == 2
    assert all(0 < cut < 1 for cut in cuts)


def test_too_many_bags_are_refused_before_the_search(monkeypatch):
    monkeypatch.setattr(auto, "make_bench", None)
    with pytest.raises(TooLargeError):
        resample("auto", TRAIN, bags=100, limits={"max_result_rows": 5_000})


def test_auto_says_when_bags_would_keep_the_ranking_that_its_table_loses():
    result = resample("auto", blobs(1500, 50, apart=1.2), budget=4)
    assert "_bag" not in result.table.column_names
    assert "bags=10" in result.warnings["bags_would_help"]
    assert "bags_would_help" not in resample("auto", TRAIN, budget=4, model="logistic", metric="brier").warnings
