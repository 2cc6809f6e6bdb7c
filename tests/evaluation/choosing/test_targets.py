"""compare, auto and effect for a numeric target, several labels, subgroups and row weights, against scikit-learn."""

import numpy as np
import pytest
from sklearn import metrics as sk
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rebalance
from rebalance.errors import InvalidInputError
from rebalance.evaluation.trials import bench
from tests.evaluation.comparing import compare, means
from tests.support import blobs, matrix, resample

RNG = np.random.default_rng(0)
X = RNG.normal(size=(400, 3))
FEATURES = {f"x{i}": X[:, i] for i in range(3)}
AMOUNTS = FEATURES | {"y": np.exp(0.5 * X[:, 0] + 0.4 * RNG.normal(size=400))}
HAS = X + RNG.normal(size=X.shape) > [0, 1, 2]
LABELS = FEATURES | {name: HAS[:, i].astype(int) for i, name in enumerate("abc")}
WEIGHTS = RNG.integers(1, 9, 400).astype(float)
NUMERIC, SEVERAL = {"task": "regression"}, {"target": ["a", "b", "c"]}


@pytest.fixture
def folds(monkeypatch):
    """The outer folds, once they are drawn."""
    drawn, make = [], bench.make_folds

    def spy(*given):
        made = make(*given)
        drawn[:] = drawn or [(fold.train, fold.test) for fold in made]
        return made

    monkeypatch.setattr(bench, "make_folds", spy)
    return drawn


def scores_of(result, title):
    [entry] = [entry for entry in result.diagnostics["results"] if entry["title"] == title]
    return {name: each["mean"] for name, each in entry["scores"].items()}


@pytest.mark.parametrize("weighted", [False, True])
def test_a_numeric_targets_scores_are_their_definitions(weighted, folds):
    fields = {"relevance_points": [[1, 0], [2, 1]], "sample_weight": "w" if weighted else None}
    result = compare(AMOUNTS | ({"w": WEIGHTS} if weighted else {}), ["none"], **NUMERIC, **fields)
    y, w, wanted = AMOUNTS["y"], WEIGHTS if weighted else np.ones(400), []
    way = (y - 1).clip(0, 1)
    phi, cuts = 3 * way**2 - 2 * way**3, np.linspace(0, 1, 2000, endpoint=False) + 1 / 4000
    for train, test in folds:
        model = make_pipeline(StandardScaler(), Ridge())
        found = model.fit(X[train], y[train], ridge__sample_weight=w[train] / w[train].mean()).predict(X)
        # The area under the squared error of the rows that are at least so relevant.
        sera = np.mean([(w * (found - y) ** 2)[test & (phi >= cut)].sum() for cut in cuts]) / w[test].sum()
        errors = [
            error(y[rows], found[rows], sample_weight=w[rows])
            for rows in (test & (phi >= 0.8), test)
            for error in (sk.root_mean_squared_error, sk.mean_absolute_error)
        ]
        wanted.append([sera, *errors])
    names = ["sera", "rare_rmse", "rare_mae", "rmse", "mae"]
    assert scores_of(result, "none") == pytest.approx(dict(zip(names, np.mean(wanted, axis=0), strict=True)), rel=2e-3)
    assert list(means(result, "sera")) == ["relevance-weight", "none"]


def test_several_labels_scores_are_scikit_learns(folds):
    result, wanted = compare(LABELS, ["random-over"], **SEVERAL), []
    for train, test in folds:
        model = make_pipeline(StandardScaler(), OneVsRestClassifier(LogisticRegression())).fit(X[train], HAS[train])
        found = model.predict_proba(X[test])
        judged = [(sk.f1_score, found > 0.5), (sk.average_precision_score, found)]
        wanted.append([score(HAS[test], own, average=mean) for score, own in judged for mean in ("macro", "micro")])
    assert list(scores_of(result, "none").values()) == pytest.approx(np.mean(wanted, axis=0), abs=1e-3)
    f1 = means(result, "macro_f1")
    assert set(f1) == {"none", "threshold", "class-weight", "random-over"}
    assert f1["threshold"] > f1["none"] + 0.03
    assert set(result.diagnostics["results"][0]["per_class"]) == {"a", "b", "c"}


