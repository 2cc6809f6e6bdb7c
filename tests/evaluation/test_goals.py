"""The metrics of one cutoff, and costs, against counting by hand."""

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rebalance.core.metrics import Cutoffs, ranking_scores
from rebalance.errors import InvalidInputError
from tests.evaluation.comparing import compare, folds_of, means
from tests.support import blobs, matrix, resample, run


def by_hand(y, p, k, max_fpr, min_recall):
    found = y[np.argsort(-p)[:k]].sum()
    alarms, hits, _ = sk.roc_curve(y, p, drop_intermediate=False)
    precision, recall, _ = sk.precision_recall_curve(y, p)
    return {
        "precision_at_k": found / k,
        "recall_at_k": found / y.sum(),
        "recall_at_fpr": hits[alarms <= max_fpr].max(),
        "precision_at_recall": precision[recall >= min_recall].max(),
    }


def with_amounts():
    data = blobs(450, 50, apart=0.7)
    return data | {"amount": np.random.default_rng(1).lognormal(3, 1, 500)}


def test_compare_gives_each_fold_its_share_of_the_top_k_and_its_own_amounts():
    data, folds = with_amounts(), []
    x, y = matrix(data), data["y"]
    for train, test in folds_of(y, 5):
        p = make_pipeline(StandardScaler(), LogisticRegression()).fit(x[train], y[train]).predict_proba(x[test])[:, 1]
        cost = np.mean(np.where(y[test], (p <= 0.5) * data["amount"][test], (p > 0.5) * 2))
        folds.append(by_hand(y[test], p, 8, 0.1, 0.6) | {"cost": cost})
    fields = {"top_k": 40, "max_fpr": 0.1, "min_recall": 0.6, "cost_fp": 2, "cost_column": "amount"}
    result = compare(data, ["none"], ignore=["amount"], **fields)
    for metric in folds[0]:
        assert means(result, metric)["none"] == pytest.approx(np.mean([fold[metric] for fold in folds]))
    costs = means(result, "cost")
    assert result.diagnostics["params"]["metric"] == "cost"
    assert list(costs.values()) == sorted(costs.values())
    assert costs["threshold"] < 0.8 * costs["none"]


def test_auto_searches_by_cost():
    data = with_amounts()
    missing_is_dear = resample("auto", data, model="logistic", budget=12, cost_fp=1, cost_column="amount").diagnostics
    assert missing_is_dear["effect"]["after"]["cost"] < missing_is_dear["effect"]["before"]["cost"]
    assert resample("auto", data, model="logistic", budget=12, cost_fp=9, cost_fn=1).counts == {"0": 450, "1": 50}


def test_rows_that_tie_at_the_edge_of_the_top_k_count_in_proportion():
    scores = np.array([[0, 0.9], *[[0, 0.5]] * 4, [0, 0.1]])
    for y in ([1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 1, 0]):
        assert ranking_scores(np.array(y), scores, 1, np.ones(6), Cutoffs(0.5))["precision_at_k"] == 1.5 / 3


@pytest.mark.parametrize("metric", ["precision_at_k", "recall_at_k", "recall_at_fpr", "precision_at_recall", "cost"])
def test_the_threshold_meets_its_goal(metric):
    data = with_amounts()
    y, p = data["y"], data["x0"]
    fields = {"top_k": 0.08, "max_fpr": 0.1, "min_recall": 0.6, "cost_fp": 2, "cost_column": "amount"}
    answer = run("threshold", data, score=["x0"], positive="1", target="y", metric=metric, **fields).diagnostics
    flagged = p > answer["threshold"]

    def cost(chosen):
        return np.mean(np.where(y, ~chosen * data["amount"], chosen * 2))

    best = by_hand(y, p, 40, 0.1, 0.6) | {"cost": min(cost(p >= cut) for cut in p)}
    reached = {"precision": y[flagged].mean(), "recall": flagged[y == 1].mean(), "cost": cost(flagged)}
    assert reached[metric.partition("_")[0]] == pytest.approx(best[metric]) == answer["scores"][metric]


@pytest.mark.parametrize(
    ("data", "fields", "said"),
    [
        (blobs(30, 20), {"cost_fp": 1, "cost_column": "x0"}, "negative"),
        (blobs(30, 20), {"cost_column": "x0"}, "cost_fp"),
        (blobs(30, 20), {"top_k": 2.5}, "whole number"),
        (blobs(30, 20, 10), {"cost_fp": 1, "cost_fn": 2}, "two classes"),
    ],
)
def test_a_goal_that_cannot_be_scored_is_refused(data, fields, said):
    with pytest.raises(InvalidInputError, match=said):
        compare(data, **fields)


def test_dates_are_not_taken_for_costs():
    data = blobs(60, 20) | {"due": np.datetime64("2024-01-01") + np.arange(80)}
    with pytest.raises(InvalidInputError, match="not numbers"):
        compare(data, cost_fp=1, cost_column="due")
