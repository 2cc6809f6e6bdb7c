from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.rules.tables import METHODS, ROWS, found, new_rows, obeyed_only_with_rules, table

pytestmark = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def crowded(**columns):
    """With so many other columns that neighbours differ in each."""
    rng = np.random.default_rng(2)
    return table(**columns, **{f"x{i}": rng.normal(size=ROWS) for i in range(12)})


@pytest.mark.parametrize("marker", [365243, -99999])
def test_a_marker_is_kept_or_left_but_never_blended(method, marker, rng):
    days = np.where(rng.random(ROWS) < 0.04, marker, -rng.integers(100, 9000, ROWS))
    new, result = obeyed_only_with_rules(
        method, crowded(days=days), lambda new: (new.days == marker) | new.days.between(-9000, -100)
    )
    assert (new.days == marker).any()
    assert found(result)["marker:days"]["text"] == f"In days, {marker} stands apart from the other values"


def test_nothing_falls_between_a_zero_for_not_measured_and_the_least_real_value(method, rng):
    bmi = np.where(rng.random(ROWS) < 0.2, 0, rng.uniform(18, 45, ROWS).round(1))
    new, _ = obeyed_only_with_rules(method, crowded(bmi=bmi), lambda new: (new.bmi == 0) | (new.bmi >= 18))
    assert not new.bmi.isin(bmi).all()


def test_a_spike_keeps_its_share_of_the_rows(method, rng):
    data = crowded(debt=np.where(rng.random(ROWS) < 0.5, 0, rng.exponential(900, ROWS).round(2)))
    share = (data["debt"][data["y"] == 1] == 0).mean()
    assert (new_rows(method, data)[0].debt == 0).mean() == pytest.approx(share, abs=0.1)


def test_a_column_of_few_levels_gets_no_other(method, rng):
    data = crowded(deductible=rng.choice([500, 1000, 2000], ROWS), kind=rng.choice([1, 3, 6, 18, 25], ROWS))
    _, result = obeyed_only_with_rules(
        method, data, lambda new: new.deductible.isin([500, 1000, 2000]) & new.kind.isin([1, 3, 6, 18, 25])
    )
    assert found(result)["values:deductible"]["text"] == "deductible is 500, 1000 or 2000"


@pytest.mark.parametrize(("name", "codes"), [("zip_code", 300), ("DstPort", 300), ("branch", 30), ("branch", 150)])
def test_codes_are_known_by_their_name_or_by_their_repeats(method, name, codes, rng):
    values = rng.choice(rng.integers(10000, 65000, codes), ROWS)
    obeyed_only_with_rules(method, crowded(**{name: values}), lambda new: new[name].isin(values))


@pytest.mark.parametrize(
    "kind", [pa.int32(), pa.float32(), pa.float64(), pa.decimal128(12, 2), pa.dictionary(pa.int32(), pa.int64())]
)
def test_a_step_is_kept_in_any_type(method, kind, rng):
    limits = (rng.integers(1, 900, ROWS) * 250).tolist()
    values = pa.array(map(Decimal, limits) if pa.types.is_decimal(kind) else limits, kind)
    new, result = obeyed_only_with_rules(
        method, table(limit=values), lambda new: new.limit.astype(float) % 250 == 0, numeric=["limit"]
    )
    assert result.table.schema.field("limit").type == kind
    assert not new.limit.astype(float).isin(limits).all()


@pytest.mark.parametrize(
    ("form", "span"),
    [(form, "7000D") for form in ("%Y%m", "%Y%m%d", "%y%m%d", "%m%d%Y", "%d%m%Y", "%Y%j")]
    + [("%H%M", "1D"), ("%H%M%S", "1D")],
)
def test_packed_dates_and_times_stay_real(method, form, span, rng):
    packed = (pd.Timestamp("2005-01-01") + pd.Timedelta(span) * pd.Series(rng.random(ROWS))).dt.strftime(form)

    def is_real(new):
        text = new.at_.astype(str).str.zfill(len(packed[0]))
        return pd.to_datetime(text, format=form, errors="coerce").dt.strftime(form) == text

    obeyed_only_with_rules(method, crowded(at_=packed.astype(int).to_numpy()), is_real)


def test_dates_keep_to_working_days(method, rng):
    days = np.busday_offset("2020-01-01", rng.integers(0, 900, ROWS))
    new, _ = obeyed_only_with_rules(method, crowded(day=days), lambda new: new.day.dt.day_of_week < 5)
    assert not new.day.isin(days).all()


def test_a_count_of_some_dozen_values_gets_no_other_in_its_tail(method, rng):
    counts = np.minimum(rng.pareto(1.2, 1000), 300).astype(int)
    new, _ = new_rows(method, table(1000, faults=counts, **{f"x{i}": rng.normal(size=1000) for i in range(30)}))
    assert len(set(counts)) > 24
    assert new.faults.isin(counts).all()


def test_a_lone_fraction_among_whole_levels_is_not_blended_into_other_fractions(method):
    months = np.random.default_rng(1).choice([6.25, *range(1, 13)], 1000, p=[0.16, *[0.07] * 12])
    obeyed_only_with_rules(method, table(1000, months=months), lambda new: new.months.isin(months))


def test_prices_that_end_in_nine_are_no_codes(method):
    prices = np.random.default_rng(1).integers(100, 330, 400) * 10 + 9 - 4 * (np.arange(400) % 9 == 0)
    assert "codes:price" not in found(new_rows(method, table(price=prices))[1])
