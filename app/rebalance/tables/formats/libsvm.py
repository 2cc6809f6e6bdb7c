"""LIBSVM (svmlight) files. The columns are `label`, then each feature by its index; an absent one is 0."""

import codecs
import io
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.core.points import Floats, Mask
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.delimited.reading import read_delimited
from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.unpacking import unpacked_chunks, whole_lines
from rebalance.tables.options import ReadFields
from rebalance.tables.size_limits import check_unpacked_size, check_width
from rebalance.tables.table import Table, block_rows

_LABEL = rb"[-+]?[0-9.]+(?:[eE][-+]?\d+)?"
# A row of zeros is a label alone.
_SIGNATURE = (
    rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:%b[ \t]*)?(?:#[^\n]*)?\r?\n)*+[ \t]*%b(?:,\d+)*(?:[ \t]+qid:\d+)?"
    rb"(?:[ \t]+\d+:(?:[-+0-9.eE]+|(?i:nan)))++[ \t]*(?:\r?\n|#|\d*:?\Z)" % (_LABEL, _LABEL)
)


def read_libsvm(file: File, fields: ReadFields) -> tuple[Table, Origin]:
    if fields.delimiter:  # 1 8:30 may also be a number and a time of day.
        return read_delimited(file, fields)
    runs = whole_lines(unpacked_chunks(file))
    matrices, labels, queries = zip(
        *(_parsed(text.removeprefix(codecs.BOM_UTF8), line) for text, line in runs), strict=True
    )
    width, rows = max(matrix.shape[1] for matrix in matrices), sum(map(len, labels))
    first = 0 if any(0 in matrix.indices for matrix in matrices) else 1
    check_width(width - first + 1)
    check_unpacked_size(8 * width * rows)
    fractional = set().union(*(np.unique(m.indices[~_is_whole(m.data)]).tolist() for m in matrices))
    leading = [("label", pa.int64() if all(_is_whole(run).all() for run in labels) else pa.float64())]
    leading += [("qid", pa.int64())] * (sum(map(len, queries)) == rows)
    features = [(str(index), pa.float64() if index in fractional else pa.int64()) for index in range(first, width)]
    schema = pa.schema(leading + features)

    def parts() -> Iterator[pa.Table]:
        size = block_rows(len(schema))
        for matrix, *others in zip(matrices, labels, queries, strict=True):
            matrix.resize(matrix.shape[0], width)
            for start in range(0, matrix.shape[0], size):
                dense = matrix[start : start + size].toarray(order="F")
                own = [values[start : start + size] for values in others[: len(leading)]]
                yield pa.Table.from_arrays([*own, *dense.T[first:]], schema=schema)

    return Table.from_parts(schema, parts()), Origin("csv", {"format": "libsvm"})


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
