"""What every method promises, run over every method that is registered."""

import csv
import io
from collections import Counter
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest

from rebalance.methods import METHODS
from rebalance.operations import Diagnostics
from rebalance.tables import table as table_module
from tests.support import SAMPLE, blobs, parquet_bytes, resample

# What a method needs, or needs so that it changes a small table.
FIELDS = {
    "kernel-undersample": {"epsilon": 0.7},
    "self-paced": {"bags": 1},
    "instance-hardness": {"trees": 10},
    "chain": {"steps": [{"method": "random-under", "ratio": 0.5}, {"method": "smote"}]},
}
SIZED = [name for name, method in METHODS.items() if "ratio" in method.params.model_fields and method.plan]
SIZES = {"big": 90, "middle": 24, "small": 14}

every_method = pytest.mark.parametrize(
    "method", [name for name, method in METHODS.items() if method.plan or method.steps]
)


def call(method, data, **fields):
    return resample(method, data, **FIELDS.get(method, {}), **fields)


def every_type():
    rng = np.random.default_rng(3)
    y = rng.permutation(np.repeat(list(SIZES), list(SIZES.values())))
    rows = len(y)

    def draw(low, high, dtype=np.int64):
        return rng.integers(low, high, rows, dtype=dtype, endpoint=True)

    def some_null(values, kind=None):
        return pa.array(values, kind, mask=rng.random(rows) < 0.08)

    columns = {}
    for dtype in (np.int8, np.int16, np.int32, np.int64, np.uint8, np.uint16, np.uint32, np.uint64):
        columns[dtype.__name__] = some_null(draw(np.iinfo(dtype).min, np.iinfo(dtype).max, dtype))
    for dtype in (np.float16, np.float32, np.float64):
        columns[dtype.__name__] = some_null((rng.normal(size=rows) + (y == "small")).astype(dtype))
    for kind in (pa.decimal32(7, 2), pa.decimal64(15, 3), pa.decimal128(38, 4), pa.decimal256(60, 10)):
        digits = [int(value) * 10 ** (kind.precision - 6) + 7 for value in draw(-99_999, 99_999)]
        columns[str(kind)] = some_null([Decimal(f"{value}e-{kind.scale}") for value in digits], kind)
    for unit in ("s", "ms", "us", "ns"):
        second = 1000 ** ("s", "ms", "us", "ns").index(unit)
        clock = pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit)
        columns[f"time {unit}"] = some_null(draw(0, 86400 * second - 1, f"i{clock.byte_width}")).view(clock)
        stamps = some_null(1_700_000_000 * second + draw(0, 10**6))
        columns[f"timestamp {unit}"] = stamps.view(pa.timestamp(unit, "Asia/Tokyo" if unit == "us" else None))
        columns[f"duration {unit}"] = some_null(draw(-(10**6), 10**6)).view(pa.duration(unit))
    words = rng.choice(["red", "green", "blue", "NA"], rows)
    return pa.table(
        columns
        | {
            "date32": some_null(draw(0, 20_000, np.int32)).view(pa.date32()),
            "date64": some_null(draw(0, 20_000) * 86_400_000).view(pa.date64()),
            "flag": some_null(rng.random(rows) < 0.5),
            "text": some_null(words),
            "view": pa.array(rng.permutation(words).tolist(), pa.string_view()),
            "levels": some_null(rng.permutation(words)).dictionary_encode(),
            "account_id": 10**18 + rng.permutation(rows) * 977,
            "bytes": [rng.bytes(4) for _ in range(rows)],
            "nested": [[{"a": i}] * (i % 3) for i in range(rows)],
            "nothing": pa.nulls(rows),
            "y": y,
        },
        metadata={"owner": "us"},
    )


def rows_at(column, rows):
    return pa.concat_arrays([column.combine_chunks()[row : row + 1] for row in rows] or [pa.array([], column.type)])


@every_method
def test_kept_rows_and_types_are_exactly_the_inputs(method):
    table = every_type()
    result = call(method, table, provenance=True)
    out, synthetic, source = result.table, result.column("_synthetic"), result.column("_source_row")
    out.validate(full=True)
    kept = int((~synthetic).sum())

    assert out.select(table.column_names).schema.equals(table.schema)
    assert out.schema.metadata[b"owner"] == b"us"
    assert not synthetic[:kept].any()
    assert (np.diff(source[:kept]) > 0).all()
    for name in table.column_names:
        assert out[name][:kept].combine_chunks().equals(rows_at(table[name], source[:kept])), name
    for name in ("y", "account_id", "bytes", "nested"):
        assert out[name].combine_chunks().equals(rows_at(table[name], source)), name

    assert Diagnostics.model_validate(result.diagnostics).rows.output == len(out)
    assert result.counts == Counter(out["y"].to_pylist())
    assert result.counts.keys() == SIZES.keys()


