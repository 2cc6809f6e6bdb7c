"""LIBSVM (svmlight) files. The columns are `label`, `qid` if every row has one, and the sparse `features`."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.calls.sparse import entries_of, from_entries, sparse_type
from rebalance.core.points import Floats, Mask
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.blocks import Block, store
from rebalance.tables.formats.delimited.reading import read_delimited
from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.unpacking import unpacked_chunks, whole_lines
from rebalance.tables.options import ReadFields
from rebalance.tables.parts import column_of
from rebalance.tables.sparse import FEATURES
from rebalance.tables.table import EDITED, RECORD, Table

_LABEL = rb"[-+]?[0-9.]+(?:[eE][-+]?\d+)?"
# A row of zeros is a label alone.
_SIGNATURE = (
    rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:%b[ \t]*)?(?:#[^\n]*)?\r?\n)*+[ \t]*%b(?:,\d+)*(?:[ \t]+qid:\d+)?"
    rb"(?:[ \t]+\d+:(?:[-+0-9.eE]+|(?i:nan)))++[ \t]*(?:\r?\n|#|\d*:?\Z)" % (_LABEL, _LABEL)
)
_HEAD = re.compile(rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:#[^\n]*)?\r?\n)*+")
_OWN_COLUMNS = ("label", "qid", FEATURES)
WRITTEN_AT_ONCE = 4096  # rows


def read_libsvm(file: File, fields: ReadFields) -> tuple[Table, Origin]:
    if fields.delimiter:  # 1 8:30 may also be a number and a time of day.
        return read_delimited(file, fields)
    # The types are known only after the last line, so until then each run is put by as it was parsed.
    runs, head, first, width = list[Block](), b"", 1, 0
    whole_labels = whole_values = has_queries = True
    for text, line in whole_lines(unpacked_chunks(file)):
        if not runs and (found := _HEAD.match(text + b"\n")):
            head, text = head + found[0], text.removeprefix(codecs.BOM_UTF8)
        matrix, labels, queries = _parsed(text, line)
        if not len(labels):
            continue
        first, width = min(first, matrix.indices.min(initial=1)), max(width, matrix.shape[1])
        whole_labels &= bool(_is_whole(labels).all())
        whole_values &= bool(_is_whole(matrix.data).all())
        has_queries &= len(queries) == len(labels)
        columns = {
            "label": labels,
            "qid": queries if has_queries else pa.nulls(len(labels)),
            FEATURES: from_entries(matrix.indptr, matrix.indices, matrix.data, sparse_type(pa.float64(), 0)),
            RECORD: pa.array([row for row in text.split(b"\n") if row.partition(b"#")[0].strip()], pa.large_binary()),
            EDITED: np.zeros(len(labels), bool),
        }
        runs.append(store(pa.table(columns)))
    kind = sparse_type(pa.int64() if whole_values else pa.float64(), width, int(first))
    leading = [("label", pa.int64() if whole_labels else pa.float64())] + [("qid", pa.int64())] * has_queries
    schema = pa.schema([*leading, (FEATURES, kind), (RECORD, pa.large_binary()), (EDITED, pa.bool_())])

    def parts() -> Iterator[pa.Table]:
        while runs:
            run = runs.pop(0).load()
            features = from_entries(*entries_of(column_of(run, FEATURES)), kind)
            yield pa.table([features if name == FEATURES else run[name] for name in schema.names], schema=schema)

    return Table.from_parts(schema, parts()), Origin("libsvm", write_back=partial(_write, head))


def _write(head: bytes, table: Table, sink: BinaryIO) -> None:
    """Kept lines as they were, below the comments that the file began with."""
    sink.write(head)
    for block in table.blocks:
        part = block.load()
        for start in range(0, len(part), WRITTEN_AT_ONCE):
            sink.write(b"\n".join([*_lines(part.slice(start, WRITTEN_AT_ONCE)), b""]))


def _lines(part: pa.Table) -> list[bytes]:
    lines: list[bytes] = part[RECORD].to_pylist()
    edited: list[int] = np.flatnonzero(part[EDITED].to_numpy()).tolist()
    new = part.filter(part[EDITED])
    starts, indices, values = entries_of(column_of(new, FEATURES))
    pairs = pc.binary_join_element_wise(*(pa.array(each).cast(pa.string()) for each in (indices, values)), ":")
    spelled = pc.binary_join(pa.LargeListArray.from_arrays(starts, pairs), " ").cast(pa.binary())
    queries = new["qid"].to_pylist() if "qid" in part.schema.names else [None] * len(new)
    for row, label, query, features in zip(edited, new["label"].to_pylist(), queries, spelled.to_pylist(), strict=True):
        written = lines[row].partition(b"#")[0].split(None, 1)[0]  # such as +1
        cells = [written if float(written) == label else repr(label).encode()]
        cells += [b"" if query is None else b"qid:%d" % query, features]
        lines[row] = b" ".join(filter(None, cells)) + b"\r" * lines[row].endswith(b"\r")
    # A comment is the one place for what a request adds, such as _bag.
    for name in (name for name in part.schema.names if name not in (*_OWN_COLUMNS, RECORD, EDITED)):
        for row, value in enumerate(part[name].cast(pa.string()).fill_null("").to_pylist()):
            text, note = lines[row].removesuffix(b"\r"), " ".join(f"{name}={value}".split()).encode()
            lines[row] = text + (b" " if b"#" in text else b" # ") + note + lines[row][len(text) :]
    return lines


def _is_whole(values: Floats) -> Mask:
    return (values == np.trunc(values)) & (abs(values) < 2**53)


def _parsed(text: bytes, line: int) -> Any:
    """The sparse features, the labels and the query ids."""
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO(text), zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        # The library does not say where, so halve the text until one line is left.
        lines = text.split(b"\n")
        if half := len(lines) // 2:
            _parsed(b"\n".join(lines[:half]), line)
            _parsed(b"\n".join(lines[half:]), line + half)
        raise InvalidInputError(
            "damaged_file",
            f"Line {line:,} is not one label and then index:value pairs in rising order ({shown(error, 90)}): "
            f"{shown(lines[0].decode(errors='replace'))}. Correct the line.",
        ) from None


FORMAT = Format("libsvm", _SIGNATURE, read_libsvm, is_text=True)
