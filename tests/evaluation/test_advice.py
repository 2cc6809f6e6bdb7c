"""Resampling gets only the credit that it has earned, and what it costs is shown."""

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from lightgbm import LGBMClassifier
from sklearn import metrics as sk
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rebalance.core.folds import stratified_parts
from rebalance.evaluation.trials import baseline
from rebalance.evaluation.trials.epsilon import best_epsilon
from tests.evaluation.test_compare import compare, means
from tests.support import blobs, matrix, resample

LINEAR = [{"name": "linear"}]


def folds_of(y, count):
    parts = stratified_parts(y, np.arange(len(y)), [1 / count] * count, np.random.default_rng(0))
    return [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in range(count)]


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


def test_the_booster_does_not_diverge_on_a_rare_class():
    rng, y = np.random.default_rng(0), np.arange(16_000) % 500 == 0
    x = rng.standard_t(4, (len(y), 6)) + 5 * y[:, None] * (rng.random((len(y), 1)) < 0.85)
    data = {f"x{i}": column for i, column in enumerate(x.T)} | {"y": y}
    found = resample("random-under", data, effect=True).diagnostics["effect"]
    assert found["before"]["pr_auc"] > 0.7


def test_a_default_metric_that_is_zero_for_all_gives_way_and_says_so():
    data = blobs(200, *[40] * 3, *[5] * 6, apart=0)
    data["x0"] += np.where(data["y"] < 4, data["y"], 0)
    result = compare(data)
    assert not any(means(result, "g_mean").values())
    scores = list(means(result, result.diagnostics["params"]["metric"]).values())
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]
    assert "Ranked by balanced_accuracy" in result.diagnostics["recommendation"]["message"]
    chosen = resample("auto", data, model="logistic", budget=12)
    assert chosen.diagnostics["params"]["metric"] == "balanced_accuracy"
    assert "never found" in chosen.warnings["metric_changed"]
    stated = compare(data, metric="g_mean")
    assert stated.diagnostics["params"]["metric"] == "g_mean"
    assert "metric_uninformative" in stated.warnings


def test_on_noise_resampling_is_not_said_to_help():
    # Five neighbours gain G-mean from even classes, though they learn nothing.
    tables = (blobs(380, 20, apart=0, seed=seed) for seed in range(20))
    advice = [compare(data, ["random-under"], "knn").diagnostics["recommendation"] for data in tables]
    assert np.mean([each["gain"] for each in advice]) > 0.03
    assert sum(each["resampling_helps"] for each in advice) <= 1


def test_the_best_of_more_entries_needs_a_greater_lead():
    data, under = blobs(1500, 30, apart=0.8), "random-under"
    one, many = (
        compare(data, methods, "knn").diagnostics["recommendation"]
        for methods in ([under], [under, *({"method": under, "ratio": r} for r in (0.021, 0.022, 0.023))])
    )
    assert one["best"] == many["best"] == under
    assert many["noise"] > 1.3 * one["noise"]


def test_any_method_gives_its_effect_on_request_as_compare_would_score_it():
    data = blobs(300, 30, apart=0.6)
    assert resample("smote", data).diagnostics["effect"] is None
    effect, compared = resample("smote", data, effect=True, model="logistic").diagnostics["effect"], compare(data)
    for side, title in (("before", "none"), ("after", "smote")):
        assert effect[side] == {name: means(compared, name)[title] for name in ("g_mean", "pr_auc", "roc_auc", "brier")}
    assert "effect_not_measured" in resample("random-over", blobs(30, 1), effect=True).warnings


def test_auto_shows_the_loss_beside_the_gain_and_is_not_flattered_by_its_choice():
    found = [
        resample("auto", blobs(200, 25, apart=0, seed=seed), model="knn", budget=30).diagnostics for seed in range(8)
    ]
    effects = [each["effect"] for each in found]
    assert all(each["after"]["brier"] > each["before"]["brier"] for each in effects)
    won = np.mean([each["details"]["leaderboard"][0]["score"]["mean"] for each in found])
    assert np.mean([each["after"]["g_mean"] for each in effects]) < min(0.52, won - 0.02)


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


def test_the_best_g_mean_loses_if_it_costs_roc_auc():
    points = [(0, 0.3, 0.82), (0.01, 0.4, 0.815), (0.1, 0.4, 0.815), (0.5, 0.7, 0.66)]
    assert (
        best_epsilon([{"epsilon": e, "g_mean": g, "balanced_accuracy": g, "roc_auc": auc} for e, g, auc in points])
        == 0.01
    )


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


@pytest.mark.parametrize("method", ["random-under", "random-over"])
@pytest.mark.parametrize("model", ["logistic", "forest"])
def test_a_prior_correction_is_offered_just_where_it_gives_the_true_rate(method, model):
    result, new = resample(method, blobs(1880, 120, apart=0.6), model=model), blobs(1880, 120, apart=0.6, seed=1)
    fitted = LogisticRegression() if model == "logistic" else RandomForestClassifier(30, random_state=0)
    corrected = fitted.fit(matrix(result.table), result.column("y")).predict_proba(matrix(new)) * [1.88, 0.12]
    is_right = 0.5 < (corrected[:, 1] / corrected.sum(axis=1)).mean() / 0.06 < 2
    assert (model in result.diagnostics["prior_correction_models"]) == is_right
    assert result.diagnostics["prior_correction"] == (pytest.approx({"0": 1.88, "1": 0.12}) if is_right else None)
