"""Which rows have a say, and how much they must say."""

import numpy as np
import pyarrow as pa
import pytest

from tests.rules.tables import ROWS, found, new_rows, table
from tests.support import resample


def parts(rows=ROWS):
    a, b = np.random.default_rng(1).integers(100, 90000, (2, rows))
    return table(rows, a=a, b=b, total=a + b)


@pytest.mark.parametrize(("rows", "columns"), [(30, 8), (120, 40), (1000, 24), (6000, 16), (300, 400)])
@pytest.mark.parametrize("seed", range(3))
def test_independent_noise_has_no_rule_between_columns(rows, columns, seed):
    rng = np.random.default_rng(seed)
    kinds = [
        lambda: rng.normal(rng.uniform(-9, 9), rng.uniform(0.1, 4), rows).round(2),
        lambda: rng.integers(0, rng.integers(2, 60), rows),
        lambda: rng.poisson(rng.uniform(0.1, 4), rows),
        lambda: rng.choice(list("abcdef"), rows, p=rng.dirichlet(np.ones(6))),
        lambda: rng.exponential(50, rows).round() * (rng.random(rows) < 0.3),
        lambda: np.where(rng.random(rows) < 0.3, np.nan, rng.random(rows)),
        lambda: rng.random(rows) < 0.05,
        lambda: np.datetime64("2020-01-01") + rng.integers(0, 400, rows),
    ]
    result = resample("smote", table(rows, seed, **{f"x{i}": kinds[i % 8]() for i in range(columns)}))
    assert [rule["text"] for rule in found(result).values() if len(rule["columns"]) > 1] == []


def test_a_table_with_no_rule_is_blended_as_without_rules():
    data = table(a=np.random.default_rng(1).normal(size=ROWS))
    assert resample("smote", data).table == resample("smote", data, rules="none").table


def test_one_row_outside_any_sample_disproves_a_rule_or_widens_it():
    data = parts(70_000)
    data["plan"] = np.random.default_rng(2).choice([10, 20, 50], 70_000)
    assert found(resample("smote", data, ratio=0.3))["formula:total,a,b"]["label"] is None
    last = np.flatnonzero(data["y"] == 1)[-1]
    data["total"][last] += 1
    data["plan"][last] = 35
    rules = found(resample("smote", data, ratio=0.3))
    assert not any(rule["kind"] == "formula" for rule in rules.values())
    assert "plan is 10, 20, 35 or 50" in [rule["text"] for rule in rules.values()]


def test_test_rows_have_no_say():
    data = parts() | {"at": np.arange(ROWS) * 7.5}
    data["total"][-5:] += 1
    assert "formula:total,a,b" not in found(resample("smote", data, time_column="at"))
    assert "formula:total,a,b" in found(resample("smote", data, time_column="at", test_size=0.25))


def test_a_later_step_learns_from_the_real_rows_alone():
    steps = [{"method": "rose", "ratio": 0.5, "rules": ["none"]}, {"method": "smote"}]
    assert "formula:total,a,b" in found(resample("chain", parts(), steps=steps))


@pytest.mark.parametrize(
    "method", ["adasyn", "borderline-smote", "svm-smote", "polynom-fit-smote", "smote-enn", "cluster-centroids"]
)
def test_every_method_obeys_the_rules(method):
    rows = resample(method, parts()).table.to_pandas()
    assert (rows.total == rows.a + rows.b).all()
    rows = resample(method, parts(), rules="none").table.to_pandas()
    assert (rows.total != rows.a + rows.b).any()


def test_votes_on_categories_do_not_pair_values_that_never_meet():
    rng = np.random.default_rng(0)
    city = rng.integers(0, 12, ROWS)
    data = {f"x{i}": rng.choice(list("abc"), ROWS) for i in range(8)} | {"y": table()["y"]}
    data |= {"city": city.astype(str), "country": (city // 3).astype(str)}
    for rules, agreed in ((None, True), ("none", False)):
        new = new_rows("smote-n", data, rules=rules)[0]
        assert (new.city.astype(int) // 3 == new.country.astype(int)).all() == agreed


def test_threads_and_spilling_change_nothing():
    data = pa.table(parts(70_000))
    alone = resample("smote", data, threads=1)
    spilled = resample("smote", data, threads=3, limits={"spill_bytes": 0})
    assert alone.content == spilled.content
    assert alone.diagnostics["rules"] == spilled.diagnostics["rules"]
