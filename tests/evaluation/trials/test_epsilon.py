"""The ε that is chosen for kernel undersampling."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import metrics as sk

from rebalance.evaluation.trials.epsilon import EPSILONS, best_epsilon, bisected
from tests.evaluation.comparing import compare, means
from tests.support import blobs, matrix, resample

LINEAR = [{"name": "linear"}]


def test_epsilon_does_not_buy_g_mean_with_the_ranking():
    train, test = blobs(900, 100, columns=6, apart=0), blobs(2000, 2000, columns=6, apart=0, seed=1)
    for rows in (train, test):  # Rare flags that tell nothing decide which rows are nearest the minority's centre.
        rows |= {f"x{i}": (rows[f"x{i}"] > 1) * 1.0 for i in range(1, 6)} | {"x0": rows["x0"] + 1.5 * rows["y"]}

    def roc_auc(rows):
        trees = LGBMClassifier(n_jobs=1, verbosity=-1).fit(matrix(rows), np.asarray(rows["y"]))
        return sk.roc_auc_score(test["y"], trees.booster_.predict(matrix(test)))

    chosen, even = (resample("kernel-undersample", train, kernel_grid=LINEAR, epsilon=e) for e in ("auto", 1))
    assert roc_auc(chosen.table) > roc_auc(train) - 0.03 > roc_auc(even.table)
    assert chosen.diagnostics["effect"]["model"] == "boosting"


@pytest.mark.parametrize("best", EPSILONS)
@pytest.mark.parametrize("beyond", [{"roc_auc": 0.78}, {"g_mean": 0.1}])
def test_a_few_tries_find_the_best_g_mean_that_costs_no_roc_auc(best, beyond):
    def point_at(epsilon):
        point = {"epsilon": epsilon, "g_mean": 0.3 + epsilon / 2, "balanced_accuracy": 0.6, "roc_auc": 0.8}
        return point | beyond if epsilon > best else point

    curve = bisected(list(EPSILONS), point_at)
    assert len(curve) <= 5
    assert best_epsilon(curve) == best_epsilon(list(map(point_at, EPSILONS))) == best


def test_a_large_table_gains_from_the_few_that_are_tried():
    found = resample("kernel-undersample", blobs(6000, 200, apart=0.7), kernel_grid=LINEAR, model="logistic")
    curve, effect = found.diagnostics["details"]["epsilon_curve"], found.diagnostics["effect"]
    assert len(curve) <= 5
    assert effect["after"]["g_mean"] > effect["before"]["g_mean"] + 0.2
    assert effect["after"]["roc_auc"] > effect["before"]["roc_auc"] - 0.02


def test_epsilon_is_also_chosen_in_a_chain_and_in_each_fold_of_compare():
    data, step = blobs(400, 30, apart=0.7), {"method": "kernel-undersample", "kernel_grid": LINEAR}
    steps = [{"method": "random-under", "counts": {"0": 300}}, step]
    chained = resample("chain", data, steps=steps, model="logistic")
    last = chained.diagnostics["details"]["steps"][1]
    [point] = [point for point in last["epsilon_curve"] if point["epsilon"] == last["params"]["epsilon"]]
    assert point["majority_rows"] == chained.counts["0"] < 300
    assert chained.diagnostics["effect"]["after"]["g_mean"] > chained.diagnostics["effect"]["before"]["g_mean"]
    scores = means(compare(data, ["kernel-undersample"], folds=3), "g_mean")
    assert scores["kernel-undersample"] > scores["none"] + 0.1
