"""LIBSVM (svmlight) files. The columns are `label`, then each feature by its index; an absent one is 0."""

import codecs
import io
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.unpacking import unpacked_chunks
from rebalance.tables.options import ReadFields
from rebalance.tables.size_limits import check_unpacked_size, check_width
from rebalance.tables.table import Table, block_rows

_LABEL = rb"[-+]?[0-9.]+(?:[eE][-+]?\d+)?"
# A row of zeros is a label alone.
_SIGNATURE = (
    rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:%b[ \t]*)?(?:#[^\n]*)?\r?\n)*+[ \t]*%b(?:,\d+)*(?:[ \t]+qid:\d+)?"
    rb"(?:[ \t]+\d+:[-+0-9.eE]+)++[ \t]*(?:\r?\n|#|\d*:?\Z)" % (_LABEL, _LABEL)
)


def read_libsvm(file: File, _: ReadFields) -> tuple[Table, Origin]:
    pieces = [_parsed(text, line) for text, line in _whole_lines(file)]
    width = max(features.shape[1] for features, *_ in pieces)
    first = 0 if any(0 in features.indices for features, *_ in pieces) else 1
    check_width(width - first + 1)
    check_unpacked_size(8 * width * sum(len(labels) for _, labels, _ in pieces))
    whole = all((labels % 1 == 0).all() and (abs(labels) < 2**53).all() for _, labels, _ in pieces)
    leading = [("label", pa.int64() if whole else pa.float64())]
    leading += [("qid", pa.int64())] * all(len(queries) == len(labels) for _, labels, queries in pieces)
    schema = pa.schema([*leading, *((str(index), pa.float64()) for index in range(first, width))])

    def parts() -> Iterator[pa.Table]:
        size = block_rows(len(schema))
        for features, *others in pieces:
            features.resize(features.shape[0], width)
            for start in range(0, features.shape[0], size):
                dense = features[start : start + size].toarray(order="F")
                own = [values[start : start + size] for values in others[: len(leading)]]
                yield pa.Table.from_arrays([*own, *dense.T[first:]], schema=schema)

    return Table.from_parts(schema, parts()), Origin("csv", {"format": "libsvm"})


def _whole_lines(file: File) -> Iterator[tuple[bytes, int]]:
    """Runs of lines, each with the number of its first."""
    rest, line = b"", 1
    for chunk in unpacked_chunks(file):
        data = rest + chunk
        end = data.rfind(b"\n") + 1 if chunk else len(data)
        text, rest = data[:end].removeprefix(codecs.BOM_UTF8), data[end:]
        if text:
            yield text, line
        line += text.count(b"\n")


def _parsed(text: bytes, line: int) -> Any:
    """The sparse features, the labels and the query ids."""
    from sklearn.datasets import load_svmlight_file

    try:
        return load_svmlight_file(io.BytesIO(text), zero_based=True, query_id=True)
    except (ValueError, OverflowError) as error:
        # The library does not say where, so halve the text until one line is left.
        lines = text.removesuffix(b"\n").split(b"\n")
        if half := len(lines) // 2:
            _parsed(b"\n".join(lines[:half]), line)
            _parsed(b"\n".join(lines[half:]), line + half)
        raise InvalidInputError(
            "damaged_file",
            f"Line {line:,} is not one label and then index:value pairs in rising order ({shown(error, 90)}): "
            f"{shown(lines[0].decode(errors='replace'))}. Correct the line.",
        ) from None


LIBSVM = Format("libsvm", _SIGNATURE, read_libsvm, is_text=True)
