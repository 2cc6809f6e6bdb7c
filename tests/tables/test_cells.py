"""What a column's text means, decided over all its rows, and how new cells are spelled."""

import csv
import datetime
import io
import random
import re
from decimal import Decimal

import pytest

from rebalance.errors import InvalidInputError
from rebalance.tables import table as table_module
from tests.support import resample

rng = random.Random(0)
AMOUNTS = [round(rng.uniform(-2e6, 2e6) / 10 ** rng.randrange(6), 2) for _ in range(80)]
MOMENTS = [datetime.datetime(2000, 1, 1) + datetime.timedelta(microseconds=rng.randrange(10**15)) for _ in range(80)]
FILLER = [str(rng.randrange(10, 99)) for _ in range(500)]


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 64)


def file_with(cells, delimiter=",", other=None):
    text = io.StringIO()
    rows = [[cell, other or i % 7, int(i % 4 == 0)] for i, cell in enumerate(cells)]
    csv.writer(text, delimiter=delimiter).writerows([["v", "x", "y"], *rows])
    return text.getvalue()


def values_of(cells, delimiter=",", other=None, **fields):
    return resample("class-weight", file_with(cells, delimiter, other), output="arrow", **fields).table["v"].to_pylist()


def new_cells(cells, delimiter=",", **fields):
    """Each new cell's text, with the value that it should spell."""
    data = file_with(cells, delimiter)
    text = resample("smote", data, **fields).content.decode()
    written = [row["v"] for row in csv.DictReader(io.StringIO(text), delimiter=delimiter)]
    values = resample("smote", data, output="arrow", **fields).table["v"].to_pylist()
    return list(zip(written, values, strict=True))[len(cells) :]


@pytest.mark.parametrize(
    "spell",
    [
        lambda v: f"{v:.2f}",
        lambda v: repr(v),
        lambda v: f"{v:,.2f}",
        lambda v: f"{v:.2f}".replace(".", ","),
        lambda v: f"{v:,.2f}".translate(str.maketrans(",.", ".,")),
        lambda v: f"{v:,.2f}".translate(str.maketrans(",.", "\u202f,")),
        lambda v: f"{v:,.2f}".replace(",", "'"),
        lambda v: f"{'-' * (v < 0)}${abs(v):,.2f}",
        lambda v: f"{v:.2f} €".replace(".", ","),
        lambda v: f"{v:.2f}%",
    ],
)
@pytest.mark.parametrize("delimiter", [",", ";"])
def test_numbers_are_read_and_written_in_their_own_style(spell, delimiter):
    cells = [spell(amount) for amount in AMOUNTS]
    assert values_of(cells, delimiter) == AMOUNTS
    for text, value in new_cells(cells, delimiter):
        assert text == spell(value)


@pytest.mark.parametrize(
    "layout",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y%m%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%Y",
        "%d.%m.%y",
        "%-m/%-d/%y",
        "%d-%b-%Y",
        "%-d %B %Y",
        "%b %-d, %Y",
        "%Y年%-m月%-d日",
        "%Y-%m-%d %H:%M",
        "%Y-%m-%dT%H:%M:%S",
        "%Y-%m-%d %H:%M:%S.%f",
        "%Y-%m-%dT%H:%M:%SZ",
        "%Y-%m-%dT%H:%M:%S+05:30",
        "%-m/%-d/%Y %-I:%M %p",
        "%H:%M:%S",
    ],
)
def test_dates_are_read_and_written_in_their_own_spelling(layout):
    read_as = re.sub(r"Z|\+05:30", "%z", layout.replace("%-", "%"))

    def parsed(text):
        moment = datetime.datetime.strptime(text, read_as)
        return moment.date() if ":" not in layout else moment if "%d" in read_as else moment.time()

    cells = [moment.strftime(layout) for moment in MOMENTS]
    assert values_of(cells) == [parsed(cell) for cell in cells]
    for text, value in new_cells(cells):
        assert parsed(text) == value
        assert datetime.datetime.strptime(text, read_as).strftime(layout) == text


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["00501", "10001", "99950"], ["00501", "10001", "99950"]),
        (["NA", "US", "NA", ""], ["NA", "US", "NA", None]),
        (["NA", "NA", "none"], ["NA", "NA", "none"]),
        (["1", "", "?", "NA", "n/a", "#N/A", " ", "nan", " 2 "], [1, *[None] * 7, 2]),
        (["1.5", "NaN", "-inf", "1e-3", "2E5", ".5", "+3", "−2"], [1.5, None, float("-inf"), 1e-3, 2e5, 0.5, 3, -2]),
        (["9223372036854775807", "1"], [2**63 - 1, 1]),
        (["12345678901234567890123", "1"], [Decimal("12345678901234567890123"), 1]),
        (["1" * 45, "1"], ["1" * 45, "1"]),
        (["TRUE", "false", "", "True"], [True, False, None, True]),
        (["Yes", "No"], ["Yes", "No"]),
        (["1.2.10", "1.3.11", "2.0.12"], ["1.2.10", "1.3.11", "2.0.12"]),
        (["10.0.0.1", "192.168.100.200"], ["10.0.0.1", "192.168.100.200"]),
        (["1,234,567", "12"], [1234567, 12]),
        (["1.234", "2.500"], [1.234, 2.5]),
        (["0", "1", "2", "3+"] * 5, ["0", "1", "2", "3+"] * 5),
    ],
)
def test_what_cells_mean(cells, values):
    found = values_of(cells)
    assert found == values
    assert [type(value) is str for value in found] == [type(value) is str for value in values]


