import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.rules.tables import METHODS, ROWS, found, new_rows, obeyed_only_with_rules, table

pytestmark = pytest.mark.parametrize("method", METHODS)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def noise(rng, columns=10):
    return {f"x{i}": rng.normal(size=ROWS) for i in range(columns)}


def test_columns_that_are_equal_in_one_class_stay_equal_there(method, rng):
    data = table(amount=rng.uniform(1e3, 9e5, ROWS).round(2))
    others = np.where(rng.random(ROWS) < 0.9, 0, rng.uniform(1e3, 9e5, ROWS).round())
    data["balance"] = np.where(data["y"] == 1, data["amount"], others)
    new, result = obeyed_only_with_rules(method, data, lambda new: new.amount == new.balance)
    assert found(result)["formula:balance,amount"]["label"] == "1"
    assert not new.amount.isin(data["amount"]).all()


FORMULAS = {
    "sum": lambda t: t["a"] + t["b"],
    "difference": lambda t: t["a"] - t["b"],
    "sum of many": lambda t: t["a"] + t["b"] + t["c"] - t["d"],
    "product": lambda t: t["a"] * t["b"],
    "product of three": lambda t: t["a"] * t["b"] * t["c"],
    "ratio": lambda t: np.round(t["a"] / t["b"], 3),
    "percentage": lambda t: np.round(100 * t["a"] / t["b"], 1),
    "whole quotient": lambda t: t["a"] * 100 // t["b"],
    "change of unit": lambda t: np.round(t["a"] * 1.8 + 32, 1),
    "body mass index": lambda t: np.round(t["a"] / (t["b"] / 100) ** 2, 2),
    "product and sum": lambda t: t["a"] * t["b"] + t["c"],
    "share": lambda t: np.round(t["a"] / (t["a"] + t["b"]), 4),
    "growth": lambda t: np.round((t["a"] - t["b"]) / t["b"] * 100, 2),
    "distance": lambda t: np.abs(t["a"] - t["b"]),
    "logarithm": lambda t: np.log(np.maximum(t["a"], 1)),
    "rounded logarithm of one more": lambda t: np.round(np.log10(1 + t["a"]), 3),
    "rest of a whole": lambda t: 5000 - t["a"] - t["b"],
}


@pytest.mark.parametrize("name", FORMULAS)
@pytest.mark.parametrize("first", [False, True])
def test_a_result_is_worked_out_from_blended_inputs(method, name, first, rng):
    inputs = {name: rng.integers(100, 2000, ROWS) for name in "abcd"}
    result = {"result": FORMULAS[name](inputs)}
    data = table(**(result | inputs if first else inputs | result))
    new, _ = obeyed_only_with_rules(method, data, lambda new: np.abs(new.result - FORMULAS[name](new)) < 1e-9)
    assert new.a.isin(inputs["a"][data["y"] == 1]).mean() < 0.5


def test_formulas_that_build_on_each_other_hold_at_once_with_order_and_gaps(method, rng):
    height, length = rng.integers(2, 40, ROWS), rng.integers(2, 90, ROWS)
    black = np.ceil(height * length * rng.random(ROWS))
    share = np.where(rng.random(ROWS) < 0.1, np.nan, (black / (height * length)).round(3))
    data = table(share=share, area=height * length, height=height, length=length, black=black)

    def obeys(new):
        fits = new.share.isna() | ((new.share - new.black / new.area).abs() < 0.000501)
        return (new.area == new.height * new.length) & (new.black <= new.area) & fits

    obeyed_only_with_rules(method, data, obeys)


def test_order_survives_missing_cells_and_noise(method, rng):
    start = rng.uniform(0, 100, ROWS).round(1)
    end = np.where(rng.random(ROWS) < 0.3, np.nan, (start + rng.exponential(3, ROWS)).round(1))
    obeyed_only_with_rules(method, table(start=start, end=end, **noise(rng)), lambda new: ~(new.start > new.end))


def test_a_single_vehicle_crash_has_one_vehicle(method, rng):
    vehicles = rng.integers(1, 5, ROWS)
    data = table(crash=np.where(vehicles == 1, "single", "multi"), vehicles=vehicles, **noise(rng))
    obeyed_only_with_rules(method, data, lambda new: (new.crash == "single") == (new.vehicles == 1))


def test_a_number_is_zero_exactly_when_its_flag_says_so(method, rng):
    card = rng.random(ROWS) < 0.5
    data = table(card=card, balance=card * rng.uniform(1, 900, ROWS).round(2), **noise(rng))
    new, _ = obeyed_only_with_rules(method, data, lambda new: new.card == (new.balance != 0))
    assert new.balance[new.card].isin(data["balance"]).mean() < 0.7


