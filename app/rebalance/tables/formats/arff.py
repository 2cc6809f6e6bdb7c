"""ARFF, as Weka and OpenML write it, and KEEL's dialect of it. The declared types hold: {0, 1} is two categories.

No maintained library reads all of KEEL's header, strings and sparse rows, so the rows go through our own splitter.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.cells.column import TextColumn, Use
from rebalance.tables.cells.typed import Splitter, TextTable, type_columns
from rebalance.tables.formats.delimited.decoding import Encoding, utf8_chunks
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.records import cells_of, record_tables
from rebalance.tables.formats.delimited.splitting import Dialect, split
from rebalance.tables.formats.grid.header import column_names
from rebalance.tables.formats.grid.other_lines import refuse_ragged
from rebalance.tables.formats.grid.reading import named_uses
from rebalance.tables.formats.grid.rows import Cells, Grid
from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.unpacking import MAX_ROW_BYTES, whole_lines
from rebalance.tables.options import ReadFields, folded
from rebalance.tables.size_limits import check_unpacked_size
from rebalance.tables.table import Table, block_rows

_SIGNATURE = (
    rb"(?:\xef\xbb\xbf)?(?:[ \t]*(?:[%#][^\n]*)?\r?\n)*+[ \t]*(?i:@relation\s)|(?:%[^\n]*\n\s*)++(?:%[^\n]*)?\Z"
)
_DATA = re.compile(rb"(?im)^[ \t]*@data\b[^\n]*\n?")
_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ATTRIBUTE = re.compile(rf"(?im)^[ \t]*@attribute\s+({_QUOTED}|[^\s{{]+)([^\n]*)")
_KIND = re.compile(r"(?i)(.*?)(?:(\{.*)|\b(numeric|real|integer|string|date|relational)\b.*)")
_PAIR = re.compile(rf"""\s*(\d{{1,9}})\s+({_QUOTED}|[^,{{}}'"]*)\s*(?:,|\Z)""")
_WEIGHT = re.compile(r"[,}]\s*+\{[-+.0-9eE]++\}\Z")
_BEFORE_COMMENT = re.compile(rf"""(?:{_QUOTED}|[^%'"]++|['"])*+""")
_USES: dict[str, Use] = {"string": "text", "date": "any"}
_MISSING = ["?", "<null>"]
_WEKA = Dialect(spaced=True, weka=True)


@dataclass(frozen=True)
class Attribute:
    name: str
    use: Use
    absent: str = "0"  # what a sparse row means by leaving it out: zero, or the first level
    date_order: str | None = None
    levels: frozenset[str | float] = frozenset()  # as `_level` gives them


def read_arff(file: File, fields: ReadFields) -> tuple[Table, Origin]:
    encoding = Encoding(fields.encoding)
    chunks, head = utf8_chunks(file, encoding), b""
    while not (data := _DATA.search(head)):
        if (chunk := next(chunks, None)) is None or len(head) > MAX_ROW_BYTES:
            raise InvalidInputError("damaged_file", "The file begins as ARFF does, but has no @data line.")
        head += chunk
    attributes = [_attribute(*found) for found in _ATTRIBUTE.findall(head[: data.start()].decode())]
    if not attributes:
        raise InvalidInputError("damaged_file", "The ARFF file has no @attribute line.")
    names = column_names([attribute.name for attribute in attributes], fields.model_copy(update={"header": None}))
    above = head[: data.end()].count(b"\n")
    layout = Layout(spaced=True, weka=True, names=tuple(names), lines_before_rows=above, encoding=encoding)
    rows = _dense(chain([head[data.end() :]], chunks), attributes, above + 1)
    grid = Grid.of(names, record_tables(rows, layout), partial(cells_of, layout))
    refuse_ragged(grid, chain.from_iterable(grid.map(partial(_ragged, len(names)))))
    table = _typed(grid, attributes, fields)
    _refuse_undeclared_levels(table, grid, attributes, fields)
    return table, Origin("csv", {"format": "arff", "encoding": encoding.name or "utf-8"})


def _attribute(name: str, rest: str) -> Attribute:
    declared = _KIND.fullmatch(rest.strip())
    if not declared or (declared[3] or "").lower() == "relational":
        raise InvalidInputError(
            "unsupported_attribute",
            f"The attribute {shown(name)} is declared as {shown(rest.strip())}. Only numeric, real, integer, "
            "string, date and a list of levels in braces are read.",
        )
    # KEEL leaves a name with spaces unquoted.
    name = " ".join([_cells(name)[0] if name[0] in "'\"" else name, *declared[1].split()])
    if declared[2]:
        first = re.match(rf"\{{\s*({_QUOTED}|[^,}}]*)", declared[2])
        return Attribute(name, "text", first[1] if first else "?", levels=_levels(declared[2]))
    use = _USES.get(declared[3].lower(), "number")
    # The letters of Java's date pattern, such as dd/MM/yyyy.
    order = "".join(dict.fromkeys(re.findall("[dMy]", rest[rest.lower().find("date") + 4 :]))).lower()
    return Attribute(name, use, "0" if use == "number" else "?", order if order in ("dmy", "mdy", "ymd") else None)


def _levels(declared: str) -> frozenset[str | float]:
    """None if the list does not end on its line."""
    inside = re.match(rf"\{{((?:{_QUOTED}|[^}}])*+)\}}", declared)
    if not inside:
        return frozenset()
    parted_by_spaces = re.findall(rf"{_QUOTED}|\S+", inside[1]) if "," not in inside[1] else []
    return frozenset(_level(cell) for text in (inside[1], *parted_by_spaces) for cell in _cells(text))


def _level(text: str) -> str | float:
    """KEEL's files declare 1.0 and hold 1."""
    return float(text) if re.fullmatch(r"-?[0-9]+(\.[0-9]*)?", text.strip()) else folded(text)


def _cells(text: str) -> list[str]:
    found = split(text.encode() + b"\n", _WEKA)
    return found.row(0) if len(found.ends) else [text]


def _dense(chunks: Iterator[bytes], attributes: Sequence[Attribute], first_line: int) -> Iterator[bytes]:
    """The same lines, with comments taken out and sparse rows written in full."""
    size, absent = 0, [attribute.absent for attribute in attributes]
    for text, line in whole_lines(chunks, first_line):
        lines = text.decode().split("\n")
        step = block_rows(len(absent))
        for start in range(0, len(lines), step):
            rows = (
                _dense_row(row, absent, number) for number, row in enumerate(lines[start : start + step], line + start)
            )
            data = "\n".join(rows).encode() + b"\n"
            check_unpacked_size(size := size + len(data))
            yield data


def _dense_row(row: str, absent: list[str], line: int) -> str:
    if "%" in row and (kept := _BEFORE_COMMENT.match(row)):
        row = kept[0]
    row = row.strip()
    if row.endswith("}") and _WEIGHT.search(row):
        detail = f"Line {line:,} ends in a weight in braces. Weights of rows are not read: make them an attribute."
        raise InvalidInputError("ragged_row", detail)
    if not row.startswith("{"):
        return row if "," in row or len(absent) == 1 else ",".join(re.findall(rf"{_QUOTED}|\S+", row))
    cells, inside, place = absent.copy(), row[1:].removesuffix("}").strip(), 0
    while (pair := _PAIR.match(inside, place)) and int(pair[1]) < len(cells):
        cells[int(pair[1])], place = pair[2], pair.end()
    if place < len(inside) or not row.endswith("}"):
        raise InvalidInputError(
            "ragged_row",
            f"Line {line:,} is not a sparse row of {len(cells):,} attributes, numbered from 0: {shown(row)}. "
            "Correct it.",
        )
    return ",".join(cells)


def _ragged(count: int, cells: Cells, start: int) -> list[int]:
    return [start + row for row in cells.ragged(count).nonzero()[0].tolist()]


def _typed(grid: Grid, attributes: Sequence[Attribute], fields: ReadFields) -> Table:
    named, split, columns = named_uses(grid.names, fields), partial(_with_missing_empty, grid.columns), []
    for name, declared, cells in zip(grid.names, attributes, split(grid.sampled_rows), strict=True):
        use = named.get(name, declared.use)
        own = fields.model_copy(update={"date_order": declared.date_order}) if declared.date_order else fields
        columns.append(TextColumn(name, own, "text" if (use, declared.use) == ("verbatim", "text") else use, "."))
        columns[-1].learn(cells.to_pylist())
    return type_columns(TextTable(grid.table.blocks, split, grid.locate), columns)[0].without_records()


def _refuse_undeclared_levels(table: Table, grid: Grid, attributes: Sequence[Attribute], fields: ReadFields) -> None:
    """As Weka does. A slip, or a last line that is cut short, would otherwise make a class of its own."""
    named = named_uses(grid.names, fields)
    nominal = {name: each.levels for name, each in zip(grid.names, attributes, strict=True) if each.levels}
    for block, start in zip(table.blocks if nominal else [], table.starts, strict=False):
        part = block.load()
        for name in (name for name in nominal if name not in named):
            for value in part[name].unique().drop_null().to_pylist():
                if _level(value) not in nominal[name]:
                    line = grid.line(start + part[name].to_pylist().index(value))
                    raise InvalidInputError(
                        "stray_value",
                        f"In column {shown(name)}, line {line:,} has {shown(value)}, which its @attribute line does "
                        f"not declare. Correct either line, name {shown(value)} in missing, or name {shown(name)} in "
                        "categorical or ignore.",
                    )


def _with_missing_empty(split: Splitter, part: pa.Table) -> list[pa.Array]:
    trimmed = map(pc.ascii_trim_whitespace, split(part))
    return [pc.if_else(pc.is_in(column, pa.array(_MISSING)), "", column) for column in trimmed]


FORMAT = Format("arff", _SIGNATURE, read_arff, is_text=True)
