"""calibrate, and the prior correction that a resampling returns."""

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit, logit, softmax
from sklearn.linear_model import LogisticRegression

from rebalance.errors import InvalidInputError
from tests.support import blobs, matrix, parquet_bytes, resample, run

ONE = {"score": ["p"], "positive": "1"}
PRIORS = {"train_counts": {"0": 1, "1": 1}, "true_counts": {"0": 4, "1": 1}}


def scores_after(method, **fields):
    """A logistic model's scores for new rows, when trained on 950/50 rows resampled."""
    result, new = (
        resample(method, blobs(950, 50, apart=0.6), model="logistic", **fields),
        blobs(4750, 250, apart=0.6, seed=1),
    )
    p = LogisticRegression().fit(matrix(result.table), result.column("y")).predict_proba(matrix(new))[:, 1]
    counts = result.diagnostics["class_counts"]
    priors = {"train_counts": counts["after"], "true_counts": counts["before"]}
    return {"p": p, "y": new["y"]}, priors, result.diagnostics["prior_correction"]


def test_random_undersampling_inflates_probabilities_and_the_returned_correction_mends_them():
    scores, priors, factors = scores_after("random-under")
    p = scores["p"]
    corrected = p * factors["1"] / (p * factors["1"] + (1 - p) * factors["0"])
    assert p.mean() > 0.3
    assert corrected.mean() == pytest.approx(0.05, abs=0.015)
    assert run("calibrate", scores, **ONE, **priors).column("p") == pytest.approx(corrected)


def test_priors_cannot_mend_rows_chosen_by_position_and_labels_can():
    scores, priors, factors = scores_after("kernel-undersample", epsilon=0.8)
    assert factors is None
    assert run("calibrate", scores, **ONE, **priors).column("p").mean() > 0.1
    fitted = run("calibrate", scores, **ONE, **priors, target="y")
    assert fitted.column("p").mean() == pytest.approx(0.05, abs=1e-4)
    assert "priors_not_enough" in fitted.warnings
    assert fitted.diagnostics["after"]["brier"] < fitted.diagnostics["before"]["brier"] / 2


def test_priors_that_the_labels_bear_out_are_kept():
    rng = np.random.default_rng(0)
    true = expit(rng.normal(-1.7, 1, 2000))
    scores = {"p": expit(logit(true) + np.log(4)), "y": (rng.random(2000) < true).astype(int)}
    result = run("calibrate", scores, **ONE, **PRIORS, target="y")
    assert result.diagnostics["correction"]["kind"] == "priors"
    assert result.column("p") == pytest.approx(true)


@pytest.mark.parametrize("as_margins", [False, True])
def test_the_fit_is_platt_scaling_and_also_corrects_rows_with_no_label(as_margins):
    scores, _, _ = scores_after("smote")
    margins, y = logit(scores["p"]), scores["y"]
    given = {"p": margins if as_margins else scores["p"], "y": pa.array(y, mask=np.arange(len(y)) >= 3000)}
    platt = LogisticRegression(C=1e9, tol=1e-9).fit(margins[:3000, None], y[:3000])
    result = run("calibrate", given, **ONE, target="y")
    assert result.column("p") == pytest.approx(platt.predict_proba(margins[:, None])[:, 1], abs=1e-3)
    correction = result.diagnostics["correction"]
    assert result.column("p") == pytest.approx(expit(correction["slope"] * margins + correction["intercepts"]["1"]))


def test_several_classes_get_their_true_probabilities_back_either_way():
    rng = np.random.default_rng(0)
    logits = rng.normal([2, 0, -1], 1, (8000, 3))
    true = softmax(logits, axis=1)
    y = (rng.random(8000)[:, None] > true.cumsum(axis=1)).sum(axis=1)

    def corrected(scores, **fields):
        result = run("calibrate", dict(zip("012", scores.T, strict=True)) | {"y": y}, score=list("012"), **fields)
        return np.column_stack([result.column(name) for name in "012"])

    priors = {"train_counts": dict.fromkeys("012", 5), "true_counts": {"2": 1, "1": 2, "0": 7}}
    assert corrected(softmax(logits - np.log([7, 2, 1]), axis=1), **priors) == pytest.approx(true)
    assert np.abs(corrected(softmax(3 * logits + [0, 4, 6], axis=1), target="y") - true).mean() < 0.01


def test_scores_of_0_and_1_that_separate_the_classes_give_finite_probabilities():
    result = run("calibrate", {"p": [0, 0, 0, 1, 1], "y": [0, 0, 0, 1, 1]}, **ONE, target="y")
    assert 0 < result.column("p")[0] < 0.1 < 0.9 < result.column("p")[-1] < 1
    assert "few_labels" in result.warnings


def test_a_csv_keeps_its_style_and_every_other_cell():
    text = 'zip;p;note\r\n00501;0,5;"a;b"\r\n00502;NA;1.50\r\n00503;0,8;\r\n'
    result = run("calibrate", text, **ONE, **PRIORS)
    assert result.content.decode() == 'zip;p;note\r\n00501;0,2;"a;b"\r\n00502;NA;1.50\r\n00503;0,5000000000000001;\r\n'
    assert "unscored_rows" in result.warnings


def test_a_header_of_numeric_labels_is_a_header():
    result = run("calibrate", "0,1\n0.5,0.5\n1.0,0.0\n", score=["0", "1"], **PRIORS)
    assert result.content == b"0,1\n0.8,0.2\n1.0,0.0\n"


def test_parquet_keeps_its_types_and_a_worksheet_its_cells():
    table = pa.table({"id": [2**62, 7], "p": pa.array([0.5, None], pa.float32())})
    out = run("calibrate", parquet_bytes(table), **ONE, **PRIORS).table
    assert out.equals(table.set_column(1, "p", pa.array([0.2, None], pa.float32())))
    same = PRIORS | {"true_counts": PRIORS["train_counts"]}
    sheet = run("calibrate", {"name": ["a", "b"], "p": [0.5, 0.0]}, **ONE, **same, output="xlsx").content
    corrected = run("calibrate", sheet, **ONE, **PRIORS).content
    assert run("calibrate", corrected, **ONE, **same, output="arrow").table.to_pydict() == {
        "name": ["a", "b"],
        "p": [0.2, 0],
    }


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"train_counts": {"0": 1, "1": 1}}, "true_counts"),
        (PRIORS | {"correction": "fit"}, "target"),
        (PRIORS, "0 to 1"),
    ],
)
def test_what_cannot_be_corrected_is_refused_with_the_cause(fields, said):
    with pytest.raises(InvalidInputError, match=said):
        run("calibrate", {"p": [10.0, 90.0]}, **ONE, **fields)


def test_over_http(server):
    fields = ONE | {"train_counts": '{"0": 1, "1": 1}', "true_counts": '{"0": 4, "1": 1}'}
    answer = server.post("/v1/calibrate", data=fields, files={"file": b"id,p\na,0.5\nb,0.0\n"})
    assert answer.raise_for_status().text == "id,p\na,0.2\nb,0.0\n"


def test_counts_must_name_the_same_classes():
    counts = {"train_counts": {"a": 50, "b": 50, "c": 50}, "true_counts": {"a": 5, "b": 90}}
    with pytest.raises(InvalidInputError, match="'c'"):
        run("calibrate", {"s": [0.1, 0.9]}, score=["s"], positive="a", **counts)
