"""A line that is not data is left out and reported, or refused by its number. A real row is never dropped."""

import random
import re

import pytest

from rebalance.errors import InvalidInputError
from rebalance.tables import table as table_module
from tests.support import resample, run
from tests.tables.test_formats import workbook
from tests.tables.test_layouts import HEADER, ROWS, saved


@pytest.fixture(autouse=True)
def several_blocks(monkeypatch):
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 16)


def sums(rows):
    return [f"{sum(float(row[0]) for row in rows):.2f}", str(sum(int(row[1]) for row in rows))]


TOTALS = sums(ROWS)
# The lines, and the numbers of those that are no data.
CASES = {
    "totals as a label": ([*ROWS, [*TOTALS, "", "Total"]], [62]),
    "totals with a word": ([*ROWS, [*TOTALS, "Grand total:", ""]], [62]),
    "totals with a count for a label": ([*ROWS, [*TOTALS, "Total", "60"]], [62]),
    "totals with no word": ([*ROWS, [*TOTALS, "", ""]], [62]),
    "totals in another language": ([*ROWS, [*TOTALS, "", "Yhteensä"]], [62]),
    "a word for a number": ([*ROWS, ["TOTAL", TOTALS[1], "", ""]], [62]),
    "short totals": ([*ROWS, ["Total", TOTALS[1]]], [62]),
    "totals on top": ([[*TOTALS, "All", "All"], *ROWS], [2]),
    "totals and means": ([*ROWS, [*TOTALS, "Sum", ""], ["44.1", "450.2", "Average", ""]], [62, 63]),
    "subtotals": (
        [
            *ROWS[:20],
            [*sums(ROWS[:20]), "", "A Total"],
            *ROWS[20:],
            [*sums(ROWS[20:]), "", "B Total"],
            [*TOTALS, "", "Total"],
        ],
        [22, 63, 64],
    ),
    **{
        f"subtotals named {word}": (
            [*ROWS[:20], [*sums(ROWS[:20]), "", word], *ROWS[20:], [*sums(ROWS[20:]), "", word]],
            [22, 63],
        )
        for word in ("Sum of A", "Sous-total", "Nord Ergebnis", "Total(A)", "a_total")
    },
    "subtotals above their rows": (
        [[*sums(ROWS[:20]), "", "A Total"], *ROWS[:20], [*sums(ROWS[20:]), "", "B Total"], *ROWS[20:]],
        [2, 23],
    ),
    "a footer with as many cells as a row": ([*ROWS, ["Note: north", " south", " east", " and west"]], [62]),
    "a footer with more": ([*ROWS, ["Copyright Acme", " Inc.", " Oslo", " Norway", " and others"]], [62]),
    "an address and an end mark": ([*ROWS, ["https://example.org/a", "", "", ""], ["<EOF>"]], [62, 63]),
    "a padded date below a blank line": ([*ROWS, [""] * 4, ["2024-01-05 10:00", "", "", ""]], [63]),
    "dashes": ([["-"] * 4, *ROWS], [2]),
    "long rules": ([["------", "---", "----", "-"], *ROWS, ["_" * 30]], [2, 63]),
    "footer": ([*ROWS, [], [], ["Sum lent under code 1: 2210500"], ["(60 rows affected)"]], [64, 65]),
    "padded footer": ([*ROWS, [""] * 4, ["Source: a survey", "", "", ""], ["END", "", "", ""]], [63, 64]),
    "footer below a blank line": ([*ROWS, [], ["Leads"], ["Acme", " Inc."], ["60"]], [63, 64, 65]),
    "dashes above and below": ([["-"] * 4, *ROWS, ["-"] * 4, ["1.5", "2", "Total", "-"]], [2, 63, 64]),
    "footer with a value": ([*ROWS, ["Exported on", "2024-01-05", "", ""]], [62]),
    "rule, totals and footer": ([*ROWS, ["---"] * 4, [*TOTALS, "", "Total"], ["Page 1 of 1"]], [62, 63, 64]),
    "a padded note between rows": ([*ROWS[:30], ["Second half", "", "", ""], *ROWS[30:]], [32]),
    "repeated header": ([*ROWS[:30], HEADER, *ROWS[30:]], [32]),
    "joined exports": (
        [*ROWS[:9], ["9 rows"], ["Visits in May"], ["\ufeffHeight", *HEADER[1:]], *ROWS[9:]],
        [11, 12, 13],
    ),
}


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("form", ["csv", "xlsx"])
def test_the_result_is_that_of_the_clean_file(case, form):
    rows, lines = CASES[case]
    save = saved if form == "csv" else lambda rows: workbook(A=[HEADER, *rows])
    result = resample("smote", save(rows))
    assert result.content == resample("smote", save(ROWS)).content
    assert [int(n) for n in re.findall(r"(\d+) \(", result.warnings["lines_left_out"])] == lines
    assert run("preview", save(rows)).diagnostics["rows"] == 60


