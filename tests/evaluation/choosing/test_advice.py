"""Resampling gets only the credit that it has earned, and what it costs is shown."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from tests.evaluation.comparing import compare, means
from tests.support import blobs, matrix, resample


def test_the_booster_does_not_diverge_on_a_rare_class():
    rng, y = np.random.default_rng(0), np.arange(16_000) % 500 == 0
    x = rng.standard_t(4, (len(y), 6)) + 5 * y[:, None] * (rng.random((len(y), 1)) < 0.85)
    data = {f"x{i}": column for i, column in enumerate(x.T)} | {"y": y}
    found = resample("random-under", data, effect=True).diagnostics["effect"]
    assert found["before"]["pr_auc"] > 0.7


def test_a_default_metric_that_is_zero_for_all_gives_way_and_says_so():
    data = blobs(200, *[40] * 3, *[5] * 6, apart=0)
    data["x0"] += np.where(data["y"] < 4, data["y"], 0)
    result = compare(data, ["none"])
    assert not any(means(result, "g_mean").values())
    scores = list(means(result, result.diagnostics["params"]["metric"]).values())
    assert scores == sorted(scores, reverse=True)
    assert scores[0] > scores[-1]
    assert "Ranked by balanced_accuracy" in result.diagnostics["recommendation"]["message"]
    chosen = resample("auto", data, model="logistic", budget=12)
    assert chosen.diagnostics["params"]["metric"] == "balanced_accuracy"
    assert "never found" in chosen.warnings["metric_changed"]
    stated = compare(data, ["none"], metric="g_mean")
    assert stated.diagnostics["params"]["metric"] == "g_mean"
    assert "metric_uninformative" in stated.warnings


def test_on_noise_resampling_is_not_said_to_help():
    # Five neighbours gain G-mean from even classes, though they learn nothing.
    tables = (blobs(380, 20, apart=0, seed=seed) for seed in range(10))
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


@pytest.mark.parametrize("method", ["random-under", "random-over"])
@pytest.mark.parametrize("model", ["logistic", "forest"])
def test_a_prior_correction_is_offered_just_where_it_gives_the_true_rate(method, model):
    result, new = resample(method, blobs(1880, 120, apart=0.6), model=model), blobs(1880, 120, apart=0.6, seed=1)
    fitted = LogisticRegression() if model == "logistic" else RandomForestClassifier(30, random_state=0)
    corrected = fitted.fit(matrix(result.table), result.column("y")).predict_proba(matrix(new)) * [1.88, 0.12]
    is_right = 0.5 < (corrected[:, 1] / corrected.sum(axis=1)).mean() / 0.06 < 2
    assert (model in result.diagnostics["prior_correction_models"]) == is_right
    assert result.diagnostics["prior_correction"] == (pytest.approx({"0": 1.88, "1": 0.12}) if is_right else None)