@pytest.mark.parametrize(
    ("usual", "late", "first", "last"),
    [
        (FILLER, "1.7", float(FILLER[0]), 1.7),
        (FILLER, "1,7", float(FILLER[0]), 1.7),
        (FILLER, "007", FILLER[0], "007"),
        (FILLER, "1" * 20, int(FILLER[0]), int("1" * 20)),
        ([""] * 500, "4.5", None, 4.5),
        (["1.234"] * 500, "1.234,5", 1234, 1234.5),
        (["01/02/2024"] * 500, "01/13/2024", datetime.date(2024, 1, 2), datetime.date(2024, 1, 13)),
        (["01/02/2024"] * 500, "13/01/2024", datetime.date(2024, 2, 1), datetime.date(2024, 1, 13)),
        (["2024-01-02"] * 500, "2024-01-02 08:30", datetime.datetime(2024, 1, 2), datetime.datetime(2024, 1, 2, 8, 30)),
    ],
)
def test_one_late_cell_decides_the_whole_column(usual, late, first, last):
    values = values_of([*usual, late])
    assert (values[0], values[-1]) == (first, last)


@pytest.mark.parametrize(
    ("cells", "delimiter", "code", "names", "remedy", "first"),
    [
        (
            ["01/02/2024", "03/04/2024"],
            ",",
            "ambiguous_dates",
            "date_order",
            {"date_order": "dmy"},
            datetime.date(2024, 2, 1),
        ),
        (["24-01-01", "24-02-02"], ",", "ambiguous_dates", "ymd", {"date_order": "ymd"}, datetime.date(2024, 1, 1)),
        (
            ["oops", *([""] * 6 + ["7"] + [""] * 43) * 64][:3200],
            ",",
            "stray_value",
            "'oops'",
            {"missing": ["oops"]},
            None,
        ),
        (["1,234", "12"], ",", "ambiguous_numbers", "'1,234'", {"decimal": "point"}, 1234),
        (["1.234", "12"], ";", "ambiguous_numbers", "decimal=", {"decimal": "comma"}, 1234),
        ([*FILLER, "oops"], ",", "stray_value", "line 502 has 'oops'", {"missing": ["Oops"]}, int(FILLER[0])),
        ([*FILLER, "0x1F"], ",", "stray_value", "'0x1F'", {"categorical": ["v"]}, FILLER[0]),
        ([*FILLER, *["unknown"] * 100], ",", "stray_value", "'unknown'", {"ignore": ["v"]}, FILLER[0]),
        (["2.5", "3.25", "1,5"], ",", "stray_value", "'1,5'", {"ignore": ["v"]}, "2.5"),
        (["2024-01-05"] * 99 + ["2024-02-30"], ",", "stray_value", "line 101", {"ignore": ["v"]}, "2024-01-05"),
        (["2024-01-05"] * 99 + ["soon"], ",", "stray_value", "holds dates", {"ignore": ["v"]}, "2024-01-05"),
    ],
)
def test_what_is_unclear_is_refused_and_a_field_settles_it(cells, delimiter, code, names, remedy, first):
    with pytest.raises(InvalidInputError, match=names) as refusal:
        values_of(cells, delimiter)
    assert refusal.value.code == code
    assert values_of(cells, delimiter, **remedy)[0] == first