def test_a_group_agrees_with_the_band_of_its_number(method, rng):
    score = rng.uniform(0, 100, ROWS).round(3)
    grades = np.array(list("EDCBA"))
    data = table(score=score, grade=grades[(score // 20).astype(int)], **noise(rng))
    obeyed_only_with_rules(method, data, lambda new: new.grade == grades[(new.score // 20).clip(0, 4).astype(int)])


def test_a_price_follows_its_product_and_the_total_follows_both(method, rng):
    prices = pd.Series(rng.uniform(1, 99, 60).round(2), [f"p{i}" for i in range(60)])
    product, count = rng.choice(prices.index, ROWS), rng.integers(1, 30, ROWS)
    price = prices[product].to_numpy()
    data = table(item=product.tolist(), price=price, n=count, total=(price * count).round(2))
    obeyed_only_with_rules(
        method, data, lambda new: (new.price == new.item.map(prices)) & np.isclose(new.total, new.price * new.n)
    )


@pytest.mark.parametrize("fields", [{}, {"time_column": "at"}])
def test_a_date_agrees_with_its_parts(method, fields, rng):
    at = pd.Series(np.sort(np.datetime64("2020-01-01", "ns") + rng.integers(0, 10**8, ROWS).astype("m8[s]")))
    data = table(at=at, weekday=at.dt.day_name(), month=at.dt.month, hour=at.dt.hour)

    def agree(new):
        return (
            (new.weekday == new["at"].dt.day_name())
            & (new.month == new["at"].dt.month)
            & (new.hour == new["at"].dt.hour)
        )

    result = new_rows(method, data, **fields)[1]
    assert agree(result.table.to_pandas()).all()
    assert not agree(new_rows(method, data, rules="none", **fields)[1].table.to_pandas()).all()
    assert found(result)["fixed:weekday,at"]["text"] == "weekday is fixed by weekday(at)"


def test_two_dates_agree_with_their_distance(method, rng):
    start, nights = np.datetime64("2020-01-01") + rng.integers(0, 900, ROWS), rng.integers(1, 60, ROWS)
    data = table(start=start, end=start + nights, nights=nights)
    new, result = obeyed_only_with_rules(method, data, lambda new: (new.end - new.start).dt.days == new.nights)
    assert found(result)["formula:nights,end,start"]["text"] == "nights = days(end - start)"
    assert not new.start.isin(start).all()


def with_gaps(rng, **columns):
    return {name: pa.array(values, mask=rng.random(ROWS) < 0.1) for name, values in columns.items()}


def test_a_discounted_line_follows_its_count_price_and_rate(method, rng):
    n, price, off = rng.integers(1, 20, ROWS), rng.uniform(1, 200, ROWS).round(2), rng.choice([0, 0.1, 0.25], ROWS)
    data = table(**with_gaps(rng, n=n, price=price, off=off, line=(n * price * (1 - off)).round(2)))
    obeyed_only_with_rules(method, data, lambda new: ~((new.line - new.n * new.price * (1 - new.off)).abs() > 0.0051))


def test_a_constant_is_the_round_one_that_fits_exactly(method):
    rng = np.random.default_rng(7)
    weight, height = rng.normal(75, 12, ROWS).round(1), rng.normal(172, 9, ROWS).round()
    data = table(weight=weight, height=height, bmi=(weight / (height / 100) ** 2).round(1))
    obeyed_only_with_rules(method, data, lambda new: (new.bmi - new.weight / (new.height / 100) ** 2).abs() < 0.0501)


def test_missing_cells_do_not_hide_what_fixes_a_column_or_its_bands(method, rng):
    at, score = pd.Series(np.datetime64("2020-01-01") + rng.integers(0, 900, ROWS)), rng.uniform(0, 99, ROWS).round(3)
    grades = np.array(list("EDCBA"))
    gapped = with_gaps(
        rng, month=at.dt.month_name().tolist(), day=at.dt.day.to_numpy(), grade=grades[(score // 20).astype(int)]
    )

    def obeys(new):
        known = new.dropna()
        agree = (known.month == known["at"].dt.month_name()) & (known.day == known["at"].dt.day)
        return agree & (known.grade == grades[(known.score // 20).clip(0, 4).astype(int)])

    new, _ = obeyed_only_with_rules(method, table(at=at, score=score, **gapped), obeys)
    assert new.day.isna().any()


def test_packed_dates_agree_with_their_weekday_and_distance(method, rng):
    start, nights = pd.Series(np.datetime64("2020-01-01") + rng.integers(0, 900, ROWS)), rng.integers(1, 60, ROWS)
    ends = {"start": start, "end": start + nights.astype("m8[D]")}
    packed = {name: dates.dt.strftime("%Y%m%d").astype(int) for name, dates in ends.items()}

    def agree(new):
        start, end = (pd.to_datetime(new[name].astype(str), format="%Y%m%d", errors="coerce") for name in ends)
        return ((end - start).dt.days == new.nights) & (start.dt.day_of_week == new.weekday)

    obeyed_only_with_rules(method, table(**packed, nights=nights, weekday=start.dt.day_of_week), agree)


def test_an_age_rises_on_the_birthday(method, rng):
    born = pd.Series(np.datetime64("1950-03-01") + 365 * rng.integers(0, 40, ROWS) + rng.integers(0, 20, ROWS))
    seen = pd.Series(np.datetime64("2020-02-25") + rng.integers(0, 20, ROWS))

    def age(born, seen):
        return seen.dt.year - born.dt.year - (seen.dt.strftime("%m%d") < born.dt.strftime("%m%d"))

    data = table(born=born, seen=seen, age=age(born, seen))
    obeyed_only_with_rules(method, data, lambda new: new.age == age(new.born, new.seen))


def test_two_parts_stay_within_their_whole(method, rng):
    games = rng.integers(5, 60, ROWS)
    won = rng.binomial(games, 0.6)
    data = table(games=games, won=won, lost=rng.binomial(games - won, 0.9))
    obeyed_only_with_rules(method, data, lambda new: new.won + new.lost <= new.games)


def test_a_formula_holds_beside_a_marker_for_none(method, rng):
    (a, b), none = rng.integers(100, 900, (2, ROWS)), rng.random(ROWS) < 0.2
    data = table(a=a, b=np.where(none, -1, b), total=np.where(none, -1, a + b))
    new, _ = obeyed_only_with_rules(method, data, lambda new: new.total == (new.a + new.b).where(new.b != -1, -1))
    assert (new.b == -1).any()


def test_numbers_that_were_once_32_bit_keep_their_digits_and_their_formula(method, rng):
    one, other = rng.uniform(1, 90, (2, ROWS)).round(3).astype(np.float32)
    columns = {"one": one, "other": other, "mean": (one + other) / 2}
    data = table(**{name: values.astype(np.float64) for name, values in columns.items()})
    new, _ = obeyed_only_with_rules(
        method, data, lambda new: np.abs(new["mean"] * 2 / (new.one + new.other) - 1) < 1e-6
    )
    assert (new["mean"] == new["mean"].astype(np.float32)).all()
    assert (new.one == new.one.round(3).astype(np.float32)).all()


def test_an_unrounded_result_has_the_very_value_that_real_rows_have_for_its_input(method, rng):
    score = rng.integers(8, 37, ROWS) / 2
    data = table(score=score, centred=score - score.mean() - np.pi)
    new, _ = obeyed_only_with_rules(method, data, lambda new: new.centred.isin(data["centred"]))
    assert np.allclose(new.score - new.centred, score.mean() + np.pi)


@pytest.mark.parametrize("digits", [7, 15])
def test_a_share_that_was_worked_out_in_32_bits_follows_its_counts(method, digits, rng):
    asked = rng.integers(20, 300, ROWS)
    answered = np.ceil(asked * rng.uniform(0.2, 0.95, ROWS)).astype(int)
    share = [float(f"{value:.{digits}g}") for value in (100 * answered / asked).astype(np.float32).tolist()]
    data = table(share=np.array(share), answered=answered, asked=asked)
    obeyed_only_with_rules(method, data, lambda new: np.abs(new.share - 100 * new.answered / new.asked) < 1e-4)


def test_a_rounded_sum_does_not_take_the_place_of_its_unrounded_part(method, rng):
    score, usual = rng.normal(size=ROWS).round(2), rng.normal(size=ROWS)
    data = table(above=score - usual, usual=usual, score=score)
    obeyed_only_with_rules(method, data, lambda new: np.abs(new.above + new.usual - new.score) < 1e-9)


def test_two_columns_that_fix_each_other_both_follow_a_finer_key(method, rng):
    county = rng.integers(1, 31, ROWS)
    state = rng.integers(5, size=31)[county]
    data = table(state=np.array([4, 9, 17, 30, 41])[state], region=np.array(list("abcde"))[state], county=county)
    pairs = set(zip(county, data["state"], data["region"], strict=True))
    obeyed_only_with_rules(
        method, data, lambda new: [row in pairs for row in zip(new.county, new.state, new.region, strict=True)]
    )
