import numpy as np
import pyarrow as pa
import pytest

from tests.support import blobs, resample, run

NOISE = blobs(900, 100, apart=0)
RARE = NOISE["y"] == 1
rng = np.random.default_rng(0)
LEAKS = {
    "kind of attack": np.where(RARE, rng.choice(["worm", "flood", "scan"], 1000), "normal"),
    "code": np.where(RARE, rng.choice([2, 4], 1000), rng.choice([1, 3, 5], 1000)),
    "amount recovered": np.where(RARE, rng.lognormal(size=1000), 0),
    "a copy with two slips": RARE ^ (np.arange(1000) < 2),
    "filled for the rare class": pa.array(rng.normal(size=1000), mask=~RARE),
    "filled for most of it": pa.array(rng.normal(size=1000), mask=~RARE | (rng.random(1000) < 0.3)),
    "empty for the rare class": pa.array(rng.choice(["a", "b"], 1000), mask=RARE),
    "a claim's number": pa.array([f"C{i}" for i in range(1000)], mask=~RARE),
}


@pytest.mark.parametrize("values", LEAKS.values(), ids=LEAKS)
def test_a_column_that_gives_the_label_away_is_found(values):
    assert resample("smote", NOISE | {"after": values}).diagnostics["label_leaks"] == ["after"]


@pytest.mark.parametrize("operation", ["resample/smote", "resample/auto", "resample/tomek", "diagnose", "compare"])
def test_it_is_named_in_the_first_warning(operation):
    data = NOISE | {"row_id": np.arange(1000), "after": LEAKS["kind of attack"]}
    quick = {"model": "logistic", "folds": 2} if operation in ("compare", "resample/auto") else {}
    first = run(operation, data, target="y", **quick).diagnostics["warnings"][0]
    assert first["code"] == "label_leak"
    assert "'after'" in first["message"]


def test_no_score_rests_on_it_unless_it_is_trusted():
    quick = {"model": "logistic", "methods": ["smote"], "folds": 3}

    def best_auc(**fields):
        report = run("compare", NOISE | {"after": LEAKS["code"].astype(str)}, target="y", **quick, **fields)
        return max(each["scores"]["roc_auc"]["mean"] for each in report.diagnostics["results"])

    assert best_auc() < 0.65
    assert best_auc(trust=["after"]) == 1


def test_diagnose_does_not_call_the_class_easy_for_it():
    report = run("diagnose", NOISE | {"after": RARE * 1.0}, target="y").diagnostics
    assert "'after'" in report["advice"][0]
    assert report["minority_types"]["safe"] < 10


@pytest.mark.parametrize("seed", range(10))
def test_a_good_feature_or_chance_is_no_leak(seed):
    rng = np.random.default_rng(seed)
    data = blobs(300, 12, columns=50, apart=0, seed=seed)
    data["strong"] = rng.normal(size=312) + 2 * data["y"]
    data["many levels"] = rng.integers(200, size=312).astype(str)
    data["gappy"] = pa.array(rng.normal(size=312), mask=rng.random(312) < np.where(data["y"], 0.2, 0.7))
    assert resample("random-under", data).diagnostics["label_leaks"] == []
