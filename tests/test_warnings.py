"""Warnings that no test of a feature names: each is given where it is due, and not otherwise."""

import numpy as np
import pytest

import rebalance
from rebalance.methods.over import svm_smote

RNG = np.random.default_rng(0)
ROWS = 60
TABLE = {"a": RNG.normal(size=ROWS), "b": RNG.normal(size=ROWS), "y": ["no", "no", "yes"] * 20}
ONE_ODD = {"y": ["odd", *TABLE["y"][1:]]}
CSV = "a,town,y\n" + "".join(f"{a:.3f},{'PQ'[i % 2]},{int(i % 3 == 0)}\n" for i, a in enumerate(TABLE["a"]))


def warnings_of(method, table, **fields):
    warnings = rebalance.resample(method, table, **{"target": "y"} | fields).diagnostics.warnings
    return {warning.code: warning.message for warning in warnings}


CASES = [
    ("ignored_identifiers", "'row_id'", "smote", {"row_id": RNG.permutation(ROWS)}, {}),
    ("ignored_weights", "'sample_weight'", "smote", {"sample_weight": RNG.random(ROWS)}, {}),
    ("label_looks_missing", "'NA'", "smote", {"y": ["no", "NA", "no", "yes"] * 15}, {}),
    ("single_row_classes", "'odd'", "smote", ONE_ODD, {}),
    ("row_repeated", "'odd'", "smote", ONE_ODD, {"counts": {"odd": 5}}),
    ("no_numbers", "repeated", "rose", {"a": list("pqrs") * 15, "b": list("pqrst") * 12}, {}),
    ("no_outliers", "'y'", "smoter", {"y": np.linspace(0, 1, ROWS)}, {"task": "regression"}),
    ("unused_labels", "'z'", "random-over", {"x": [0, 1] * 30, "z": [0] * ROWS}, {"target": ["x", "y", "z"]}),
    ("nothing_to_remove", "'no'", "kernel-undersample", {}, {"minority": "no", "epsilon": 0.5}),
    (
        "last_rows_kept",
        "last row",
        "kernel-undersample",
        {"y": ["yes"] * 2 + [f"c{i // 2}" for i in range(ROWS - 2)]},
        {"minority": "yes", "epsilon": 1},
    ),
    ("test_size_missed", "not 25%", "smote", {"g": np.arange(ROWS) // 20}, {"group": "g", "test_size": 0.25}),
    (
        "folds_skipped",
        "4 of 5",
        "random-under",
        {"t": np.arange(ROWS), "y": TABLE["y"][:50] + ["no"] * 10},
        {"time_column": "t", "effect": True, "model": "logistic"},
    ),
    (
        "class_not_in_train",
        "'late'",
        "random-under",
        {"t": np.arange(ROWS), "y": TABLE["y"][:55] + ["late"] * 5},
        {"time_column": "t", "test_size": 0.25},
    ),
    ("gain_within_noise", "noise", "auto", {}, {"model": "logistic", "budget": 4}),
    ("threshold_not_measured", "tune your own", "smote", {"g": [0] * 60}, {"group": "g", "bags": 2, "model": "knn"}),
]


@pytest.mark.parametrize(("code", "said", "method", "columns", "fields"), CASES, ids=[case[0] for case in CASES])
def test_an_odd_table_or_request_is_warned_of(code, said, method, columns, fields):
    assert said in warnings_of(method, TABLE | columns, **fields)[code]


def test_an_ordinary_table_has_no_warning(tmp_path):
    (tmp_path / "t.csv").write_text(CSV)
    assert warnings_of("smote", TABLE) == warnings_of("smote", tmp_path / "t.csv") == {}


@pytest.mark.parametrize(
    ("code", "said", "content"),
    [
        ("encoding_guessed", "Zürich", CSV.replace("P", "Zürich").replace("Q", "Genève").encode("cp1252")),
        ("rows_inside_cell", "stray quotes", (CSV + '0.5,"P,0\n0.6,Q",1\n').encode()),
        (
            "mostly_numbers",
            "'a'",
            (CSV + "".join(f"{word},P,0\n" for word in ("low", "high", "tbd", "ask") * 3)).encode(),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_reading_is_warned_of(code, said, content, tmp_path):
    (tmp_path / "t.csv").write_bytes(content)
    assert said in warnings_of("random-over", tmp_path / "t.csv")[code]


def test_an_svm_on_a_sample_says_so(monkeypatch):
    monkeypatch.setattr(svm_smote, "MOST_PAIRS", 100)
    assert "of the 60 rows" in warnings_of("svm-smote", TABLE, search="approximate")["svm_sampled"]


def test_scores_that_fall_with_their_class_are_warned_of():
    scores = {"score": np.where(np.array(TABLE["y"]) == "yes", 0.3, 0.6) + TABLE["a"] / 10, "y": TABLE["y"]}
    answer = rebalance.calibrate(scores, score="score", positive="yes", target="y")
    assert "scores_reversed" in [warning.code for warning in answer.diagnostics.warnings]
