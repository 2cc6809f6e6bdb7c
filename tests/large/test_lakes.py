"""A folder is read as its own engines read it, or refused, and they read the folders that we write."""

import datetime
import json
import shutil
import subprocess
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

import rebalance
from rebalance.core.runtime import Runtime, running
from rebalance.errors import InvalidInputError
from rebalance.limits import Limits
from rebalance.tables.formats.parquet_folder import write_parquet_folder
from tests.large.transfers import BUCKET, SMALL, saved
from tests.service.calls import ASYNC, refusal
from tests.support import blobs, parquet_bytes

SHOPS = ["Zürich", "a/b=c 100%", "東京"]
ORDERS = pa.table(blobs(900, 100) | {"id": range(1000), "shop": [SHOPS[i % 3] for i in range(1000)]})


@pytest.fixture
def home(site, tmp_path):
    """A new folder that may be read and written."""
    return site.destinations / tmp_path.name


@pytest.fixture
def doors(site, s3, home):
    """Reads a folder under `home` by the library, as a path and from S3. Each gives its rows or its refusal."""

    def by_library(name, fields):
        try:
            return rebalance.resample("random-over", home / name, target="y", **fields).table
        except InvalidInputError as error:
            return error.code, error.detail

    def by_service(source, fields):
        answer = site.server.client.post("/v1/resample/random-over", data={"source": source, "target": "y"} | fields)
        if answer.is_success:
            return pq.ParquetFile(pa.BufferReader(answer.content)).read()
        assert answer.status_code == 422, answer.text
        return answer.json()["code"], answer.json()["detail"]

    def read(name, **fields):
        for file in home.rglob("*"):
            if file.is_file():
                with s3.open_output_stream(f"in/{file.relative_to(home.parent)}", compression=None) as stream:
                    stream.write(file.read_bytes())
        sources = [str(home / name), f"s3://{BUCKET}/in/{home.name}/{name}".removesuffix("/")]
        return [by_library(name, fields), *(by_service(source, fields) for source in sources)]

    return read


def refused(answers, code, said):
    return all(isinstance(answer, tuple) and answer[0] == code and said in answer[1] for answer in answers)


def by_id(table):
    return table.select(ORDERS.column_names).sort_by("id").to_pylist()


def commit(folder, *actions):
    log = folder / "_delta_log"
    (log / f"{len(list(log.glob('*.json'))):020}.json").write_text("\n".join(map(json.dumps, actions)))


def added(path):
    return {"add": {"path": path, "partitionValues": {}, "size": 1, "modificationTime": 1, "dataChange": True}}


def test_a_delta_table_is_its_live_rows_at_any_version(home, doors):
    write_deltalake(home / "t", ORDERS, partition_by=["shop"])
    DeltaTable(home / "t").delete("id >= 800")
    DeltaTable(home / "t").create_checkpoint()
    DeltaTable(home / "t").update({"x0": "x0 + 100"}, predicate="id < 50")
    live = ORDERS[:800].set_column(0, "x0", pc.add(ORDERS["x0"][:800], pa.array([100] * 50 + [0] * 750)))
    for table in doors("t"):
        assert by_id(table[:800]) == by_id(live) and pc.max(table["id"]).as_py() == 799
        assert len(table) == 2 * live["y"].to_pylist().count(0)
    assert all(by_id(table[:1000]) == by_id(ORDERS) for table in doors("t", table_version=0))
    assert refused(doors("t", table_version=3), "invalid_field", "the latest is 2")
    DeltaTable(home / "t").vacuum(0, dry_run=False, enforce_retention_duration=False)
    with pytest.raises(InvalidInputError, match="VACUUM"):
        rebalance.resample("random-over", home / "t", target="y", table_version=0)


