"""JSON Lines: an object on each line, whose keys are the columns. A row keeps its line, to be written as it came."""

import codecs
import json
import re
from functools import lru_cache, partial
from itertools import chain
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
from pydantic_core import from_json

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.blocks import store
from rebalance.tables.formats.detection import JSON_LINES, unsupported
from rebalance.tables.formats.json_types import MIXED, as_cells, column_type, common_type
from rebalance.tables.formats.origin import File, Format, Origin
from rebalance.tables.formats.plain import RUN_ROWS, json_bytes, json_objects
from rebalance.tables.formats.unpacking import unpacked_chunks, whole_lines
from rebalance.tables.options import ReadFields
from rebalance.tables.size_limits import check_unpacked_size, check_width
from rebalance.tables.table import EDITED, RECORD, Table

JsonObject = dict[str, Any]
_HIDDEN = [(RECORD, pa.large_binary()), (EDITED, pa.bool_())]
_KEY = re.compile(r'\s*[{,]\s*("(?:[^"\\]|\\.)*")\s*:\s*')
_DECODER = json.JSONDecoder()


def read_json_lines(file: File, fields: ReadFields) -> tuple[Table, Origin]:
    """Each run of lines is typed by itself, and read again only if the others call for other types."""
    blocks, found, marked, rows = [], dict[str, list[pa.DataType]](), False, 0
    for text, first in whole_lines(unpacked_chunks(file)):
        marked |= first == 1 and text.startswith(codecs.BOM_UTF8)
        numbered = enumerate(text.removeprefix(codecs.BOM_UTF8).split(b"\n"), first)
        lines = {number: line for number, line in numbered if line.strip()}
        objects = [_parsed(line, number) for number, line in lines.items()]
        names = dict.fromkeys(chain.from_iterable(objects))
        check_width(width := len(found.keys() | names.keys()))
        check_unpacked_size(4 * width * (rows := rows + len(objects)))  # A key that a line lacks is a cell too.
        types = {name: column_type([row.get(name) for row in objects], fields.markers(name)) for name in names}
        for name, kind in types.items():
            found.setdefault(name, []).append(kind)
        blocks.append(store(_typed(objects, list(lines.values()), pa.schema([*types.items(), *_HIDDEN]))))
    if rows == 1:
        raise unsupported("one JSON document")
    schema = pa.schema([*((name, _settled(kinds)) for name, kinds in found.items()), *_HIDDEN])
    table = Table.from_parts(schema, (_as_typed(block.load(), schema) for block in blocks))
    return table, Origin("jsonl", write_back=partial(_write_back, list(found), marked))


def _parsed(line: bytes, number: int = 0) -> JsonObject:
    try:
        # Half of a surrogate pair, as a text cut in an emoji has, is JSON that UTF-8 cannot hold.
        has_pairs = b"\\ud" in line or b"\\uD" in line
        row = from_json(
            json.dumps(json.loads(line), ensure_ascii=False).encode(errors="replace") if has_pairs else line
        )
        if not isinstance(row, dict) or RECORD in row or EDITED in row:
            raise ValueError("it is a list or a value, or a key begins with NUL")
    except (ValueError, RecursionError) as error:
        reason = shown(str(error).replace("line 1 ", ""), 90)
        raise InvalidInputError(
            "damaged_file",
            f"Line {number:,} is not one JSON object in UTF-8 ({reason}): {shown(line.decode(errors='replace'))}. "
            "Correct the line.",
        ) from None
    return row


def _settled(kinds: list[pa.DataType]) -> pa.DataType:
    """Parquet has no type for an object that is always empty."""
    kind = common_type(kinds)
    return MIXED if "struct<>" in str(kind) else kind


def _typed(objects: list[JsonObject], lines: list[bytes], schema: pa.Schema) -> pa.Table:
    own = zip(schema.names[: -len(_HIDDEN)], schema.types, strict=False)
    columns = [pa.array(as_cells([row.get(name) for row in objects], kind), kind) for name, kind in own]
    return pa.Table.from_arrays([*columns, lines, np.zeros(len(lines), bool)], schema=schema)


def _as_typed(part: pa.Table, schema: pa.Schema) -> pa.Table:
    if part.schema == schema:
        return part
    lines = part.column(RECORD).to_pylist()
    return _typed(list(map(_parsed, lines)), lines, schema)


def _write_back(names: list[str], marked: bool, table: Table, sink: BinaryIO) -> None:
    sink.write(codecs.BOM_UTF8 * marked)
    for part in table.map(lambda block: block.load(), local=True):
        for start in range(0, len(part), RUN_ROWS):
            sink.write(_lines(part.slice(start, RUN_ROWS), names, table.names[len(names) :]))


def _lines(part: pa.Table, names: list[str], added: list[str]) -> bytes:
    lines, edited = part.column(RECORD).to_pylist(), np.flatnonzero(part.column(EDITED))
    if len(edited):
        # No method changes an object, and as a struct it has gained the keys of all the others.
        types = {field.name: field.type for field in part.select(names).schema if not _holds_objects(field.type)}
        # New rows of one parent come together.
        members = lru_cache(1)(partial(_members, types))
        for row, cells in zip(edited.tolist(), json_objects(part.select(list(types)).take(edited)), strict=False):
            lines[row] = _respelled(lines[row].decode(), members(lines[row]), cells)
    if added:
        lines = list(map(_extended, lines, json_objects(part.select(added))))
    return b"\n".join([*lines, b""])


def _holds_objects(kind: pa.DataType) -> bool:
    return kind == MIXED or "struct<" in str(kind)


def _members(types: dict[str, pa.DataType], line: bytes) -> dict[str, tuple[int, int, Any]]:
    """Where each of these columns' values starts and stops in a line, and the cell that it was read as."""
    text, row, spans, place = line.decode(), _parsed(line), {}, 0
    while key := _KEY.match(text, place):
        spans[json.loads(key[1])] = key.end(), (place := _DECODER.raw_decode(text, key.end())[1])
    return {key: (*span, as_cells([row[key]], types[key])[0]) for key, span in spans.items() if key in types}


def _respelled(text: str, members: dict[str, tuple[int, int, Any]], cells: JsonObject) -> bytes:
    """The parent's line, with just the values that have changed."""
    pieces, place = [], 0
    for name, (start, stop, old) in sorted(members.items(), key=lambda member: member[1][0]):
        if not _is_same(cells[name], old):
            pieces += [text[place:start].encode(), json_bytes(cells[name])]
            place = stop
    gained = {name: cell for name, cell in cells.items() if name not in members and cell is not None}
    return _extended(b"".join([*pieces, text[place:].encode()]), gained)


def _is_same(new: Any, old: Any) -> bool:
    """NaN is the same as itself, and as the None that it may be given back as."""
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(map(_is_same, new, old))
    return bool(new == old or (old != old and (new is None or new != new)))


def _extended(line: bytes, cells: JsonObject) -> bytes:
    if not cells:
        return line
    head, _, tail = line.rpartition(b"}")
    return head + b"," * (head.strip() != b"{") + json_bytes(cells)[1:] + tail


FORMAT = Format("jsonl", JSON_LINES, read_json_lines, is_text=True)
