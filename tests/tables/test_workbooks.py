"""Workbooks whose cells are not simply a table."""

import io
import re
import zipfile

import openpyxl
import pytest
import xlsxwriter

from rebalance.errors import InvalidInputError
from tests.support import resample
from tests.tables.test_formats import sheet_of, workbook

ROWS = [("a", "b", "y"), *((i / 4, i * i, "pq"[i < 5]) for i in range(20))]


def edited(change, rows=ROWS):
    book, sink = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(sink)
    return sink.getvalue()


def with_formulas(results):
    sink = io.BytesIO()
    with xlsxwriter.Workbook(sink, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(ROWS):
            sheet.write_row(number, 0, row)
            if number:
                sheet.write_formula(number, 1, f"=(4*A{number + 1})^2", value=row[1] * results)
    return sink.getvalue()


def values(data, **fields):
    return list(sheet_of(resample("smote", data, **fields).content).values)


def test_formulas_that_were_never_calculated_are_refused():
    for data, cell in ((with_formulas(results=False), "B2"), (edited(lambda sheet: sheet.cell(7, 2, "=A7*2")), "B7")):
        with pytest.raises(InvalidInputError, match=f"'{cell}'.*recalculate") as refusal:
            resample("smote", data)
        assert refusal.value.code == "uncalculated_formulas"


def test_calculated_formulas_and_those_outside_the_table_do_no_harm():
    totals = edited(lambda sheet: sheet.append(["Total", "=SUM(B2:B21)"]))
    assert values(with_formulas(results=True)) == values(totals) == values(workbook(A=ROWS))


def test_a_merged_label_belongs_to_each_of_its_rows():
    assert values(edited(lambda sheet: sheet.merge_cells("C2:C6"))) == values(workbook(A=ROWS))


def test_a_merged_title_is_still_a_title():
    data = edited(lambda sheet: sheet.merge_cells("A1:C2"), [["Report"], [], *ROWS])
    assert values(data) == values(workbook(A=ROWS))


@pytest.mark.parametrize("column", [1, 26, 16384])
def test_a_stray_cell_far_away_costs_nothing(column):
    def change(sheet):
        sheet.cell(1048576, column, "x")
        sheet.cell(500, 9).number_format = "0.0"
        sheet.merge_cells("C2:C6")

    result = resample("smote", edited(change), limits={"max_decompressed_bytes": 10**6})
    assert list(sheet_of(result.content).values) == values(workbook(A=ROWS))
    assert "row 1,048,576" in result.warnings["lines_left_out"]


def test_an_overstated_dimension_is_not_believed():
    sink = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(workbook(A=ROWS))) as source, zipfile.ZipFile(sink, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, re.sub(b'dimension ref="[^"]*', b'dimension ref="A1:XFD1048576', source.read(name)))
    assert values(sink.getvalue()) == values(workbook(A=ROWS))


def test_columns_of_one_name_go_back_under_it():
    data = workbook(A=[("a", "a", "y"), *ROWS[1:]])
    assert values(data) == [("a", "a", "y"), *values(workbook(A=ROWS))[1:]]
    assert resample("smote", data, output="csv").content.startswith(b"a,a,y\n")