@pytest.mark.parametrize("order", [[2, 0, 1, 3], [3, 0, 1, 2]], ids=["text first", "label first"])
@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("note", ["Source: a survey", "These figures are not final and may change"])
def test_a_footer_under_a_text_column_is_no_value(order, padding, note):
    header, *rows = ([row[i] for i in order] for row in [HEADER, *ROWS])
    result = resample("smote", saved([*rows, [note, *[""] * padding]], header))
    assert result.content == resample("smote", saved(rows, header)).content


def test_a_note_between_rows_is_no_class():
    header, *rows = (row[::-1] for row in [HEADER, *ROWS])
    assert resample("smote", saved([*rows[:9], ["Note: a new form", "", "", ""], *rows[9:]], header)).counts.keys() == {
        "no",
        "yes",
    }


def test_an_unlabelled_sentence_among_sentences_is_a_row():
    rows = [[f"my card number {i} has still not come", y] for i, (*_, y) in enumerate(ROWS)]
    text = saved([*rows, ["Note: I have been waiting for it for far more than three weeks now", ""]], ["text", "y"])
    assert run("preview", text, target="y").diagnostics["rows"] == 61


def test_any_short_line_below_a_blank_one_ends_the_table():
    assert resample("smote", saved([*ROWS, [], ["2024-02-01 10:00"]])).content == resample("smote", saved()).content


def test_a_comment_between_rows_is_left_out():
    assert (
        "line 32 (a comment)"
        in resample("smote", saved([*ROWS[:30], ["# checked"], *ROWS[30:]])).warnings["lines_left_out"]
    )


def test_a_sum_of_labels_is_no_class():
    rows = [[a, b, int(y == "yes")] for a, b, _, y in ROWS]
    assert resample("class-weight", saved([*rows, [*TOTALS, 15]], ["a", "b", "y"])).counts == {"0": 45, "1": 15}


REAL = {
    "Total is a class": [[a, b, c, "Total" if y == "yes" else "Partial"] for a, b, c, y in ROWS[:57]],
    "Total is a company": [*ROWS, ["9.5", "3", "Total", "no"]],
    "Total is an unlabelled company": [*ROWS[:9], ["9.5", "3", "Total", "no"], *ROWS[9:], ["7.5", "2", "Total", ""]],
    "Max is an unlabelled name": [*ROWS, ["9.5", "3", "Max", ""]],
    "a class of one, worded like totals": [*ROWS, ["9.5", "3", "Oslo", "total loss"]],
    "a class of one": [*ROWS, ["99999.5", "99999", "Oslo", "maybe"]],
    "nothing known but the label": [*ROWS, ["", "", "", "no"]],
    "nothing known but a number": [*ROWS, ["1.5", "", "", ""]],
    "nothing known but a city": [*ROWS, ["", "", "New York", ""]],
    "dashes for missing values": [*ROWS, ["-", "-", "-", "no"], ["NA", "", "", ""]],
    "minus is a class": [[a, b, c, "-" if y == "no" else "+"] for a, b, c, y in ROWS] + [["-"] * 4],
}


@pytest.mark.parametrize("case", REAL)
def test_a_real_row_stays(case):
    assert resample("class-weight", saved(REAL[case])).diagnostics["rows"]["input"] == len(REAL[case])


@pytest.mark.parametrize("seed", range(40))
def test_small_whole_numbers_are_not_taken_for_totals_by_chance(seed):
    rng = random.Random(seed)
    width, labels = rng.randint(1, 4), rng.choice([["Total", "Partial"], ["a", "b", ""], ["a", "y"]])
    rows = [
        [*(rng.choice([0, 1, 1, 2]) for _ in range(width)), labels[i % len(labels)]] for i in range(rng.randint(8, 30))
    ]
    rng.shuffle(rows)
    assert resample("class-weight", saved(rows, [*"abcd"[:width], "y"])).diagnostics["rows"]["input"] == len(rows)


@pytest.mark.parametrize(
    ("rows", "code", "names"),
    [
        ([*ROWS, ["1.5", "2", "", "Total"]], "totals_row", "Line 62"),
        ([*ROWS[:5], ["oops", "2", "Oslo", "no"], *ROWS, ["1.5"]], "ragged_row", "Line 68 .* line 7 has 'oops'"),
        ([*ROWS, ["1.5"]], "ragged_row", "Line 62"),
        ([*ROWS, [], ["1.5", "2", "Oslo"]], "ragged_row", "Line 63"),
        ([*ROWS[:9], ["1.5", "2"], *ROWS[9:], ["1", "2", "a", "b", "no"]], "ragged_row", "Line 11 .* 63"),
        ([*ROWS[:9], ["Second half"], *ROWS[9:]], "ragged_row", "Line 11"),
    ],
)
def test_what_may_be_data_is_refused_by_its_line(rows, code, names):
    with pytest.raises(InvalidInputError, match=names) as refusal:
        resample("smote", saved(rows))
    assert refusal.value.code == code
