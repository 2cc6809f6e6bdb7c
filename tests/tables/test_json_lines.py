"""JSON Lines in and out. The standard library's json is the oracle."""

import gzip
import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from rebalance.errors import RebalanceError
from rebalance.tables.formats import unpacking
from rebalance.tables.naming import fields_for_name
from tests.support import blobs, resample

NESTED = ['{"a": [1.10, {"b": null}], "é": "\\u00e9}"}', '{ "c":1e3 }', '[1, "x"]', "null", '"\\ud83d cut"']


def lines(rows=60, end=""):
    rng, rare = np.random.default_rng(0), ', "rare": true'
    return [
        f'{{"x" : {rng.normal():.3f}0, "meta":{NESTED[i % 5]},  "user": {{"n{i % 3}": 1.50}}, "big": {10**25 + i}, '
        f'"v": {rng.normal(size=3).round(2).tolist()}{rare * (i % 7 == 0)}, '
        f'"y": {int(i % 4 == 0)} }}{end}'.encode()
        for i in range(rows)
    ]


def table_of(data, **fields):
    return pq.read_table(io.BytesIO(resample("class-weight", data, output="parquet", **fields).content))


@pytest.mark.parametrize("end", ["", "\r"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_kept_lines_come_back_byte_for_byte(end, pack):
    given = lines(end=end)
    out = resample("smote", pack(b"\n".join(given))).content.split(b"\n")
    assert out[:60] == given
    assert len(out) == 91


def test_a_new_line_is_its_parents_but_for_the_blended_values():
    given = lines()
    out = resample("smote", b"\n".join(given), provenance=True).content.splitlines()
    for line in out[60:]:
        row = json.loads(line)
        parent, neighbor = (json.loads(given[row[key]]) for key in ("_source_row", "_neighbor_row"))
        assert min(parent["x"], neighbor["x"]) <= row["x"] <= max(parent["x"], neighbor["x"])
        assert row["v"] != parent["v"]
        assert given[row["_source_row"]].partition(b'"meta"')[2].partition(b'"v"')[0] in line
    assert len(out) == 90


def test_a_gzipped_result_is_the_plain_one_and_repeats():
    data = b"\xef\xbb\xbf" + b"\n\n".join(lines())
    plain, packed, again = (resample("smote", data, output=each).content for each in ("jsonl", "jsonl.gz", "jsonl.gz"))
    assert gzip.decompress(packed) == plain
    assert packed == again
    assert plain.startswith(b"\xef\xbb\xbf{")


@pytest.mark.parametrize("output", ["json", "csv", "xlsx", "arrow", "parquet"])
def test_fields_of_any_shape_reach_every_output(output):
    content = resample("smote", b"\n".join(lines()), output=output).content
    if output == "json":
        assert [row["meta"] for row in json.loads(content)["rows"][:4]] == list(map(json.loads, NESTED[:4]))
    assert content


def test_any_table_is_written_as_lines():
    columns = blobs(30, 10)
    rows = [json.loads(line) for line in resample("smote", columns, output="jsonl").content.splitlines()]
    assert [row["x0"] for row in rows[:40]] == columns["x0"].tolist()
    assert len(rows) == 60


@pytest.mark.parametrize("chunk", [64, 1 << 20])
def test_types_are_decided_over_all_lines(chunk, monkeypatch):
    monkeypatch.setattr(unpacking, "CHUNK_BYTES", chunk)
    rows = [{"n": i, "code": i % 3, "o": {"a": i}, "tags": [], "day": "2024-01-02", "y": i % 2} for i in range(40)]
    rows[-1] |= {"n": 0.5, "code": "x", "o": {"b": "z"}, "tags": ["t"], "late": True}
    table = table_of("\n".join(map(json.dumps, rows)))
    assert table["n"].to_pylist() == [row["n"] for row in rows]
    assert table["code"].to_pylist() == [str(row["code"]) for row in rows]
    assert table["o"].to_pylist()[-2:] == [{"a": 38, "b": None}, {"a": None, "b": "z"}]
    assert table["tags"].to_pylist()[-2:] == [[], ["t"]]
    assert table["late"].to_pylist() == [None] * 39 + [True]
    assert table["day"].type == pa.string()


def test_a_marker_among_numbers_is_a_missing_cell():
    rows = [{"x": "NA" if i == 3 else i / 7, "y": i % 2} for i in range(20)]
    assert table_of("\n".join(map(json.dumps, rows)))["x"].to_pylist()[2:4] == [2 / 7, None]


@pytest.mark.parametrize("line", [b'{"x": 1, "y"', b"[1, 2]", b'{"x": "\xff"}', b'{"x":1} {"x":2}', b"[" * 10**5])
def test_a_bad_line_is_named(line):
    with pytest.raises(RebalanceError, match="Line 11 is not one JSON object"):
        resample("smote", b"\n".join([*lines(10), line, *lines(10)]))


@pytest.mark.parametrize("indent", [None, 2])
def test_one_document_is_told_to_be_lines(indent):
    with pytest.raises(RebalanceError, match=r"one JSON document.*JSON Lines"):
        resample("smote", json.dumps({"rows": [{"x": 1, "y": 0}]}, indent=indent))


@pytest.mark.parametrize(
    ("name", "output"), [("a.jsonl", "jsonl"), ("a.NDJSON", "jsonl"), ("a.b.jsonl.gz", "jsonl.gz")]
)
def test_a_name_asks_for_lines(name, output):
    assert fields_for_name(name, {}) == {"output": output}
