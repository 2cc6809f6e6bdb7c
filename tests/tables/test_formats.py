import datetime
import gzip
import io
import json
import subprocess
import sys
import zipfile
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import xlsxwriter

import rebalance
from rebalance.errors import InvalidInputError, TooLargeError, UnsupportedFormatError
from rebalance.tables import table as table_module
from rebalance.tables.formats import unpacking
from rebalance.tables.formats.origin import File
from rebalance.tables.size_limits import check_unpacked_size
from tests.support import SAMPLE, arrow_bytes, blobs, parquet_bytes, resample, run


def churn():
    frame = pd.read_csv(SAMPLE, parse_dates=["last_order"], dtype={"plan": "category", "months": "Int16"})
    return frame.rename(columns={"churned": "y"})


@pytest.mark.parametrize("index", ["range", "named", "filtered", "none"])
def test_pandas_reads_its_result_back(index):
    frame = {"named": churn().set_index("customer_id"), "filtered": churn().query("months != 7")}.get(index, churn())
    result = resample("smote", frame.to_parquet(index=False if index == "none" else None))
    back = pd.read_parquet(io.BytesIO(result.content))
    pd.testing.assert_frame_equal(back[: len(frame)], frame)
    assert back["y"].value_counts().nunique() == 1
    if index == "filtered":
        assert result.diagnostics["columns"]["__index_level_0__"]["reason"] == "index"


def test_a_range_index_is_not_kept_for_other_rows():
    frame = churn().set_axis(pd.RangeIndex(1000, 1600))
    result = resample("random-under", frame.to_parquet())
    assert json.loads(result.table.schema.metadata[b"pandas"])["index_columns"] == []


@pytest.mark.parametrize("kind", ["parquet", "ipc"])
def test_polars_reads_its_result_back(kind):
    frame = pl.read_csv(SAMPLE, try_parse_dates=True).with_columns(
        pl.col("plan").cast(pl.Categorical),
        tier=pl.col("plan").cast(pl.Enum(["basic", "plus", "family", "unused"])),
        tags=pl.col("plan").str.split("i"),
        price=pl.col("monthly_fee").cast(pl.Decimal(10, 2)),
    )
    sink = io.BytesIO()
    getattr(frame, f"write_{kind}")(sink)
    back = getattr(pl, f"read_{kind}")(resample("smote", sink.getvalue(), target="churned").content)
    assert back.schema == frame.schema
    assert back[:600].equals(frame) and len(back) > 1000


def test_duckdb_reads_its_result_back(tmp_path):
    source, result = tmp_path / "in.parquet", tmp_path / "out.parquet"
    extras = "uuid() AS u, months::DECIMAL(9, 2) AS d, {'a': plan} AS s, to_json(plan) AS j, MAP {plan: 1} AS m"
    with duckdb.connect() as db:
        db.sql(f"SELECT *, {extras} FROM '{SAMPLE}'").write_parquet(str(source))
        result.write_bytes(resample("smote", source.read_bytes(), target="churned").content)
        before, after = db.read_parquet(str(source)), db.read_parquet(str(result))
        assert after.types == before.types
        assert after.limit(600).fetchall() == before.fetchall()


def test_parquet_carries_its_diagnostics():
    result = resample("smote", parquet_bytes(pa.table(blobs(30, 10))))
    stored = json.loads(result.table.schema.metadata[b"rebalance"])
    assert stored == {key: value for key, value in result.diagnostics.items() if key != "timings"}


def test_row_groups_do_not_change_the_result(monkeypatch):
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 64)
    table = pa.table(blobs(300, 50))
    assert len({resample("smote", parquet_bytes(table, row_group_size=size)).content for size in (7, 100, 999)}) == 1


def test_sparks_far_future_timestamps_are_not_wrapped():
    ends = [datetime.datetime(9999, 12, 31), datetime.datetime(2024, 1, 1)] * 20
    data = parquet_bytes(
        pa.table(blobs(30, 10) | {"ends": ends}), use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert resample("smote", data).table["ends"].to_pylist()[:40] == ends


def test_an_arrow_stream_with_changing_dictionaries_is_read():
    parts = [pa.table(blobs(20, 8) | {"kind": pa.array([word, "c"] * 14).dictionary_encode()}) for word in "ab"]
    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, parts[0].schema) as writer:
        for part in parts:
            writer.write_table(part)
    assert resample("smote", sink.getvalue()).table["kind"].to_pylist()[:56] == ["a", "c"] * 14 + ["b", "c"] * 14


