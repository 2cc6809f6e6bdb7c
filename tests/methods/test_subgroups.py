"""`by` balances each subgroup by itself, and `sample_weight` names weights that the rows already have."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from rebalance.errors import InvalidInputError, TooLargeError
from tests.methods.kinds import split
from tests.support import blobs, resample, run


def people():
    data, rng = blobs(480, 120), np.random.default_rng(1)
    sex = np.where(rng.random(600) < np.where(data["y"], 0.2, 0.5), "f", "m")
    return data | {"sex": sex, "site": rng.integers(3, size=600), "w": rng.uniform(0.5, 3, 600)}


def cells(result, *names):
    return Counter(zip(*map(result.column, names), strict=True))


def test_group_lets_new_rows_cross_and_by_does_not():
    data = people()

    def crossings(**fields):
        result = resample("smote", data, provenance=True, **fields)
        return (data["site"][result.new("_source_row")] != data["site"][result.new("_neighbor_row").astype(int)]).sum()

    assert crossings(group="site") > 0
    assert crossings(by=["site"]) == crossings(by=["site"], group="site") == 0


@pytest.mark.parametrize(("method", "size"), [("smote", max), ("rose", max), ("random-under", min)])
def test_each_subgroup_of_several_columns_is_even(method, size):
    data = people()
    before, result = (
        Counter(zip(data["sex"], data["site"], data["y"], strict=True)),
        resample(method, data, by=["sex", "site"]),
    )
    assert cells(result, "sex", "site", "y") == {
        (s, p, y): size(before[s, p, 0], before[s, p, 1]) for s, p, y in before
    }
    first = result.diagnostics["subgroups"]["groups"][0]
    assert first["name"] == "sex=f, site=0"
    assert first["before"]["rates"]["1"] == before["f", 0, 1] / (before["f", 0, 0] + before["f", 0, 1])
    assert first["after"]["rates"] == {"0": 0.5, "1": 0.5}
    assert result.diagnostics["prior_correction"] is None


@pytest.mark.parametrize("method", ["smote", "enn", "near-miss"])
def test_a_subgroup_gets_what_it_would_get_alone(method):
    table = pa.table(people()).select(["x0", "x1", "sex", "y"])
    fields = {"scale": "none"} | ({"rules": "none"} if method == "smote" else {})
    together = resample(method, table, by=["sex"], **fields).table
    women = pa.compute.field("sex") == "f"
    assert together.filter(women).equals(resample(method, table.filter(women), **fields).table)


@pytest.mark.parametrize("method", ["smote", "random-under", "reweighing"])
def test_a_subgroup_that_lacks_a_class_is_reported_and_left_whole(method):
    data = people()
    data["sex"][np.flatnonzero(data["y"] == 0)[:30]] = "x"
    result = resample(method, data, by=["sex"])
    assert result.column("x0")[result.column("sex") == "x"].tolist() == data["x0"][data["sex"] == "x"].tolist()
    assert "sex=x" in result.warnings["subgroups_left_whole"]
    assert [group["left_whole"] for group in result.diagnostics["subgroups"]["groups"]] == [False, False, True]


def test_reweighing_gives_kamiran_and_calders_weights():
    sex, y = people()["sex"], people()["y"]
    literal = [
        np.mean(sex == s) * np.mean(y == c) / np.mean((sex == s) & (y == c)) for s, c in zip(sex, y, strict=True)
    ]
    assert resample("reweighing", people(), by=["sex"]).column("_weight") == pytest.approx(literal)


def test_with_weights_of_its_own_a_table_is_still_made_independent():
    data = people()
    result = resample("reweighing", data, by=["sex"], sample_weight="w")
    rate = np.average(data["y"], weights=data["w"])
    for sex, group in zip("fm", result.diagnostics["subgroups"]["groups"], strict=True):
        own = data["sex"] == sex
        assert np.average(data["y"][own], weights=result.column("_weight")[own]) == pytest.approx(rate)
        assert group["after"]["rates"]["1"] == pytest.approx(rate)


def test_a_split_shares_out_each_subgroups_classes():
    data = people()
    tested = cells(split("smote", data, by=["sex"])[1], "sex", "y")
    assert all(
        abs(tested[cell] - rows / 4) <= 1 for cell, rows in Counter(zip(data["sex"], data["y"], strict=True)).items()
    )


def test_an_empty_cell_is_a_subgroup_and_spellings_are_one():
    data = people()
    data["sex"] = [{"f": ["f", "F ", "f"][i % 3], "m": None}[sex] for i, sex in enumerate(data["sex"])]
    diagnosis = run("diagnose", data, target="y", by=["sex"]).diagnostics
    assert [group["name"].lower() for group in diagnosis["subgroups"]["groups"]] == ["sex=", "sex=f"]
    assert any("reweighing" in line for line in diagnosis["advice"])


def test_existing_weights_are_no_feature_are_carried_and_are_multiplied_into_ours():
    data = people()
    steps = [{"method": "smote", "ratio": 0.5}, {"method": "class-weight", "weight_column": "all"}]
    result = resample("chain", data, steps=steps, sample_weight="w", provenance=True)
    assert result.diagnostics["columns"]["w"]["role"] == "ignored"
    assert (result.column("w") == data["w"][result.column("_source_row")]).all()
    assert result.column("all") == pytest.approx(result.column("w") * np.where(result.column("y"), 1.5, 0.75))


@pytest.mark.parametrize(
    ("method", "fields", "code", "said"),
    [
        ("reweighing", {}, "invalid_field", "needs by"),
        ("smote", {"by": ["y"]}, "conflicting_roles", "target and by"),
        ("smote", {"by": ["sexx"]}, "unknown_column", "'sex'"),
        ("smote", {"by": ["x0"], "limits": {"max_classes": 100}}, "too_many_subgroups", "in group"),
        ("smote", {"by": ["sex"], "counts": {"1": 400}}, "invalid_field", "ratio"),
        ("smote", {"sample_weight": "x0"}, "invalid_weights", "in row"),
        ("smote", {"sample_weight": "w", "numeric": ["w"]}, "conflicting_roles", "sample_weight"),
    ],
)
def test_a_refusal_names_the_fix(method, fields, code, said):
    with pytest.raises((InvalidInputError, TooLargeError), match=said) as refusal:
        resample(method, people(), **fields)
    assert refusal.value.code == code
