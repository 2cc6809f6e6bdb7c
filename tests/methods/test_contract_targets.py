"""What every method promises, run over every other kind of target that it suits, and over subgroups."""

import numpy as np
import pyarrow as pa
import pytest

from rebalance.methods import METHODS
from rebalance.operations import Diagnostics
from rebalance.tables import table as table_module
from tests.methods.kinds import LABELS, REGRESSION, label_matrix, skewed, split
from tests.methods.test_contract import FIELDS, every_type, rows_at
from tests.support import blobs, resample

TASK_OF = {"amount": "regression", "columns": "multilabel", "lists": "multilabel", "by": "classification"}
CHAIN = [{"method": "random-under", "ratio": 0.5}, {"method": "random-over"}]
every_pair = pytest.mark.parametrize(
    ("kind", "method"),
    [(kind, name) for kind, task in TASK_OF.items() for name in METHODS if task in METHODS[name].tasks],
)


def targets(kind, rows):
    """The target's columns, and the fields that name them."""
    has = label_matrix(rows)
    return {
        "amount": ({"y": skewed(rows)["y"].round(2)}, REGRESSION),
        "columns": (dict(zip(LABELS, has.T, strict=True)), {"target": LABELS}),
        "lists": ({"y": [np.array(LABELS)[row].tolist() for row in has]}, {}),
        "by": ({"y": (np.arange(rows) % 5 == 0) * 1, "part": np.arange(rows) % 2}, {"by": ["part"]}),
    }[kind]


def request(kind, method, table):
    columns, fields = targets(kind, len(table))
    table = table.drop_columns("y")
    for name, values in columns.items():
        table = table.append_column(name, pa.array(values))
    return table, FIELDS.get(method, {}) | ({"steps": CHAIN} if method == "chain" else {}) | fields


@every_pair
def test_kept_rows_and_types_are_exactly_the_inputs(kind, method):
    table, fields = request(kind, method, every_type())
    result = resample(method, table, provenance=True, **fields)
    out, synthetic, source = result.table, result.column("_synthetic"), result.column("_source_row")
    out.validate(full=True)
    kept = int((~synthetic).sum())

    assert out.select(table.column_names).schema.equals(table.schema)
    assert not synthetic[:kept].any()
    assert (np.diff(source[:kept]) > 0).all()
    assert (
        out.select(table.column_names)
        .drop_columns("view")[:kept]
        .equals(table.drop_columns("view").take(source[:kept]))
    )
    for name in ("account_id", "bytes", "nested", *fields.get("by", [])):
        assert out[name].combine_chunks().equals(rows_at(table[name], source)), name
    if kind == "by":
        neighbors = out["_neighbor_row"].fill_null(out["_source_row"]).to_numpy()
        assert (source % 2 == neighbors % 2).all()
    report = Diagnostics.model_validate(result.diagnostics)
    assert (report.rows.output, report.task) == (len(out), TASK_OF[kind])


@every_pair
def test_bytes_repeat_at_any_thread_count_in_memory_or_on_disk(kind, method, monkeypatch):
    monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 64)
    table, fields = request(kind, method, pa.table(blobs(200)))
    alone = resample(method, table, seed=7, threads=1, **fields)
    assert alone.content == resample(method, table, seed=7, threads=5, limits={"spill_bytes": 0}, **fields).content


@every_pair
def test_rows_without_a_target_pass_through_and_have_no_say(kind, method):
    table, fields = request(kind, method, pa.table(blobs(150)))
    strays = pa.Table.from_pylist([{"x0": 1e6, "part": 1}, {"x0": -1e6}], table.schema)
    out = resample(method, pa.concat_tables([strays, table]).combine_chunks(), **fields).table
    assert out[:2].select(table.column_names).equals(strays)
    assert out.filter(out["x1"].is_valid()).equals(resample(method, table, **fields).table)


@every_pair
def test_test_rows_are_untouched_and_no_row_is_made_from_one(kind, method):
    table, fields = request(kind, method, pa.table(blobs(150)))
    train, test = split(method, table, **fields)
    held = test.column("_source_row")
    assert test.table.select(table.column_names).equals(table.take(held))
    assert not set(held) & {*train.column("_source_row"), *train.column("_neighbor_row")}


@pytest.mark.parametrize("kind", TASK_OF)
@pytest.mark.parametrize("method", ["random-over", "random-under"])
def test_bags_differ_and_carry_the_rows_own_weights(kind, method):
    table, fields = request(kind, method, pa.table(blobs(150) | {"w": np.arange(150) / 7}))
    result = resample(method, table, bags=3, sample_weight="w", provenance=True, **fields)
    source, bag = result.column("_source_row"), result.column("_bag")
    assert len({tuple(source[bag == number]) for number in range(3)}) == 3
    assert (result.column("w") == source / 7).all()