TYPED = pa.table(
    {
        "big": [2**63 - 1, None],
        "single": pa.array([0.1, float("nan")], pa.float32()),
        "whole": [3.0, 0.1 + 0.2],
        "money": [Decimal("1.10"), None],
        "at": pa.array([1_700_000_000_000_000_001, None], pa.timestamp("ns")),
        "day": [datetime.date(2024, 2, 29), None],
        "text": ['=1+1,"x"', "007"],
        "list": [[1, 2], None],
        "y": [True, False],
    }
)


def test_typed_values_as_csv():
    assert resample("class-weight", TYPED, output="csv").content.decode().splitlines() == [
        "big,single,whole,money,at,day,text,list,y",
        '9223372036854775807,0.1,3.0,1.10,2023-11-14 22:13:20.000000001,2024-02-29,"=1+1,""x""","[1,2]",true',
        ",NaN,0.30000000000000004,,,,007,,false",
    ]


def test_typed_values_as_json():
    rows = json.loads(resample("class-weight", TYPED, output="json").content)["rows"]
    assert [list(row.values()) for row in rows] == [
        [2**63 - 1, 0.1, 3.0, "1.10", "2023-11-14T22:13:20.000000001", "2024-02-29", '=1+1,"x"', [1, 2], True],
        [None, None, 0.1 + 0.2, None, None, None, "007", None, False],
    ]


def sheet_of(content):
    return openpyxl.load_workbook(io.BytesIO(content)).active


def test_typed_values_as_xlsx_lose_nothing_and_are_never_formulas():
    sheet = sheet_of(resample("class-weight", TYPED.rename_columns({"big": "=A1"}), output="xlsx").content)
    day = datetime.datetime(2024, 2, 29)
    assert list(sheet.values)[1:] == [
        (str(2**63 - 1), 0.1, 3, 1.1, "2023-11-14 22:13:20.000000001", day, '=1+1,"x"', "[1,2]", True),
        (None, "NaN", 0.1 + 0.2, None, None, None, "007", None, False),
    ]
    assert "f" not in {cell.data_type for row in sheet for cell in row}


