"""Users' own rules, the switches, and what the diagnostics say."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from rebalance.errors import InvalidInputError
from tests.rules.tables import ROWS, found, new_rows, table
from tests.support import resample, run


@pytest.fixture
def data():
    rng = np.random.default_rng(1)
    a, b = rng.integers(100, 9000, (2, ROWS))
    return table(
        a=a,
        b=b,
        total=a + b,
        plan=rng.choice([1, 2, 5], ROWS),
        day=np.datetime64("2020-01-01") + rng.integers(0, 300, ROWS),
        colour=rng.choice(["red", "dark blue"], ROWS),
        **{"unit price": (a / b).round(2)},
    )


@pytest.mark.parametrize(
    ("rule", "obeys"),
    [
        ("a >= 100", lambda new: new.a >= 100),
        ("100 <= a < 9000", lambda new: new.a.between(100, 8999)),
        ("b between 100 and 9000", lambda new: new.b.between(100, 9000)),
        ("plan in (1, 2, 5)", lambda new: new.plan.isin([1, 2, 5])),
        ("total > a", lambda new: new.total > new.a),
        ("total = a + b", lambda new: new.total == new.a + new.b),
        ("a + b == total", lambda new: new.total == new.a + new.b),
        ("`unit price` = a / b", lambda new: (new["unit price"] - new.a / new.b).abs() < 0.00501),
        ("day >= '2020-01-01'", lambda new: new.day >= "2020-01-01"),
    ],
)
def test_a_given_rule_is_obeyed_with_learning_off(data, rule, obeys):
    new, result = new_rows("rose", data, rules=["none", rule])
    assert obeys(new).all()
    assert {rule["source"] for rule in found(result).values()} == {"given"}
    assert not obeys(new_rows("rose", data, rules="none")[0]).all()


def test_columns_that_move_together_come_from_one_real_row(data):
    new, _ = new_rows("smote", data, rules=["together(a, b, colour)", "colour in (red, 'dark blue')"])
    assert set(zip(new.a, new.b, new.colour, strict=True)) <= set(
        zip(data["a"], data["b"], data["colour"], strict=True)
    )
    assert not new.free.isin(data["free"]).all()


@pytest.mark.parametrize(("operation", "fields"), [("resample/smote", {}), ("compare", {"methods": ["smote"]})])
def test_a_rule_that_a_real_row_breaks_is_refused_with_that_row(data, operation, fields):
    data["a"][41] = 7
    data["y"] = pa.array(data["y"], mask=np.arange(ROWS) == 3)
    with pytest.raises(InvalidInputError, match="Row 42 breaks the rule 'a >= 100': a is 7") as refusal:
        run(operation, data, target="y", rules=["a >= 100"], **fields)
    assert refusal.value.code == "rule_broken"


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        ("totl = a + b", "Did you mean 'total'"),
        ("a", "compares nothing"),
        ("a >=", "ends too soon"),
        ("a != b", "'!' was not expected"),
        ("1 < 2", "names no column"),
        ("a * b = total * 2", "one side of = must be a column"),
        ("colour > 1", "holds categories"),
        ("y >= 0", "only copy 'y'"),
        ("day > 'soon'", "not a date"),
        ("a = print(b)", "no function 'print'"),
        ("a < " + "(" * 100 + "b" + ")" * 100, "nested too deeply"),
        ("a <" + "b+" * 400 + "b", "too long"),
    ],
)
def test_a_rule_that_cannot_be_read_is_refused_with_the_reason(data, rule, said):
    with pytest.raises(InvalidInputError, match=said) as refusal:
        resample("smote", data, rules=[rule])
    assert refusal.value.code == "invalid_rule"


def test_one_found_rule_can_be_switched_off(data):
    new, result = new_rows("smote", data, skip_rules=["values:plan", "order:no,such"])
    assert not new.plan.isin([1, 2, 5]).all()
    assert (new.total == new.a + new.b).all()
    assert "'order:no,such'" in result.warnings["unknown_rule"]


def test_a_chain_hands_its_rules_to_its_steps(data):
    steps = [{"method": "random-under", "ratio": 0.5}, {"method": "smote"}]
    assert list(found(resample("chain", data, steps=steps, rules=["none", "a > 0"]))) == ["order:a"]


def test_the_cells_that_a_rule_changed_are_counted(data):
    data = table(a=data["a"], b=data["b"], total=data["total"])
    plain, (new, result) = new_rows("smote", data, rules="none")[0], new_rows("smote", data)
    assert found(result)["formula:total,a,b"]["cells_changed"] == (plain != new).sum().sum() > 0


def test_the_share_of_copies_is_reported_and_a_high_one_warned_of(data):
    few = {"a": data["a"] % 12, "b": data["b"] % 12, "row_id": np.arange(ROWS), "y": data["y"]}
    new, result = new_rows("smote", few)
    real = set(zip(few["a"], few["b"], few["y"], strict=True))
    share = np.mean([row in real for row in zip(new.a, new.b, new.y, strict=True)])
    assert result.diagnostics["rules"]["copy_share"] == pytest.approx(share)
    assert "many_copies" in result.warnings
    assert "many_copies" not in resample("smote", data).warnings


def test_rules_do_not_turn_new_rows_into_copies():
    height, length = np.random.default_rng(0).integers(1, 60, (2, ROWS))
    data = {"height": height, "length": length, "area": height * length, "y": table()["y"]}
    with_rules, without = (resample("smote", data, rules=r).diagnostics["rules"]["copy_share"] for r in (None, "none"))
    assert with_rules < without + 0.05


@pytest.mark.parametrize("method", ["smote", "random-over"])
def test_identifiers_can_be_left_empty(method):
    lines = pd.DataFrame(table(claim_id=np.arange(ROWS) + 7000, ref=[f"r{i}" for i in range(ROWS)])).to_csv(index=False)
    written = resample(method, lines, new_ids="empty").content.decode()
    assert written.startswith(lines)
    assert {tuple(line.split(",")[1:3]) for line in written[len(lines) :].splitlines()} == {("", "")}


def test_an_identifier_that_may_not_be_null_can_still_be_left_empty():
    plain = pa.table(table(claim_id=np.arange(ROWS)))
    strict = plain.cast(pa.schema([field.with_nullable(False) for field in plain.schema]))
    result = resample("smote", strict, new_ids="empty", output="parquet")
    assert result.table["claim_id"].null_count == result.diagnostics["rows"]["added"]
