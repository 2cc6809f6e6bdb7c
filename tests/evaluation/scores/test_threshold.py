"""threshold, against trying every threshold with scikit-learn."""

import numpy as np
import pytest
from imblearn.metrics import geometric_mean_score
from scipy.special import expit, softmax
from sklearn import metrics as sk

from rebalance.errors import InvalidInputError
from rebalance.models.answers import ThresholdReport
from tests.support import SAMPLE, run

ORACLES = {
    "g_mean": geometric_mean_score,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "accuracy": sk.accuracy_score,
    "f1": sk.f1_score,
    "mcc": sk.matthews_corrcoef,
}
ONE = {"score": ["p"], "positive": "1"}


def threshold(data, **fields):
    return ThresholdReport.model_validate_json(run("threshold", data, **fields).content)


def two_classes(rows=400):
    rng = np.random.default_rng(0)
    p = expit(rng.normal(-2, 1.5, rows)).round(2)
    return {"p": p, "y": (rng.random(rows) < p).astype(int)}


def three_classes():
    rng = np.random.default_rng(0)
    p = softmax(rng.normal([2, 0, -1], 1.2, (900, 3)), axis=1)
    y = (rng.random(900)[:, None] > p.cumsum(axis=1)).sum(axis=1)
    return p, y, {"a": p[:, 0], "b": p[:, 1], "c": p[:, 2], "y": np.array(list("abc"))[y]}


def test_without_labels_it_is_the_training_share():
    data = two_classes()
    found = threshold(data, **ONE, train_counts={"0": 900, "1": 100})
    assert (found.threshold, found.chosen_by, found.scores) == (0.1, "priors", None)
    assert found.predicted_counts == {"0": (data["p"] <= 0.1).sum(), "1": (data["p"] > 0.1).sum()}


@pytest.mark.parametrize("metric", ORACLES)
def test_no_threshold_scores_better(metric):
    data = two_classes()
    p, y = data["p"], data["y"]
    found = threshold(data, **ONE, target="y", metric=metric)
    best = max(ORACLES[metric](y, p > cut) for cut in (-1, *np.unique(p)))
    assert found.scores[metric] == pytest.approx(best) == ORACLES[metric](y, p > found.threshold)
    assert found.default_scores[metric] == pytest.approx(ORACLES[metric](y, p > 0.5))
    assert found.scores["roc_auc"] == pytest.approx(sk.roc_auc_score(y, p))
    assert [list(row.values()) for row in found.confusion.values()] == sk.confusion_matrix(
        y, p > found.threshold
    ).tolist()
    assert found.threshold in [point.threshold for point in found.curve]
    for point in found.curve[::9]:
        assert point.value == pytest.approx(ORACLES[metric](y, p > point.threshold))
        assert point.false_positive_rate == pytest.approx((p[y == 0] > point.threshold).mean())


def test_costs_give_the_cheapest_threshold_with_labels_and_bayes_rule_without():
    data = two_classes()
    p, y, costs = data["p"], data["y"], {"cost_fp": 1, "cost_fn": 4}
    cheapest = min(np.where(y, 4 * (p <= cut), p > cut).mean() for cut in (-1, *p))
    assert threshold(data, **ONE, target="y", **costs).scores["cost"] == pytest.approx(cheapest)
    even = {"0": 50, "1": 50}
    assert threshold(data, **ONE, train_counts=even, **costs).threshold == pytest.approx(0.2)
    # Where positives are four times rarer than in training, that just offsets their cost.
    assert threshold(
        data, **ONE, train_counts=even, true_counts={"0": 80, "1": 20}, **costs
    ).threshold == pytest.approx(0.5)


def test_true_counts_weigh_the_labelled_rows():
    data = two_classes()
    p, y = data["p"], data["y"]
    weights = np.where(y, 0.02 / y.sum(), 0.98 / (1 - y).sum())
    found = threshold(data, **ONE, target="y", metric="f1", true_counts={"0": 0.98, "1": 0.02})
    assert found.scores["f1"] == pytest.approx(
        max(sk.f1_score(y, p > cut, sample_weight=weights) for cut in np.unique(p))
    )


def test_two_columns_margins_and_either_positive_class_draw_the_same_line():
    data = two_classes()
    expected = threshold(data, **ONE, target="y").confusion
    both = {"0": 1 - data["p"], "1": data["p"], "y": data["y"]}
    assert threshold(both, score=["1", "0"], target="y").confusion == expected
    assert threshold(both, score=["0", "1"], target="y", positive="0").confusion == expected
    assert threshold(data | {"p": data["p"] * 40 - 7}, **ONE, target="y").confusion == expected


