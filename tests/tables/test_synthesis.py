"""New cells: in their column's type, between their parents, and with nothing to give them away."""

import datetime
from decimal import Decimal
from fractions import Fraction
from itertools import combinations_with_replacement

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rebalance.errors import InvalidInputError
from rebalance.tables import stacks
from rebalance.tables.numbers.reading import PLAIN_TYPES
from tests.support import blobs, resample


def between(first, second, kind, others, children=500):
    """New values between two minority rows, and each one's exact gap from the first."""
    rows = 2 + len(others)
    data = {
        "v": pa.array([first, second, *others], kind),
        "gap": np.arange(rows) * 1.0,
        "y": [1, 1] + [0] * len(others),
    }
    table = resample("smote", data, n=children / 2, precision="full").table[rows:]
    return table["v"].combine_chunks(), table["gap"].to_pylist()


def with_column(values, minority=300, **fields):
    data = blobs(len(values) - minority, minority) | {"v": values}
    result = resample("smote", data, **fields)
    return result.table["v"][len(values) :].to_numpy()


def test_integers_round_to_the_nearest():
    values, _ = between(0, 1, pa.int64(), [5, 7, 9], children=1000)
    assert 450 < sum(values.to_pylist()) < 550


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.data(), st.sampled_from([np.int8, np.uint8, np.int32, np.int64, np.uint64]))
def test_integers_of_any_size_are_interpolated_exactly(data, dtype):
    bounds = np.iinfo(dtype)
    first, second = (data.draw(st.integers(bounds.min, bounds.max)) for _ in range(2))
    values, gaps = between(first, second, pa.from_numpy_dtype(dtype), [1, 2, 3], children=20)
    for value, gap in zip(values.to_pylist(), gaps, strict=True):
        assert min(first, second) <= value <= max(first, second)
        assert abs(value - (first + Fraction(gap) * (second - first))) <= 0.5 + abs(second - first) * 1e-15


@pytest.mark.parametrize("kind", [pa.int64(), pa.timestamp("ns"), pa.duration("ns")])
def test_nothing_is_lost_above_2_to_the_53(kind):
    base = 2**62 + 1
    values, gaps = between(base, base + 10, kind, [base + 3, base + 4, base + 20])
    assert [value - base for value in values.view(pa.int64()).to_pylist()] == [round(10 * gap) for gap in gaps]


def test_wide_decimals_keep_their_last_digit():
    first, second = (Decimal(f"1{'0' * 40}.0{last}") for last in (1, 9))
    values, gaps = between(first, second, pa.decimal256(60, 2), [Decimal(1), Decimal(2), Decimal(3)])
    assert [str(value)[-1] for value in values.to_pylist()] == [str(1 + round(8 * gap)) for gap in gaps]


def test_the_largest_floats_do_not_overflow():
    values, gaps = between(-1.7e308, 1.7e308, pa.float64(), [0.0, 1.0, 2.0])
    assert values.to_numpy() / 1.7e308 == pytest.approx(2 * np.array(gaps) - 1)


@pytest.mark.parametrize("odd", [None, float("nan"), float("inf")])
def test_a_missing_or_infinite_parent_gives_the_nearer_parents_cell(odd):
    values, gaps = between(odd, 2.5, pa.float64(), [1.0, 3.0, 4.0])
    assert [repr(value) for value in values.to_pylist()] == [repr(odd) if gap < 0.5 else "2.5" for gap in gaps]


def test_a_boolean_takes_the_nearer_parents_value():
    values, gaps = between(True, False, pa.bool_(), [True, True, True])
    assert values.to_pylist() == [gap < 0.5 for gap in gaps]


def test_a_class_keeps_its_share_of_missing_cells():
    rng = np.random.default_rng(0)
    values = pa.array(rng.normal(size=20_000), mask=rng.random(20_000) < 0.045)
    assert np.isnan(with_column(values, minority=4000)).mean() == pytest.approx(0.045, abs=0.012)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("decimals", [0, 1, 3])
def test_floats_get_their_columns_decimals(decimals, dtype):
    values = np.random.default_rng(0).normal(30, 9, 1000).round(decimals).astype(dtype)
    assert max(len(str(value).rstrip("0").split(".")[1]) for value in with_column(values)) == decimals
    assert max(len(str(value)) for value in with_column(values, precision="full", rules="none")) > 7


def test_one_odd_row_does_not_set_the_decimals_of_all():
    values = np.random.default_rng(0).integers(100, size=1000).astype(float)
    values[0] = 1.25
    assert (with_column(values) % 1 == 0).mean() > 0.95


def test_a_column_printed_to_significant_digits_keeps_to_them():
    values = [float(f"{value:.5g}") for value in np.random.default_rng(0).lognormal(0, 2, 1000)]
    new = with_column(np.array(values))
    assert all(float(f"{value:.5g}") == value for value in new)
    assert np.mean([float(f"{value:.4g}") == value for value in new]) < 0.15


def test_timestamps_at_midnight_stay_at_midnight():
    days = np.random.default_rng(0).integers(20_000, size=1000).astype("datetime64[D]")
    new = with_column(days.astype("datetime64[ns]"))
    assert (new == new.astype("datetime64[D]")).all()
    assert not set(new.astype("datetime64[D]")) <= set(days)


