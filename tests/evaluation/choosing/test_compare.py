"""compare: nothing leaks, the figures are those of an independent pipeline, and the advice follows from them."""

import json
from dataclasses import replace

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rebalance.errors import InvalidInputError, TooLargeError
from rebalance.evaluation.trials import bench, classifiers
from rebalance.fields import parse_values
from rebalance.operations import OPERATIONS
from tests.evaluation.comparing import compare, folds_of, means
from tests.support import SAMPLE, blobs, matrix, resample


def test_pure_noise_scores_about_a_half_because_resampling_happens_inside_the_folds():
    noise = blobs(270, 30, columns=10, apart=0)
    honest = means(compare(noise, ["smote", "random-over"], "knn", repeats=3), "roc_auc")
    assert all(0.38 < auc < 0.62 for auc in honest.values())
    resampled_first = means(compare(resample("smote", noise).table, ["none"], "knn"), "roc_auc")
    assert resampled_first["none"] > 0.85


def test_a_model_cannot_score_by_recognising_a_group():
    rng = np.random.default_rng(0)
    data = {name: np.repeat(values, 6) for name, values in blobs(75, 25, apart=0).items()}
    data |= {"x0": data["x0"] + rng.normal(0, 0.001, 600), "patient": np.arange(600) // 6}
    assert means(compare(data, ["none"], "knn", ignore=["patient"], group="none"), "roc_auc")["none"] > 0.95
    assert means(compare(data, ["none"], "knn", group="patient"), "roc_auc")["none"] < 0.65


def test_rows_in_time_order_are_noticed_and_then_never_predicted_from_their_future():
    step = np.arange(600)
    data = {"time": step * 3.5, "x0": step + 0.5, "y": step // 20 % 3 == 0}
    shuffled = compare(data, ["none"], "knn")
    assert "time_column=time" in shuffled.warnings["looks_ordered_in_time"]
    assert means(shuffled, "roc_auc")["none"] > 0.9
    forward = compare(data, ["none"], "knn", time_column="time")
    assert not forward.warnings
    assert means(forward, "roc_auc")["none"] < 0.6
    unordered = data | {"time": np.random.default_rng(0).permutation(data["time"])}
    assert not compare(unordered, ["none"], "knn").warnings


def test_the_baselines_score_as_a_scikit_learn_pipeline_does_on_the_same_folds():
    data = blobs(240, 40, apart=0.7)
    x, y = matrix(data), data["y"]
    results = {entry["method"]: entry["scores"] for entry in compare(data).diagnostics["results"]}
    for name in ("none", "class-weight"):
        folds = []
        for train, test in folds_of(y, 5):
            model = LogisticRegression(class_weight="balanced" if name == "class-weight" else None)
            p = make_pipeline(StandardScaler(), model).fit(x[train], y[train]).predict_proba(x[test])[:, 1]
            g_mean = geometric_mean_score(y[test], p > 0.5)
            folds.append([g_mean, roc_auc_score(y[test], p), brier_score_loss(y[test], p)])
        for metric, values in zip(("g_mean", "roc_auc", "brier"), np.array(folds).T, strict=True):
            assert results[name][metric] == pytest.approx({"mean": values.mean(), "std": values.std(ddof=1)}, abs=1e-6)


def test_it_says_when_not_resampling_is_as_good():
    advice = compare(blobs(900, 60, apart=0.8), ["smote", "random-under"]).diagnostics["recommendation"]
    assert advice["method"] in ("threshold", "class-weight")
    assert not advice["resampling_helps"]
    assert {"smote", "threshold"} <= {advice["best"], *advice["within_noise"]}
    assert "none" not in advice["within_noise"]
    assert "noise" in advice["message"]


def test_it_says_when_resampling_helps():
    # Five neighbours seldom include so rare a class, and no threshold or weight mends a score of 0.
    result = compare(blobs(4000, 50, apart=0.8), ["random-under"], "knn")
    advice, scores = result.diagnostics["recommendation"], means(result, "g_mean")
    assert (advice["method"], advice["resampling_helps"]) == ("random-under", True)
    assert advice["gain"] == pytest.approx(scores["random-under"] - scores["threshold"])


def test_a_lower_brier_score_is_better():
    result = compare(blobs(300, 30), metric="brier")
    assert list(means(result, "brier").values()) == sorted(means(result, "brier").values())
    assert result.diagnostics["recommendation"]["method"] == "none"


@pytest.mark.parametrize(("model", "classes"), [*((model, 3) for model in classifiers.MODELS), ("svm", 2)])
def test_every_model_learns_from_numbers_and_from_categories_beside_a_wild_value(model, classes):
    data = blobs(*[120, 60, 60][:classes], apart=0)
    y, by_number = data["y"], np.arange(len(data["y"])) % 2
    data |= {f"x{i}": data[f"x{i}"] / 10 + (y == i) * by_number for i in (1, 2)}
    data |= {"x0": np.append(1e200, data["x0"][1:]), "kind": np.array(["a", "b", "c"])[y * (1 - by_number)]}
    result = compare(data, ["none"], model, folds=2)
    assert min(means(result, "g_mean")["none"], means(result, "roc_auc")["none"]) > 0.9


def test_the_answer_repeats_at_any_thread_count():
    one, four = (
        compare(SAMPLE.read_bytes(), ["random-under"], "boosting", target="churned", folds=2, threads=threads)
        for threads in (1, 4)
    )
    assert one.diagnostics["results"] == four.diagnostics["results"]


def test_rare_classes_are_named_and_do_not_zero_the_g_mean():
    result = compare(blobs(100, 30, 3, 1, apart=3))
    assert "'2', '3'" in result.warnings["rare_classes"]
    assert list(result.diagnostics["results"][0]["per_class"]) == ["0", "1"]
    assert means(result, "g_mean")["none"] > 0.8


def test_a_minority_smaller_than_the_folds_gets_fewer_folds():
    result = compare(blobs(60, 3))
    assert result.diagnostics["folds"] == 3
    assert "'1'" in result.warnings["folds_reduced"]


def test_counts_are_meant_for_the_whole_table():
    methods = [{"method": "random-under", "counts": {"0": 190}}, {"method": "random-under", "ratio": 40 / 190}]
    scores = means(compare(blobs(200, 40), methods), "brier")
    assert len({score for title, score in scores.items() if title.startswith("random-under")}) == 1


@pytest.mark.parametrize("bound", ["fit", "table"])
def test_a_sample_is_reported_and_keeps_the_class_shares(bound, monkeypatch):
    data = blobs(12_000, 600, apart=0.8)
    whole = compare(data, ["none"])
    if bound == "fit":
        monkeypatch.setitem(classifiers.MODELS, "logistic", replace(classifiers.MODELS["logistic"], most_rows=1200))
    else:
        monkeypatch.setattr(bench, "MOST_ROWS", 6000)
    sampled = compare(data, ["none"])
    assert (whole.diagnostics["sampled"], sampled.diagnostics["sampled"]) == (False, True)
    assert {"fit": "fits_sampled", "table": "table_sampled"}[bound] in sampled.warnings
    for metric in ("brier", "accuracy"):
        assert means(sampled, metric)["none"] == pytest.approx(means(whole, metric)["none"], abs=0.005)


@pytest.mark.parametrize(
    ("sizes", "methods", "said"),
    [
        ((40, 10), ["smoet"], "Did you mean 'smote'"),
        ((40, 10), [{"k": 3}], '"method"'),
        ((40, 10), [{"method": "smote", "k": 0}], "'k'"),
        ((40, 10), ["{smote"], "must be JSON"),
        ((40, 10), [{"method": "smote", "classes": ["7"]}], "the class '7'"),
        ((40, 1), ["smote"], "Class '1' has 1"),
    ],
)
def test_what_cannot_be_compared_is_refused_with_the_cause(sizes, methods, said):
    with pytest.raises(InvalidInputError, match=said):
        compare(blobs(*sizes), methods)


def test_over_http_a_method_is_a_name_or_json_and_the_baselines_are_always_there(server):
    chain = {"method": "chain", "steps": [{"method": "random-under", "ratio": 0.5}, {"method": "smote"}]}
    methods = ["tomek", json.dumps({"method": "smote", "k": 3}), json.dumps(["none", chain])]
    fields = {"target": "churned", "model": "logistic", "methods": methods}
    answer = server.post("/v1/compare", data=fields, files={"file": SAMPLE.read_bytes()}).raise_for_status().json()
    titles = {"none", "threshold", "class-weight", "tomek", "smote(k=3)", "random-under(ratio=0.5) + smote"}
    assert sorted(entry["title"] for entry in answer["results"]) == sorted(titles)


@pytest.mark.parametrize("fields", [{"counts": {"2": 10}}, {"classes": ["2"]}])
def test_a_named_class_may_be_missing_from_a_fold(fields):
    result = compare(blobs(60, 15, 1), [{"method": "random-over"} | fields])
    assert "random-over" in [entry["method"] for entry in result.diagnostics["results"]]


def test_a_huge_count_is_past_the_limit():
    with pytest.raises(TooLargeError):
        compare(blobs(60, 15), methods=[{"method": "smote", "counts": {"1": 10**400}}])


@pytest.mark.parametrize("method", ["nope", {"method": "smote", "ratio": float("nan")}])
def test_wrong_methods_are_refused_before_a_job_is_made(method):
    with pytest.raises(InvalidInputError):
        parse_values(OPERATIONS["compare"].params, {"target": "y", "methods": [method]})


def test_a_rare_class_that_a_sample_keeps_whole_is_scored_at_its_true_share(monkeypatch):
    data = blobs(8000, 80, apart=0)
    monkeypatch.setattr(bench, "MOST_ROWS", 800)
    result = compare(data, ["none"], cost_fp=1, cost_fn=1)
    # Nothing can be learnt, so every positive is missed, and that is all the cost.
    assert means(result, "cost")["none"] == pytest.approx(80 / 8080, rel=0.05)
    assert means(result, "pr_auc")["none"] < 0.04
