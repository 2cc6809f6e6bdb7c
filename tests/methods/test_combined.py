"""Methods that run other methods in turn."""

import json

import pytest
from imblearn import under_sampling as peer

from rebalance.errors import InvalidInputError
from rebalance.fields import parse_text
from rebalance.methods.combined.chain import ChainParams, chain
from tests.methods.rows import kept_by
from tests.support import blobs, matrix, resample


@pytest.mark.parametrize("sizes", [(200, 40), (200, 40, 90)])
@pytest.mark.parametrize(
    ("method", "fields", "cleaner"),
    [
        ("smote-tomek", {}, peer.TomekLinks(sampling_strategy="all")),
        ("smote-enn", {}, peer.EditedNearestNeighbours(sampling_strategy="all")),
        ("smote-enn", {"enn_k": 5}, peer.EditedNearestNeighbours(sampling_strategy="all", n_neighbors=5)),
    ],
)
def test_smote_is_followed_by_imbalanced_learns_cleaning_of_every_class(sizes, method, fields, cleaner):
    shared = {"scale": "none", "k": 3, "ratio": 0.8, "seed": 5}
    grown = resample("smote", blobs(*sizes), **shared).table
    rows = kept_by(cleaner, {name: grown[name].to_numpy() for name in grown.column_names})
    result = resample(method, blobs(*sizes), **shared, **fields)
    assert len(rows) < len(grown)
    assert (matrix(result.table) == matrix(grown)[rows]).all()
    assert result.diagnostics["prior_correction"] is None


def test_smote_enn_passes_its_rule_on():
    data = blobs(200, 40)
    assert resample("smote-enn", data, rule="mode").table.equals(
        resample("enn", resample("smote", data).table, rule="mode", clean_minority=True).table
    )


def test_a_chain_is_its_steps_sent_one_after_another():
    data = blobs(300, 20)
    steps = [{"method": "random-under", "ratio": 0.2}, {"method": "smote", "k": 2, "seed": 9}]
    result = resample("chain", data, steps=steps, seed=4, model="logistic")
    by_hand = resample("smote", resample("random-under", data, ratio=0.2, seed=4).table, k=2, seed=9)
    assert result.table.equals(by_hand.table)
    assert [step["class_counts"] for step in result.diagnostics["details"]["steps"]] == [
        {"0": 100, "1": 20},
        {"0": 100, "1": 100},
    ]
    assert result.diagnostics["prior_correction"] == pytest.approx({"0": 300 / 160, "1": 20 / 160})


@pytest.mark.parametrize(("given", "scales"), [([], ["range", "standard"]), ([("scale", "none")], ["none", "none"])])
def test_steps_keep_their_default_scale_unless_the_chain_gives_one(given, scales):
    steps = json.dumps([{"method": "kernel-undersample"}, {"method": "smote"}])
    assert [step.params.scale for step in chain(parse_text(ChainParams, [("steps", steps), *given]))] == scales


@pytest.mark.parametrize(
    ("steps", "code", "told"),
    [
        ([{"method": "smote"}, {"method": "tomke"}], "unknown_method", "Item 2 of steps: .* Did you mean 'tomek'"),
        ([{"method": "smote", "ration": 1}], "unknown_field", "Item 1 of steps: .* Did you mean 'ratio'"),
        ([{"method": "smote", "k": 0}], "invalid_field", "Item 1 of steps: The field 'k'"),
        ([{"ratio": 1}], "invalid_field", 'needs a "method"'),
        ([{"method": ["smote"]}], "invalid_field", 'needs a "method"'),
        ([{"method": "chain", "steps": [{"method": "smote"}]}], "invalid_field", "cannot be a chain"),
        ([{"method": "class-weight"}, {"method": "smote"}], "invalid_field", "must be the last"),
        (["smote"], "invalid_field", "steps.0"),
        ([], "invalid_field", "at least 1"),
    ],
)
def test_a_faulty_step_is_refused_with_the_request(steps, code, told):
    with pytest.raises(InvalidInputError, match=told) as refusal:
        parse_text(ChainParams, [("steps", json.dumps(steps))])
    assert refusal.value.code == code
