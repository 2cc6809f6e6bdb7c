"""The metrics against scikit-learn's and imbalanced-learn's."""

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn import metrics as sk

from rebalance.core.metrics import (
    CUTOFF_METRICS,
    Cutoffs,
    all_scores,
    confusion_matrix,
    decision_scores,
    precisions,
    recalls,
)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_every_metric_matches_the_libraries(classes, weighted, seed):
    rng = np.random.default_rng(seed)
    true = rng.choice(classes, 300, p=np.arange(classes, 0, -1) / sum(range(classes + 1)))
    votes = rng.integers(1, 5, (300, classes)) + np.eye(classes)[true]  # Few values, so that scores tie.
    probabilities = votes / votes.sum(axis=1, keepdims=True)
    predicted, weights = probabilities.argmax(axis=1), rng.uniform(1, 9, 300) if weighted else np.ones(300)
    binary, given = classes == 2, {"sample_weight": weights}
    truth, scores = (true, probabilities[:, 1]) if binary else (np.eye(classes)[true], probabilities)

    confusion = confusion_matrix(true, predicted, classes, weights)
    found = all_scores(true, confusion, probabilities, 1 if binary else None, weights, Cutoffs())
    assert {name: found[name] for name in found.keys() - CUTOFF_METRICS} == pytest.approx(
        {
            "g_mean": geometric_mean_score(true, predicted, **given),
            "balanced_accuracy": sk.balanced_accuracy_score(true, predicted, **given),
            "accuracy": sk.accuracy_score(true, predicted, **given),
            "f1": sk.f1_score(true, predicted, average="binary" if binary else "macro", **given),
            "mcc": sk.matthews_corrcoef(true, predicted, **given),
            "roc_auc": sk.roc_auc_score(truth, scores, **given),
            "pr_auc": sk.average_precision_score(truth, scores, **given),
            "brier": sk.brier_score_loss(true, scores, **given),
        }
    )
    assert recalls(confusion) == pytest.approx(sk.recall_score(true, predicted, average=None, **given))
    assert precisions(confusion) == pytest.approx(sk.precision_score(true, predicted, average=None, **given))


def test_always_answering_the_majority_scores_zero_and_not_nan():
    scores = decision_scores(np.array([[90.0, 0], [10, 0]]), 1)
    assert scores == {"g_mean": 0, "balanced_accuracy": 0.5, "accuracy": 0.9, "f1": 0, "mcc": 0}


def test_a_class_with_no_true_row_is_left_out_of_the_means():
    scores = decision_scores(np.array([[8.0, 1, 1], [1, 1, 0], [0, 0, 0]]), None)
    assert scores["g_mean"] == pytest.approx((0.8 * 0.5) ** 0.5)
    assert scores["balanced_accuracy"] == pytest.approx(0.65)