def test_row_weights_count_in_fitting_and_in_scoring(folds):
    data, wanted = blobs(340, 60, apart=0.7), []
    result, x, y = compare(data | {"w": WEIGHTS}, ["none"], sample_weight="w"), matrix(data), data["y"]
    for train, test in folds:
        model = make_pipeline(StandardScaler(), LogisticRegression())
        model.fit(x[train], y[train], logisticregression__sample_weight=WEIGHTS[train] / WEIGHTS[train].mean())
        wanted.append(sk.brier_score_loss(y[test], model.predict_proba(x[test])[:, 1], sample_weight=WEIGHTS[test]))
    assert means(result, "brier")["none"] == pytest.approx(np.mean(wanted), rel=1e-3)


def test_rows_of_no_weight_have_no_say():
    data, weights = blobs(300, 100), np.arange(400) % 2 * 1.0
    kept = {name: values[weights > 0] for name, values in data.items()}
    weighted = compare(data | {"w": weights}, ["none"], sample_weight="w")
    assert means(weighted, "pr_auc")["none"] == pytest.approx(means(compare(kept, ["none"]), "pr_auc")["none"])


def test_with_subgroups_reweighing_is_a_baseline_and_auto_evens_each():
    data = blobs(340, 60, apart=0.7) | {"site": np.array(["n", "s"])[np.arange(400) % 2]}
    assert "reweighing" in means(compare(data, by="site", folds=2), "g_mean")
    found = resample("auto", data, by="site", model="logistic", budget=9).diagnostics
    assert all(group["after"]["rates"]["1"] > 0.3 for group in found["subgroups"]["groups"])


@pytest.mark.parametrize(("data", "fields", "metric"), [(AMOUNTS, NUMERIC, "sera"), (LABELS, SEVERAL, "macro_f1")])
def test_auto_gains_with_a_plain_table_that_its_winner_repeats(data, fields, metric):
    result = resample("auto", data, model="logistic", **fields)
    effect, winner = result.diagnostics["effect"], result.diagnostics["details"]["winner"]
    assert result.table.column_names == list(data)
    gain = effect["after"][metric] / effect["before"][metric]
    assert gain < 0.8 if metric == "sera" else gain > 1.03
    assert resample(winner["method"], data, **fields, **winner["params"]).table.equals(result.table)
    assert resample("auto", data, model="logistic", bags=2, budget=8, **fields).diagnostics["bags"] == 2


def test_auto_may_leave_a_numeric_target_alone():
    result = resample("auto", AMOUNTS, model="logistic", metric="mae", budget=6, **NUMERIC)
    assert result.diagnostics["details"]["winner"]["method"] == "none"
    assert result.table.num_rows == 400


@pytest.mark.parametrize("model", ["boosting", "svm", "forest", "knn"])
def test_every_model_learns_a_numeric_target(model):
    line = FEATURES | {"y": 1e6 * (X[:, 0] + 0.1 * RNG.normal(size=400))}
    numeric = resample("wercs", line, effect=True, model=model, **NUMERIC).diagnostics["effect"]
    assert numeric["before"]["rmse"] < 0.5e6


@pytest.mark.parametrize("model", ["boosting", "svm", "knn"])
def test_models_learn_several_labels(model):
    several = resample("random-under", LABELS, effect=True, model=model, **SEVERAL).diagnostics["effect"]
    assert several["before"]["macro_pr_auc"] > HAS.mean() + 0.1


def test_the_callers_own_regressor_judges():
    own, ours = (
        rebalance.compare(AMOUNTS, target="y", methods=["none"], model=model, **NUMERIC).results[0].scores["sera"].mean
        for model in (LinearRegression(), "logistic")
    )
    assert own == pytest.approx(ours, rel=0.03)


def test_of_many_labels_the_rarest_and_the_commonest_are_judged(monkeypatch):
    monkeypatch.setattr(bench, "MOST_LABELS", 2)
    result = compare(LABELS, ["none"], folds=2, **SEVERAL)
    assert set(result.diagnostics["results"][0]["per_class"]) == {"a", "c"}
    assert "2 of the 3" in result.warnings["labels_sampled"]


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"methods": ["smote"]}, "smogn"),
        ({"methods": ["threshold"]}, "no threshold"),
        ({"metric": "f1"}, "sera"),
        ({"max_fpr": 0}, "max_fpr"),
        ({"model": LogisticRegression()}, "a regressor"),
    ],
)
def test_what_does_not_suit_the_target_is_refused(fields, words):
    with pytest.raises(InvalidInputError, match=words):
        rebalance.compare(AMOUNTS, target="y", **NUMERIC, **fields)