def test_a_column_that_a_delta_table_gained_is_empty_in_older_rows(home):
    write_deltalake(home, SMALL[:200])
    write_deltalake(home, SMALL[200:].append_column("new", pa.array([1] * 130)), mode="append", schema_mode="merge")
    found = rebalance.resample("random-over", home, target="y").table
    assert found["new"].to_pylist()[:330] == [None] * 200 + [1] * 130


def test_a_delta_table_as_spark_writes_it_keeps_its_instants(site, home):
    at = datetime.datetime(2024, 1, 1, 1, 2, 3, 456, datetime.UTC)
    table = SMALL.append_column("at", pa.array([at] * 330))
    DeltaTable.create(home / "t", table.schema)
    saved(home / "t" / "a b.parquet", table, use_deprecated_int96_timestamps=True, store_schema=False)
    commit(home / "t", added("a%20b.parquet"))
    for name, source in {"from-table": home / "t", "from-file": shutil.copy(home / "t" / "a b.parquet", home)}.items():
        site.smote(source=source, destination=f"{home}/{name}/", destination_format="delta").raise_for_status()
        assert set(pl.read_delta(str(home / name))["at"]) == {at}


def test_an_empty_or_damaged_delta_table_is_named(home, doors):
    DeltaTable.create(home / "t", SMALL.schema)
    assert refused(doors("t"), "empty_file", "no rows")
    commit(home / "t", added("gone.parquet"))
    assert refused(doors("t"), "invalid_folder", "gone.parquet")
    (home / "t" / "_delta_log" / f"{1:020}.json").write_text('{"add": {"pa')
    assert refused(doors("t"), "invalid_folder", "log cannot be read")


def test_the_command_reads_a_delta_table_by_its_log(home):
    write_deltalake(home / "t", ORDERS)
    write_deltalake(home / "t", SMALL, mode="overwrite", schema_mode="overwrite")
    for rows, flags in {600: [], 1800: ["--table-version", "0"]}.items():
        command = [sys.executable, "-m", "rebalance", "resample", "random-over", home / "t", "--target", "y", *flags]
        subprocess.run([*command, "--out", home / f"{rows}.parquet"], check=True, capture_output=True)
        assert pq.read_metadata(home / f"{rows}.parquet").num_rows == rows


def test_only_a_delta_table_has_versions(home, doors):
    saved(home / "t" / "a.parquet")
    for name in ("t", "t/a.parquet"):
        assert refused(doors(name, table_version=0), "invalid_field", "only for a Delta table")


@pytest.mark.parametrize(
    ("setting", "said"),
    [
        ({"delta.enableDeletionVectors": "true"}, "deletionVectors"),
        ({"delta.columnMapping.mode": "name"}, "columnMapping"),
    ],
)
def test_a_delta_feature_that_changes_what_files_mean_is_refused(home, doors, setting, said):
    write_deltalake(home / "t", SMALL, configuration=setting)
    assert refused(doors("t"), "unsupported_table", said)


def test_without_the_extra_a_delta_table_is_refused(home, monkeypatch):
    write_deltalake(home, SMALL)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(InvalidInputError, match=r"rebalance-service\[delta\]"):
        rebalance.resample("smote", home, target="y")


@pytest.mark.parametrize("path", ["../outside.parquet", "%2E%2E/outside.parquet", "{}", "file://{}"])
def test_a_delta_log_cannot_name_a_file_outside_its_table(home, doors, path):
    write_deltalake(home / "t", SMALL)
    commit(home / "t", added(path.format(saved(home / "outside.parquet"))))
    assert refused(doors("t"), "unsupported_table", "not within its folder")


def test_a_checkpoint_cannot_name_a_file_outside_its_log(home, doors):
    write_deltalake(home / "t", SMALL)
    sidecar = pa.table({"sidecar": [{"path": f"file://{saved(home / 'outside.parquet')}"}]})
    saved(home / "t" / "_delta_log" / f"{0:020}.checkpoint.parquet", sidecar)
    assert refused(doors("t"), "unsupported_table", "outside its log")


