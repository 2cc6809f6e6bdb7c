"""Parquet that we write is read, with its types, by each engine that read the input."""

import datetime
import io
import json

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import rebalance
from rebalance.errors import InvalidInputError
from tests.large.transfers import saved
from tests.support import SAMPLE, blobs, parquet_bytes, resample

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
AS_SPARK_WRITES = {"use_deprecated_int96_timestamps": True, "store_schema": False}
TIMES = [datetime.datetime(1931, 5, 6, 7, 8, 9, 123456), datetime.datetime(2024, 1, 1), None, None] * 10


def leaves(content):
    return {leaf.path: leaf for leaf in pq.ParquetFile(io.BytesIO(content)).schema}


def as_each_engine_reads(path, rows=40):
    with duckdb.connect() as db:
        relation = db.read_parquet(str(path))
        by_duckdb = relation.types, relation.limit(rows).select("COLUMNS(*)::VARCHAR").fetchall()
    by_polars, by_pandas = pl.read_parquet(path)[:rows], pd.read_parquet(path)[:rows]
    return by_duckdb, by_polars.schema, by_polars.rows(), dict(by_pandas.dtypes), by_pandas.to_csv()


def from_duckdb(path, columns):
    with duckdb.connect() as db:
        db.sql(f"SELECT *, {columns} FROM '{SAMPLE}'").write_parquet(str(path))
    return path.read_bytes()


def test_one_flipped_bit_under_a_checksum_is_called_damaged():
    table = pa.table(blobs(30, 10))
    content = bytearray(parquet_bytes(table, write_page_checksum=True, compression="none", use_dictionary=False))
    assert resample("smote", bytes(content)).table[:40].equals(table)
    content[content.index(table["x1"].to_numpy()[5:9].tobytes())] ^= 1
    with pytest.raises(InvalidInputError, match="checksum") as refusal:
        resample("smote", bytes(content))
    assert refusal.value.code == "damaged_file"


def test_int96_timestamps_come_back_as_they_came(tmp_path):
    table = pa.table(blobs(30, 10) | {"at": TIMES, "visits": [[time] for time in TIMES]})
    source = saved(tmp_path / "in.parquet", table, **AS_SPARK_WRITES)
    (tmp_path / "out.parquet").write_bytes(content := resample("smote", source.read_bytes()).content)
    assert {leaves(content)[path].physical_type for path in ("at", "visits.list.element")} == {"INT96"}
    assert pq.read_schema(tmp_path / "out.parquet").metadata.keys() == {b"rebalance"}
    assert as_each_engine_reads(tmp_path / "out.parquet") == as_each_engine_reads(source)


def test_a_far_date_inside_a_list_or_a_struct_is_not_wrapped():
    never = datetime.datetime(9999, 12, 31)
    for value in ([never], {"until": never}):
        table = pa.table(blobs(30, 10) | {"ends": [value] * 40})
        assert resample("smote", parquet_bytes(table, **AS_SPARK_WRITES)).table["ends"][0].as_py() == value


def test_a_far_date_in_one_file_of_a_folder_is_not_wrapped(tmp_path):
    ends = [*TIMES[:39], datetime.datetime(9999, 12, 31)]
    table = pa.table(blobs(30, 10) | {"ends": ends})
    saved(tmp_path / "0.parquet", table[:20], **AS_SPARK_WRITES)
    saved(tmp_path / "1.parquet", table[20:], **AS_SPARK_WRITES)
    assert rebalance.resample("smote", tmp_path, target="y").table["ends"].to_pylist()[:40] == ends


def test_other_engines_schemas_are_never_stale():
    kinds = {"x0": "double", "y": "long", "wait": "interval day"}
    fields = [{"name": n, "type": t, "nullable": True, "metadata": {"comment": n}} for n, t in kinds.items()]
    theirs = json.dumps({"type": "struct", "fields": fields})
    table = pa.table(blobs(30, 10, columns=1) | {"wait": [86_400_000_000] * 40})
    content = parquet_bytes(table.replace_schema_metadata({SPARK_SCHEMA: theirs, "parquet.avro.schema": theirs}))

    result = resample("smote", content, provenance=True)
    footer = pq.read_metadata(io.BytesIO(result.content)).metadata
    written = json.loads(footer[SPARK_SCHEMA])["fields"]
    assert [field["name"] for field in written] == result.table.column_names != list(kinds)
    assert written[:3] == fields and {field["type"] for field in written[3:]} <= {"boolean", "long", "double"}
    assert b"parquet.avro.schema" not in footer
    as_arrow = resample("smote", content, provenance=True, output="arrow").table
    assert json.loads(as_arrow.schema.metadata[SPARK_SCHEMA])["fields"] == written


def test_every_column_whose_type_would_be_lost_is_named_at_once(tmp_path):
    columns = "to_days(months::INT) AS tenure, [INTERVAL 1 MONTH] AS gaps, plan::VARIANT AS anything"
    with pytest.raises(InvalidInputError, match=r"INTERVAL and VARIANT.*'tenure', 'gaps.*'anything'") as refusal:
        resample("smote", from_duckdb(tmp_path / "in.parquet", columns), target="churned")
    assert refusal.value.code == "unsupported_type"


def test_an_avro_enum_is_text():
    plans = pa.array(["1", "2"] * 20, pa.json_())
    content = parquet_bytes(pa.table(blobs(30, 10) | {"plan": plans}), store_schema=False)
    # No library here writes an ENUM, so the footer's two codes for JSON are changed into those for it.
    content = content.replace(b"plan%\x26L\xcc", b"plan%\x08L\x4c")
    assert leaves(content)["plan"].converted_type == "ENUM"
    assert resample("smote", content).table["plan"].to_pylist()[:2] == ["1", "2"]


def test_duckdbs_times_keep_their_types(tmp_path):
    source, result = tmp_path / "in.parquet", tmp_path / "out.parquet"
    content = from_duckdb(source, "TIMETZ '01:02:03+00' AS opens, TIMESTAMP_NS '2024-01-01 00:00:00.123456789' AS seen")
    result.write_bytes(resample("smote", content, target="churned").content)
    assert as_each_engine_reads(result) == as_each_engine_reads(source)


def test_parquet_from_text_has_no_type_that_spark_refuses():
    rows = [f"{i},2024-01-{i % 28 + 1:02} 01:02:03.1234567,08:{i:02}:00,{int(i < 10)}" for i in range(40)]
    result = resample("smote", "\n".join(["x,seen,opens,y", *rows]), output="parquet")
    assert result.table.schema.field("seen").type == pa.timestamp("us")
    assert result.table["seen"][0].as_py() == datetime.datetime(2024, 1, 1, 1, 2, 3, 123456)
    assert result.table["opens"][1].as_py() == "08:01:00"
    assert "'seen'" in result.warnings["nanoseconds_dropped"]