def test_several_classes_divide_by_their_priors_and_labels_improve_on_that():
    p, y, data = three_classes()
    shares = np.bincount(y) / len(y)
    plain = threshold(data, score=list("abc"), train_counts=dict(zip("cba", shares[::-1], strict=True)))
    assert list(plain.predicted_counts.values()) == np.bincount((p / shares).argmax(axis=1)).tolist()

    tuned = threshold(data, score=list("abc"), target="y")
    thresholds = np.array(list(tuned.threshold.values()))
    assert tuned.scores["g_mean"] == pytest.approx(geometric_mean_score(y, (p / thresholds).argmax(axis=1)))
    assert tuned.scores["g_mean"] > geometric_mean_score(y, (p / shares).argmax(axis=1))
    assert tuned.positive == "c"
    for point in tuned.curve[::10]:
        moved = (p / [*thresholds[:2], point.threshold]).argmax(axis=1)
        assert point.value == pytest.approx(geometric_mean_score(y, moved))


def test_one_column_sets_its_class_against_all_the_rest():
    _, y, data = three_classes()
    found = threshold(data, score=["c"], positive="c", target="y")
    assert {name: sum(row.values()) for name, row in found.confusion.items()} == {
        "not c": (y < 2).sum(),
        "c": (y == 2).sum(),
    }


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        (ONE, "train_counts"),
        ({"score": ["p"], "target": "y"}, "positive must name"),
        ({"score": ["p"], "positive": "yes", "target": "y"}, "the classes are '0', '1'"),
        (ONE | {"target": "y", "cost_fp": 1}, "both cost_fp and cost_fn"),
        (ONE | {"target": "y", "metric": "cost"}, "cost_fp and cost_column"),
        (ONE | {"target": "y", "cost_fp": 1, "cost_column": "word"}, "not numbers"),
        (ONE | {"target": "y", "top_k": 3}, "only 2 labelled rows"),
        (ONE | {"train_counts": {"0": 5, "1": 0}}, "train_counts"),
        (ONE | {"score": ["y"], "target": "y"}, "both score and target"),
        (ONE | {"score": ["word"], "target": "y"}, "not numbers"),
        (ONE | {"score": ["margin"], "train_counts": {"0": 5, "1": 1}}, "takes probabilities"),
        ({"score": ["p", "margin"], "target": "y"}, "a score column names the class 'p'"),
    ],
)
def test_what_cannot_be_answered_is_refused_with_the_cause(fields, said):
    with pytest.raises(InvalidInputError, match=said):
        threshold({"p": [0.1, 0.9], "margin": [-2.0, 3.0], "word": ["a", "b"], "y": [0, 1]}, **fields)


def test_over_http(server):
    fields = {"score": "score", "positive": "yes", "train_counts": '{"no": 75, "yes": 25}'}
    answer = server.post("/v1/threshold", data=fields, files={"file": SAMPLE.with_name("scores.csv").read_bytes()})
    assert answer.raise_for_status().json()["threshold"] == 0.25


def test_a_rule_has_the_digits_that_its_threshold_needs():
    scores = {"s": [0.9999991, 0.9999992, 0.9999997, 0.9999998], "y": [0, 0, 1, 1]}
    answer = run("threshold", scores, score=["s"], positive="1", target="y").diagnostics
    assert f"above {answer['threshold']}," in answer["rule"]


@pytest.mark.parametrize(("positive", "codes"), [("1", []), ("0", ["scores_reversed"])])
def test_the_scores_of_the_other_class_are_noticed(positive, codes):
    found = threshold(two_classes(), score=["p"], positive=positive, target="y")
    assert [warning.code for warning in found.warnings] == codes


def test_only_a_column_that_is_used_must_be_clean():
    rows = [f"{row / 100},{row // 70},{row + 20},{row}.50" for row in range(100)]
    text = "\n".join(["p,y,age,amount", *rows, "0.9,1,pending,7"])
    assert threshold(text, **ONE, target="y", cost_fp=1, cost_column="amount").threshold == pytest.approx(0.695)
    assert b",pending," in run("calibrate", text, **ONE, target="y").content
    with pytest.raises(InvalidInputError, match="'pending'"):
        threshold(text, **ONE, target="y", cost_fp=1, cost_column="age")