@pytest.mark.parametrize("pattern", ["*.parquet", "_delta_log/*.json", "_delta_log"])
def test_a_link_in_a_delta_table_cannot_lead_outside_the_allowed_sources(site, home, tmp_path, pattern):
    write_deltalake(home, SMALL)
    [inside] = home.glob(pattern)
    inside.symlink_to(shutil.move(inside, tmp_path / "outside"))
    assert refusal(site.smote(source=home)) == (403, "source_not_allowed")


@pytest.mark.parametrize(
    ("mark", "said"),
    [
        ("metadata/v1.metadata.json", "Iceberg"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("_spark_metadata/0", "Spark streaming"),
        (f"_delta_log/{0:020}.json", "Delta"),
    ],
)
def test_a_table_formats_files_are_never_read_loose(home, doors, mark, said):
    saved(home / "t" / "data" / "day=1" / "a.parquet")
    saved(home / "t" / mark)
    for name in ["", "t/data", "t/data/day=1", *([] if said == "Delta" else ["t"])]:
        assert refused(doors(name), "unsupported_table", said), name


@pytest.mark.parametrize("left", ["_temporary/0/b.parquet", "day=1/_temporary/b", ".spark-staging-1/b", "_started_7"])
def test_a_folder_that_is_being_written_is_refused(home, doors, left):
    saved(home / "t" / "day=1" / "a.parquet")
    saved(home / "t" / left)
    assert refused(doors("t"), "unfinished_folder", "still being written")


def test_markers_are_passed_over(home, doors):
    saved(home / "t" / "day=1" / "a.parquet")
    for marker in ("day=1_$folder$", "_temporary_$folder$", "_started_7", "_committed_7"):
        (home / "t" / marker).touch()
    assert all(table[:330].drop_columns("day").equals(SMALL) for table in doors("t"))


def test_every_engine_reads_a_partitioned_folder_that_we_wrote(site, home):
    times = pa.array([datetime.datetime(2024, 1, 1)] * 1000, pa.timestamp("ns"))
    options = {"use_deprecated_int96_timestamps": True, "store_schema": False}
    pq.write_to_dataset(ORDERS.append_column("at", times), home / "in", ["shop"], **options)
    site.smote(source=home / "in", destination=f"{home}/out/", ignore="id").raise_for_status()
    out = home / "out"
    assert {path.name for path in out.glob("shop=*")} == {"shop=Zürich", "shop=a%2Fb%3Dc 100%25", "shop=東京"}
    assert {pq.ParquetFile(path).schema.column(5).physical_type for path in out.rglob("*.parquet")} == {"INT96"}
    with duckdb.connect() as db:
        frames = [pd.read_parquet(out), pl.read_parquet(out), db.sql(f"FROM '{out}/**/*.parquet'").pl()]
    expected = set(zip(ORDERS["x0"].to_pylist(), ORDERS["shop"].to_pylist(), strict=True))
    for frame in frames:
        assert len(frame) == 1800 and expected <= set(zip(frame["x0"], frame["shop"], strict=True))


def test_a_folder_with_the_earlier_mark_is_replaced(site, s3, home):
    old = {"part-00000-0.parquet": parquet_bytes(SMALL), "_SUCCESS": b"", "_rebalance": b"0" * 46}
    home.mkdir()
    for name, content in old.items():
        (home / name).write_bytes(content)
        with s3.open_output_stream(f"in/out/{home.name}/{name}") as stream:
            stream.write(content)
    for destination in (f"{home}/", f"s3://{BUCKET}/in/out/{home.name}/"):
        site.smote(destination=destination, overwrite=True).raise_for_status()
    assert len(pl.read_parquet(home)) == len(pq.read_table(f"in/out/{home.name}", filesystem=s3)) == 600


def test_a_delta_destination_gets_one_commit_and_keeps_its_history(site, home):
    odd = {"small": pa.array([200] * 330, pa.uint8()), "kind": pa.array(["a", "b"] * 165).dictionary_encode()}
    source = saved(home / "in.parquet", pa.table(SMALL.to_pydict() | odd))
    fields = {"source": source, "destination": f"{home}/t/"}
    assert site.smote(destination_format="delta", **fields).raise_for_status().json()["destination_version"] == 0
    assert refusal(site.smote(headers=ASYNC, **fields)) == (409, "destination_exists")
    assert site.smote(overwrite=True, provenance=True, **fields).raise_for_status().json()["destination_version"] == 1
    for version, asked in enumerate([{}, {"provenance": True}]):
        expected = pq.ParquetFile(pa.BufferReader(site.smote(source=source, **asked).content)).read()
        assert pl.read_delta(str(home / "t"), version=version).to_dicts() == expected.to_pylist()


def test_a_delta_table_in_s3_is_written_and_read_back(site, home):
    table = f"s3://{BUCKET}/in/out/{home.name}/"
    write_deltalake(home, ORDERS, partition_by=["shop"])
    site.smote(source=home, destination=table, destination_format="delta").raise_for_status()
    back = site.smote(source=table, destination=f"{home}/", overwrite=True).raise_for_status().json()
    assert (back["rows"]["input"], back["input"]["partitions"]) == (1800, ["shop"])
    assert back["input"]["table_version"] == 0
    assert DeltaTable(home).version() == 1 and len(pl.read_delta(str(home))) == 1800


def test_a_delta_table_keeps_its_settings_and_partitions_and_says_what_it_cannot_hold(site, home):
    write_deltalake(home / "t", ORDERS, partition_by=["shop"], configuration={"delta.enableChangeDataFeed": "true"})
    fields = {"destination": f"{home}/t/", "overwrite": True}
    waits = saved(home / "waits.parquet", ORDERS.append_column("wait", pa.array(range(1000), pa.duration("s"))))
    assert refusal(site.smote(source=waits, **fields)) == (422, "unwritable_column")
    fine = saved(home / "fine.parquet", ORDERS.append_column("at", pa.array(range(1000), pa.timestamp("ns"))))
    answer = site.smote(source=fine, **fields).raise_for_status().json()
    assert "nanoseconds_dropped" in {warning["code"] for warning in answer["warnings"]}
    after = DeltaTable(home / "t")
    assert (after.version(), after.metadata().partition_columns) == (1, ["shop"])
    assert after.metadata().configuration == {"delta.enableChangeDataFeed": "true"}


def test_the_limit_on_an_input_does_not_bind_a_folder_that_we_write(tmp_path):
    with running(Runtime(Limits(max_decompressed_bytes=1000))):
        write_parquet_folder(saved(tmp_path / "result"), tmp_path / "parts", [])
    assert pq.read_table(tmp_path / "parts").equals(SMALL)


def test_a_table_is_not_damaged_by_a_destination(site, home):
    write_deltalake(home / "t", SMALL)
    write_deltalake(home / "ledger", SMALL, configuration={"delta.appendOnly": "true"})
    saved(home / "loose" / "a.parquet")
    saved(home / "iceberg" / "metadata" / "v1.metadata.json")
    before = set(home.rglob("*"))
    for name, fields, expected in [
        ("t/", {"destination_format": "parquet"}, (409, "destination_exists")),
        ("t/more/", {}, (422, "invalid_destination")),
        ("t/_delta_log/1.json", {}, (422, "invalid_destination")),
        ("ledger/", {"target": "never looked for"}, (422, "invalid_destination")),
        ("loose/", {"destination_format": "delta"}, (409, "destination_exists")),
        ("iceberg/", {}, (409, "destination_exists")),
        ("a.parquet", {"destination_format": "delta"}, (422, "invalid_field")),
    ]:
        assert refusal(site.smote(destination=f"{home}/{name}", overwrite=True, **fields)) == expected, name
    assert set(home.rglob("*")) == before