@pytest.mark.parametrize(("other", "value"), [("0,5", 1234), ("0.5", 1.234)])
def test_another_column_can_show_the_files_decimal_mark(other, value):
    assert values_of(["1.234", "12"], ";", other)[0] == value


def test_numeric_reads_zero_padded_cells_as_numbers():
    assert values_of(["007", "12"], numeric=["v"]) == [7, 12]


@pytest.mark.parametrize(("marker", "fields"), [("?", {}), ("#N/A", {}), ("", {}), ("-999", {"missing": ["-999"]})])
def test_new_rows_use_the_columns_own_missing_marker(marker, fields):
    cells = [marker if i % 3 == 0 else cell for i, cell in enumerate(FILLER)]
    assert {text for text, value in new_cells(cells, **fields) if value is None} == {marker}


@pytest.mark.parametrize("magnitude", [1e-9, 1e12, 1e25])
def test_new_floats_are_written_with_enough_digits(magnitude):
    cells = [repr(rng.random() * magnitude) for _ in range(40)]
    assert all(float(text) == value for text, value in new_cells(cells))


@pytest.mark.parametrize("field", ["ignore", "categorical"])
@pytest.mark.parametrize(
    "cells",
    [
        ["038.9", "008.45"],
        ["3.10", "3.1"],
        ["none", "-", "1", "2"],
        ["20-11-45", "30-10-12"],
        ["+4915", "+4916"],
        ["12E345", "22E4"],
    ],
)
def test_a_column_that_is_no_quantity_keeps_its_text(field, cells):
    assert values_of(cells, **{field: ["v"]}) == cells
    assert values_of(["1", "2", ""], **{field: ["v"]}) == [1, 2, None]


def test_a_weak_witness_does_not_overturn_the_usual_decimal_mark():
    assert values_of(["52.101", "52.113"], other="1,2", ignore=["x"]) == [52.101, 52.113]
    for delimiter, other in ((",", "1,2"), (";", "1E+05")):
        with pytest.raises(InvalidInputError, match="decimal="):
            values_of(["52.101", "52.113"], delimiter, other)


@pytest.mark.parametrize("typed", [False, True])
def test_a_placeholder_number_is_missing_however_it_is_stored(typed):
    data = file_with(["-999.0" if i % 3 == 0 else cell for i, cell in enumerate(FILLER)])
    data = resample("class-weight", data, output="parquet").content if typed else data
    new = resample("smote", data, missing=["-999"], output="arrow").new("v")
    assert set(new[new < 10]) == {-999}


def with_columns(**columns):
    rows = zip(*columns.values(), [0, 0, 1] * 200, strict=False)
    return "".join(",".join(map(str, row)) + "\n" for row in [[*columns, "y"], *rows])


def test_numbers_mixed_with_lettered_codes_are_codes():
    first, second = [*FILLER, "V57", "250.83"], [*FILLER, "8", "E888"]
    result = resample("class-weight", with_columns(a=first, b=second), output="arrow")
    assert (result.table["a"].to_pylist(), result.table["b"].to_pylist()) == (first, second)
    assert "'a', 'b'" in result.warnings["code_columns"]
    assert "text_looks_numeric" not in result.warnings


def test_one_refusal_names_every_cause_and_its_remedies_work():
    data = with_columns(
        a=[*FILLER, "oops"],
        b=["1", "tbd", *FILLER],
        c=["01/02/2024"] * 501,
        d=["03/04/2024"] * 501,
        e=['"1,234"'] * 501,
    )
    with pytest.raises(
        InvalidInputError, match=r"'oops', 'tbd' in missing, or name 'a', 'b' in.*'c', 'd'.*date_order.*'e'.*decimal="
    ):
        resample("smote", data)
    for remedy in ({"missing": ["oops", "tbd"]}, {"categorical": ["a", "b"]}):
        assert resample("smote", data, date_order="dmy", decimal="point", **remedy).counts == {"0": 334, "1": 334}