@every_method
@pytest.mark.parametrize("dtype", [float, bool])
def test_no_class_gains_a_category_and_one_hot_rows_stay_valid(method, dtype):
    data = blobs(80, 20, apart=0.7)
    hot = np.eye(3, dtype=dtype)[np.random.default_rng(1).integers(3, size=100)]
    data |= {"side": np.where(data["y"], "z", "a")} | {f"hot{i}": hot[:, i] for i in range(3)}
    result = call(method, data)
    assert (result.column("side") == np.where(result.column("y"), "z", "a")).all()
    assert (np.sort([result.column(f"hot{i}") for i in range(3)], axis=0).T == [0, 0, 1]).all()


@pytest.mark.parametrize("method", SIZED)
@pytest.mark.parametrize(
    ("fields", "raised", "lowered"),
    [
        ({}, [90, 90, 90], [14, 14, 14]),
        ({"ratio": 0.25}, [90, 24, 23], [56, 24, 14]),
        ({"classes": ["1"]}, [90, 90, 14], [90, 14, 14]),
    ],
)
def test_class_targets_are_met_exactly(method, fields, raised, lowered):
    result = call(method, blobs(90, 24, 14), **fields)
    assert list(result.counts.values()) == (raised if METHODS[method].family == "over" else lowered)


@every_method
@pytest.mark.parametrize("saved_as", ["csv", "parquet"])
def test_bytes_repeat_at_any_thread_count_in_memory_or_on_disk(method, saved_as, monkeypatch):
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 128)
    data = SAMPLE.read_bytes()
    if saved_as == "parquet":
        data = resample("class-weight", data, target="churned", output="parquet").content
    alone = call(method, data, target="churned", seed=7, threads=1)
    spread = call(method, data, target="churned", seed=7, threads=5, limits={"spill_bytes": 0})
    assert alone.content == spread.content


@every_method
def test_kept_csv_lines_are_untouched_and_new_cells_look_like_them(method):
    lines = SAMPLE.read_text().splitlines()
    result = call(method, SAMPLE.read_bytes(), target="churned", provenance=True)
    written = result.content.decode().splitlines()
    for line, row in zip(written[1:], csv.DictReader(io.StringIO(result.content.decode())), strict=True):
        if row["_synthetic"] == "false":
            assert line.startswith(lines[int(row["_source_row"]) + 1] + ",")
        assert row["monthly_fee"] == f"{float(row['monthly_fee']):.2f}"
        assert row["months"] == str(int(row["months"]))


@every_method
def test_rows_without_a_label_pass_through_and_have_no_say(method):
    data = pa.table(blobs(70, 20))
    strays = pa.table({name: [1e6, -1e6] for name in ("x0", "x1", "x2")} | {"y": pa.nulls(2, pa.int64())})
    out = call(method, pa.concat_tables([strays, data]).combine_chunks()).table
    assert out[:2].select(strays.column_names).equals(strays)
    assert out[2:].equals(call(method, data).table)


@every_method
def test_a_columns_unit_does_not_change_which_rows_are_used(method):
    data = blobs(70, 20)
    plain = call(method, data, provenance=True)
    stretched = call(method, data | {"x0": data["x0"] * 1024}, provenance=True)
    assert plain.column("_source_row").tolist() == stretched.column("_source_row").tolist()


@every_method
@pytest.mark.parametrize("labels", [["a", "b"], [1, 2], [False, True], [0.5, 1.5]])
def test_any_type_of_label_gives_the_same_rows(method, labels):
    data = blobs(50, 15)
    relabelled = call(method, parquet_bytes(pa.table(data | {"y": np.array(labels)[data["y"]]})))
    assert relabelled.column("x0").tolist() == call(method, data).column("x0").tolist()


@every_method
@pytest.mark.parametrize("sizes", [(2, 1), (30, 2), (30, 8, 2, 1), (10, 10)])
def test_tiny_and_stray_classes_survive(method, sizes):
    assert len(call(method, blobs(*sizes)).counts) == len(sizes)


@pytest.mark.parametrize(
    "method",
    [
        name
        for name, method in METHODS.items()
        if "classes" in method.params.model_fields and "classification" in method.tasks
    ],
)
def test_a_class_that_classes_leaves_out_is_untouched(method):
    counts = call(method, blobs(80, 40, 20), classes=["1"]).counts
    assert (counts["0"], counts["2"]) == (80, 20)


@every_method
def test_new_dates_stay_in_the_calendar(method):
    days = pa.array(np.resize([18_000, 18_040, 2_932_896, 18_100, 2_932_896], 100), pa.int32()).view(pa.date32())
    assert max(call(method, blobs(80, 20) | {"ends": days}).table["ends"].to_pylist()).year == 9999
