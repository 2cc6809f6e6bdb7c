"""diagnose, against figures worked out here."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import scale
from sklearn.utils.class_weight import compute_class_weight

from rebalance.evaluation import diagnose as diagnose_module
from rebalance.models.answers import Diagnosis
from rebalance.tables import table as table_module
from tests.evaluation.comparing import compare, means
from tests.support import SAMPLE, blobs, matrix, resample, run


def diagnose(data, **fields):
    return Diagnosis.model_validate_json(run("diagnose", data, target="y", **fields).content)


def test_counts_weights_and_the_prior_threshold():
    data = blobs(150, 30, 20)
    found = diagnose(data)
    assert (found.minority, found.imbalance_ratio, found.threshold) == ("2", 7.5, 0.1)
    assert found.priors == {"0": 0.75, "1": 0.15, "2": 0.1}
    expected = compute_class_weight("balanced", classes=np.arange(3), y=data["y"])
    assert list(found.class_weights.values()) == pytest.approx(expected)
    assert diagnose(data, minority="1").threshold == 0.15


def test_mu_is_that_of_the_kernel_that_undersampling_would_choose():
    data = blobs(150, 30)
    found, chosen = diagnose(data), resample("kernel-undersample", data, epsilon=0).diagnostics
    assert (found.mu, found.kernel.name) == (chosen["mu"], chosen["kernel"]["name"])
    assert {candidate.name for candidate in found.separability.candidates} == {"linear", "rbf", "poly"}


def test_minority_types_match_scikit_learns_neighbours_across_blocks(monkeypatch):
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 128)
    data = blobs(430, 85)  # The last block has fewer rows than there are neighbours.
    data["x0"] = data["x0"] ** 3
    y, neighbors = data["y"], NearestNeighbors(n_neighbors=5).fit(scale(matrix(data))).kneighbors()[1]
    alike = np.bincount(y[neighbors[y == 1]].sum(axis=1), minlength=6)
    expected = {"safe": alike[4:].sum(), "borderline": alike[2:4].sum(), "rare": alike[1], "outlier": alike[0]}
    assert min(expected.values()) > 0
    assert diagnose(data).minority_types.model_dump() == expected


def test_a_large_minority_is_typed_on_a_sample_and_says_so(monkeypatch):
    monkeypatch.setattr(diagnose_module, "MOST_TYPED", 25)
    found = diagnose(blobs(100, 60))
    assert sum(found.minority_types.model_dump().values()) == 25
    assert [warning.code for warning in found.warnings] == ["types_sampled"]


def test_conflicting_duplicates_are_counted_and_shown_by_input_row():
    x = [9.5, 1.5, 1.5, 1.5, 2.5, 2.5, 3.5, 0.0, -0.0]
    found = diagnose({"x": x, "y": pa.array([None, 0, 0, 1, 0, 0, 1, 0, 0])})
    assert found.duplicates.model_dump() == {
        "rows": 4,
        "conflicting_rows": 3,
        "conflicting_minority_rows": 1,
        "examples": [[1, 3]],
    }
    assert any("Check their labels" in line for line in found.advice)


@pytest.mark.parametrize(
    ("sizes", "apart", "said", "not_said"),
    [
        ((100, 90), 1, "close to even", "outnumbered"),
        ((300, 60), 5, "easy to learn", "outliers"),
        ((300, 20), 0, "rare or outliers", "easy to learn"),
        ((100, 60, 2), 1, "Too small to learn", "any score is noisy"),
        ((2, 1), 1, "any score is noisy", "Too small to learn"),
    ],
)
def test_the_advice_follows_the_table(sizes, apart, said, not_said):
    advice = " ".join(diagnose(blobs(*sizes, apart=apart)).advice)
    assert said in advice
    assert not_said not in advice


def test_the_advice_for_a_small_minority_works_for_boosted_trees():
    data = blobs(1200, 18, apart=1.2)
    advice = " ".join(diagnose(data).advice)
    assert "tune the threshold" in advice
    assert "try bags of random-under at ratio=0.2" in advice
    entries = ["random-under", {"method": "random-under", "ratio": 0.2, "bags": 3}]
    scores = means(compare(data, entries, "boosting", folds=3), "g_mean")
    assert min(scores["threshold"], scores["random-under(ratio=0.2, bags=3)"]) > scores["random-under"] + 0.3


def test_over_http(server):
    answer = server.post("/v1/diagnose", data={"target": "churned"}, files={"file": SAMPLE.read_bytes()})
    found = Diagnosis.model_validate(answer.raise_for_status().json())
    assert found.class_counts.before == {"no": 548, "yes": 52}
    assert found.columns["customer_id"].role == "ignored"