def workbook(**sheets):
    sink = io.BytesIO()
    with xlsxwriter.Workbook(sink, {"in_memory": True, "default_date_format": "d/m/yy hh:mm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return sink.getvalue()


CELLS = [
    ("amount", "count", "code", "when", "flag", "y"),
    *(
        (
            i / 7 + 1e-11,
            "?" if i == 4 else i * i,
            str(i % 3 + 10),
            datetime.datetime(2024, 1, i + 1, i % 2),
            i % 3 == 0,
            i % 4 // 3,
        )
        for i in range(28)
    ),
]


def test_a_sheet_comes_back_cell_for_cell():
    data = workbook(Notes=[["About this file"]], Data=[["Title"], [], *CELLS])
    result = resample("smote", data)
    sheet = sheet_of(result.content)
    assert sheet.title == "Data"
    assert list(sheet.values)[:29] == list(openpyxl.load_workbook(io.BytesIO(data))["Data"].values)[2:]
    assert result.counts == {"0": 21, "1": 21}
    assert result.diagnostics["columns"]["when"]["type"] == "timestamp[s]"


def test_two_sheets_that_could_be_meant_need_the_sheet_field():
    data = workbook(A=CELLS, B=CELLS[:13])
    with pytest.raises(InvalidInputError, match="'A', 'B'"):
        resample("smote", data)
    assert [resample("smote", data, sheet=sheet).diagnostics["rows"]["input"] for sheet in ("a", "2")] == [28, 12]


@pytest.mark.parametrize("output", ["csv", "parquet", "arrow", "xlsx", "json"])
def test_a_bundle_holds_the_same_table_and_the_diagnostics(output):
    fields = {"target": "churned", "output": output}
    with zipfile.ZipFile(io.BytesIO(resample("smote", SAMPLE.read_bytes(), bundle=True, **fields).content)) as bundle:
        assert bundle.namelist() == [f"data.{output}", "diagnostics.json"]
        assert json.loads(bundle.read("diagnostics.json"))["rows"]["output"] == 1096
        table = bundle.read(f"data.{output}")
    if output == "json":
        assert len(json.loads(table)["rows"]) == 1096
    else:
        assert resample("class-weight", table, target="churned").counts == {"no": 548, "yes": 548}


def zipped(name):
    sink = io.BytesIO()
    with zipfile.ZipFile(sink, "w") as archive:
        archive.writestr(name, "a,y\n")
    return sink.getvalue()


@pytest.mark.parametrize(
    ("data", "name"),
    [
        ('[{"a": 1, "y": 0}]', "JSON"),
        (b"\xd0\xcf\x11\xe0" + bytes(99), "xls"),
        (zipped("a.csv"), "zip"),
        (gzip.compress(parquet_bytes(TYPED)), "parquet inside gzip"),
        (np.random.default_rng(0).bytes(5000), "binary"),
    ],
    ids=lambda value: value if len(value) < 20 else "",
)
def test_other_formats_are_refused_by_name(data, name):
    with pytest.raises(UnsupportedFormatError, match=name):
        resample("smote", data)


def test_a_cut_off_parquet_file_is_called_damaged():
    with pytest.raises(InvalidInputError, match="damaged or cut short"):
        resample("smote", parquet_bytes(TYPED)[:-20])


REPETITIVE = pa.table({"x": np.zeros(200_000), "y": np.arange(200_000) % 2})
WIDE = pa.table(blobs(5, 3, columns=30))


@pytest.mark.parametrize(
    ("data", "limits", "code"),
    [
        (gzip.compress(b"x,y\n" + b"1,0\n" * 10**6), {"max_decompressed_bytes": 10**6}, "decompressed_too_large"),
        (parquet_bytes(REPETITIVE, compression="zstd"), {"max_decompressed_bytes": 10**6}, "decompressed_too_large"),
        (arrow_bytes(REPETITIVE), {"max_decompressed_bytes": 10**6}, "decompressed_too_large"),
        (
            workbook(A=[[None] * i + [1] for i in range(200)]),
            {"max_decompressed_bytes": 10**6},
            "decompressed_too_large",
        ),
        (parquet_bytes(WIDE), {"max_columns": 30}, "too_many_columns"),
        (",".join(WIDE.column_names) + "\n" + "1," * 30 + "1\n", {"max_columns": 30}, "too_many_columns"),
        (SAMPLE.read_text().replace("churned", "y"), {"max_result_rows": 1000}, "result_too_large"),
    ],
    ids=["gzip", "parquet", "arrow", "sparse sheet", "wide parquet", "wide csv", "result"],
)
def test_limits(data, limits, code):
    with pytest.raises(TooLargeError) as refusal:
        resample("smote", data, limits=limits)
    assert refusal.value.code == code


def test_a_compressed_file_is_measured_before_much_of_it_is_kept(monkeypatch, tmp_path):
    monkeypatch.setattr(unpacking, "MEASURE_FIRST_BYTES", 1000)
    monkeypatch.setattr(unpacking, "check_unpacked_size", lambda size: check_unpacked_size(size * 1000))
    (tmp_path / "bomb").write_bytes(gzip.compress(b"1,0\n" * 10**7, 1))
    with pytest.raises(TooLargeError):
        next(unpacking.unpacked_chunks(File(tmp_path / "bomb", "gzip")))


def test_a_result_too_long_for_a_sheet_is_refused():
    with pytest.raises(TooLargeError, match="output=csv"):
        resample("random-over", blobs(5, 3, columns=1), counts={"1": 1_100_000}, output="xlsx")


def test_a_table_may_start_anywhere_on_its_sheet():
    moved = workbook(A=[[], [], *([None, None, *row] for row in CELLS)])
    assert resample("smote", moved).content == resample("smote", workbook(A=CELLS)).content


@pytest.mark.parametrize("fields", [{}, {"decimal": "comma"}])
def test_each_cell_of_a_sheet_stays_the_kind_that_it_was(fields):
    mixed = [101, True, datetime.datetime(2024, 1, 1, 5), "1.10", " a", "b", "c", 'say "hi"']
    rows = [(2019, "choices", "mixed", "y"), *((i + 0.125, f"{i % 3},2", mixed[i % 8], i % 4 // 3) for i in range(24))]
    result = resample("smote", workbook(A=rows), **fields)
    assert list(sheet_of(result.content).values)[:25] == rows
    assert result.diagnostics["columns"]["2019"]["center"] == 11.625


def test_polars_categories_can_become_parquet():
    frame = pl.DataFrame(blobs(30, 10) | {"kind": ["a", "b"] * 20}).cast({"kind": pl.Categorical})
    result = resample("smote", frame.write_ipc(None).getvalue(), output="parquet")
    assert result.table["kind"].to_pylist()[:40] == ["a", "b"] * 20


@pytest.mark.parametrize("name", ["id", "months"])
def test_a_named_range_index_stays_with_its_rows(name):
    frame = churn().set_axis(pd.RangeIndex(2200, 1000, -2, name=name))
    in_process = rebalance.resample("random-under", frame, target="y").table.to_pandas()
    for back in (pd.read_parquet(io.BytesIO(resample("random-under", frame.to_parquet()).content)), in_process):
        assert (len(back), back.index.name) == (104, name)
        pd.testing.assert_frame_equal(back, frame.loc[back.index])


def test_every_operation_can_name_a_range_index():
    data = churn().set_axis(pd.RangeIndex(600, name="id")).to_parquet()
    assert run("diagnose", data, target="y", time_column="id").diagnostics["columns"]["id"]["reason"] == "time_column"
    assert run("preview", data).diagnostics["columns"][-1]["name"] == "id"


def test_nested_nanoseconds_are_written_with_every_digit():
    moment = pa.timestamp("ns")
    nested = {
        "list": pa.array([[1]] * 40, pa.list_(moment)),
        "struct": pa.array([{"at": 1}] * 40, pa.struct([("at", moment)])),
        "map": pa.array([[("at", 1)]] * 40, pa.map_(pa.string(), moment)),
    }
    row = json.loads(resample("smote", blobs(30, 10) | nested, output="json").content)["rows"][-1]
    text = "1970-01-01 00:00:00.000000001"
    assert (row["list"], row["struct"], row["map"]) == ([text], {"at": text}, [["at", text]])


def test_a_named_range_index_of_other_rows_is_not_dropped_in_silence():
    part = pa.Table.from_pandas(churn().set_axis(pd.RangeIndex(600, name="id")))[100:]
    assert "'id'" in resample("random-under", part).warnings["index_dropped"]


def test_error_cells_count_as_missing_and_come_back_as_errors():
    sink = io.BytesIO()
    with xlsxwriter.Workbook(sink, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate(
            [("x", "y", "n", "word"), *((i / 4, "ab"[i % 3 == 0], i, "cd"[i % 2]) for i in range(12))]
        ):
            sheet.write_row(number, 0, row)
        sheet.write_formula("A3", "=1/0", value="#DIV/0!")
        sheet.write_formula("B4", "=NA()", value="#N/A")
        sheet.write_formula("C5", "=NA()", value="#N/A")
        sheet.write_formula("D5", "=NA()", value="#N/A")
    typed = resample("class-weight", sink.getvalue(), ignore=["n"], output="arrow").table
    assert (typed["n"][2:5].to_pylist(), typed["word"][2:5].to_pylist()) == ([2, None, 4], ["c", None, "c"])
    result = resample("smote", sink.getvalue())
    assert (result.diagnostics["columns"]["x"]["missing"], result.diagnostics["rows"]["unlabelled"]) == (1, 1)
    back = openpyxl.load_workbook(io.BytesIO(result.content), data_only=True).active
    assert [(back[cell].value, back[cell].data_type) for cell in ("A3", "B4")] == [("#DIV/0!", "e"), ("#N/A", "e")]


def test_levels_past_what_their_codes_can_count_are_named():
    def batch(first):
        levels = pa.array([f"level {first + i}" for i in range(100)]).dictionary_encode()
        return pa.record_batch({"kind": levels.cast(pa.dictionary(pa.int8(), pa.string())), "y": [0, 0, 0, 1] * 25})

    sink = io.BytesIO()
    with pa.ipc.new_stream(sink, batch(0).schema) as writer:
        writer.write_batch(batch(0))
        writer.write_batch(batch(100))
    with pytest.raises(InvalidInputError, match="codes of 'kind'"):
        resample("smote", sink.getvalue())


def test_parquet_text_that_is_not_utf8_is_called_damaged():
    bad = pa.array([b"\xff"] * 40).view(pa.string())
    with pytest.raises(InvalidInputError, match="damaged"):
        resample("smote", parquet_bytes(pa.table(blobs(30, 10) | {"text": bad})))


def test_a_workbook_with_bytes_missing_is_called_damaged():
    data = workbook(A=CELLS)
    with pytest.raises(InvalidInputError, match="damaged"):
        resample("smote", data[:100] + data[4000:])


def test_whole_numbers_in_a_sheet_leave_the_decimal_mark_open():
    rows = [("amount", "y"), *((i if i % 3 else f"{i},5", i % 2) for i in range(12))]
    assert resample("class-weight", workbook(A=rows), output="arrow").column("amount")[:4].tolist() == [0.5, 1, 2, 3.5]


def test_a_format_is_registered_by_its_file_alone(tmp_path):
    (tmp_path / "toy.py").write_text(
        "import pyarrow as pa\n"
        "from rebalance.tables.formats.origin import Format, Origin\n"
        "from rebalance.tables.table import Table\n"
        "FORMAT = Format('toy', b'TOY', lambda *_: (Table.of(pa.table({'toy': [1]})), Origin('csv')), is_text=True)\n"
    )
    (tmp_path / "input").write_text("TOY,a\n1,2\n")
    program = (
        "import pathlib, rebalance.tables.formats as formats\n"
        f"formats.__path__.append({str(tmp_path)!r})\n"
        "from rebalance.tables.formats.reading import ReadFields, read_table\n"
        f"print(read_table(pathlib.Path({str(tmp_path / 'input')!r}), ReadFields())[0].names)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "['toy']"