@pytest.mark.parametrize("kind", [pa.string(), pa.string_view(), pa.dictionary(pa.int32(), pa.string())])
def test_numeric_converts_a_text_column_and_keeps_its_type(kind):
    data = {"v": pa.array(["1,50", "3,50", "n/a", "7,25", "9,00"]).cast(kind), "y": [1, 1, 0, 0, 0]}
    result = resample("smote", data, n=20, numeric=["v"], rules="none")
    new = result.table["v"].to_pylist()[5:]
    assert result.table.schema.field("v").type == kind
    assert len(set(new)) > 10
    assert all(len(cell) == 4 and "1,50" <= cell <= "3,50" for cell in new)


def test_numeric_names_the_cell_that_is_no_number():
    with pytest.raises(InvalidInputError, match="row 3 has 'many'"):
        resample("smote", {"v": ["1", "2", "many", "4"], "y": [1, 1, 0, 0]}, numeric=["v"])


def test_with_a_time_column_new_rows_copy_it_and_the_result_is_in_its_order():
    days = [
        datetime.date(2024, 1, 1) + datetime.timedelta(int(day)) for day in np.random.default_rng(0).permutation(50)
    ]
    result = resample("smote", blobs(40, 10) | {"day": days}, time_column="day", provenance=True)
    written = result.table["day"].to_pylist()
    assert written == sorted(written) == [days[row] for row in result.column("_source_row")]


def test_a_column_measured_in_steps_of_five_keeps_to_them():
    new = with_column(np.random.default_rng(0).integers(40, 160, 1000) * 5 / 1000)
    assert set(np.rint(new * 1000) % 10) == {0, 5}


def test_where_decimals_vary_a_class_keeps_its_mix_of_them():
    rng = np.random.default_rng(0)
    values = rng.uniform(0, 500, 3000)
    new = with_column(np.where(rng.random(3000) < 0.5, values.round(), values.round(2)), minority=1000)
    assert (new % 1 == 0).mean() == pytest.approx(0.5, abs=0.06)
    assert (new.round(2) == new).all()


@pytest.mark.parametrize("method", ["rose", "svm-smote"])
def test_rows_off_the_line_make_no_negative_count_and_no_share_above_one(method):
    rng = np.random.default_rng(0)
    data = blobs(400, 80, apart=3) | {
        "count": rng.poisson(1, 480),
        "share": rng.random(480),
        "cost": rng.exponential(500, 480),
    }
    result = resample(method, data, rules="none")
    assert (result.new("count").min(), result.new("cost").min(), result.new("share").min()) == (0, 0, 0)
    assert result.new("share").max() == 1
    assert result.new("x0").min() < data["x0"][data["y"] == 1].min()


def test_neither_rounding_nor_a_wide_type_lets_a_row_pass_a_bound():
    rng = np.random.default_rng(0)
    shares, amounts = rng.beta(2, 0.6, 560) * 100, rng.exponential(20, 560).round(2)
    data = blobs(500, 60) | {
        "uneven": np.where(rng.random(560) < 0.5, shares.round(), shares.round(2)),
        "off_by_a_bit": shares.round() * 0.01,
        "decimal": pa.array([Decimal(str(amount)) for amount in amounts], pa.decimal128(38, 18)),
        "duration": pa.array((amounts * 1e15).astype(np.int64), pa.duration("ns")),
    }
    result = resample("rose", data, rules="none")
    assert (result.new("uneven").max(), result.new("off_by_a_bit").max()) == (100, 1)
    assert (result.new("decimal").min(), result.new("duration").astype(np.int64).min()) == (0, 0)


@pytest.mark.parametrize("method", ["smote", "rose"])
@pytest.mark.parametrize("text", [False, True])
def test_columns_handled_together_come_out_as_they_do_alone(method, text, monkeypatch):
    rng, data = np.random.default_rng(0), blobs(200, 40)
    for number, kind in enumerate([np.int8, np.uint16, np.int32, np.int64, np.float32, np.float64] * 3):
        values = rng.uniform(0, 120, 240).round(number % 4).astype(kind)
        data[f"v{number}"] = pa.array(values, mask=rng.random(240) < 0.1 * (number % 5 == 0))
    data = pa.table(data).to_pandas().to_csv(index=False) if text else data
    together = resample(method, data)
    monkeypatch.setattr(stacks, "LONG_COLUMN", 0)
    alone = resample(method, data)
    assert together.content == alone.content if text else together.table.equals(alone.table)


@pytest.mark.parametrize("kinds", list(combinations_with_replacement(sorted(PLAIN_TYPES, key=str), 2)), ids=str)
def test_no_mix_of_types_rounds_a_column_for_distances(kinds):
    def ends(kind):
        largest = 1e30 / 3 if pa.types.is_floating(kind) else min(np.iinfo(kind.to_pandas_dtype()).max, 2**51 + 1)
        return pa.array([0, largest, 1, largest], kind)

    data = {"a": ends(kinds[0]), "b": ends(kinds[1]), "y": [0, 0, 1, 1]}
    columns = resample("class-weight", data, scale="range").diagnostics["columns"]
    assert [2 * columns[name]["center"] for name in "ab"] == [data[name][1].as_py() for name in "ab"]
