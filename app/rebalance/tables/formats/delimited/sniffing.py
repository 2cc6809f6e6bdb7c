"""Works out a text file's layout from its first lines."""

import re
from collections.abc import Iterator
from itertools import islice

from rebalance.errors import InvalidInputError, listed
from rebalance.tables.formats.delimited.header import ROWS_SEEN, Head, Row, has_row_names
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.options import ReadFields
from rebalance.tables.size_limits import check_columns

DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([\t !#-/:-@\[-`{-~])"?[,;\t|]*[\r\n]', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = re.compile('"[^"]*"')
# No standard reader accepts this, so it cannot be a path that ends in a backslash.
_SPARK_ESCAPE = r'(?:^|{0})"[^"\n]*\\"[^"{0}\r\n]'
_MOST_LINES_ABOVE = 1000


def find_layout(data: bytes, fields: ReadFields, delimiter: str | None) -> tuple[Layout, bytes]:
    """The layout, and the rest of `data` from the first data row on."""
    text = data.decode()
    has_header, declared = fields.header is not False, _DECLARED.match(text)
    key = fields.key_column() if has_header else None
    lines, likely = _first_lines(text, key, skip=bool(declared))
    delimiter = delimiter or (declared[1] if declared else _sniff(lines[likely:]))
    head = Head(list(islice(_filled_rows(lines, delimiter, skip=bool(declared)), likely + ROWS_SEEN)))
    if not head.rows:
        raise InvalidInputError("empty_file", "The file has no rows.")

    first = head.header(key, stated=bool(fields.header)) if has_header else head.first_data_row()
    body = head.below(first) if has_header else [first, *head.below(first)]
    # A last column with no name and no value is only a trailing separator.
    count = max(min(row.used, len(first.cells)) for row in [first, *body])
    if not has_header and delimiter != " ":
        count = max(count, len(first.cells) - 1)
    first_text = "".join(lines[first.start : first.stop])
    cells = first.cells[:count]
    if has_header and first_text.startswith('"') and has_row_names(first, body):
        cells, count = ["", *cells], count + 1
    names = [(cell or f"Unnamed: {i}") if has_header else f"c{i + 1}" for i, cell in enumerate(cells)]
    check_columns(names)

    row_text = _QUOTED.sub("x", "".join(lines[body[0].start : body[0].stop])) if body else ""
    skipped = first.stop if has_header else first.start
    layout = Layout(
        delimiter=delimiter,
        spaced=delimiter != " " and row_text.count(delimiter + " ") >= max(count - 1, 1),
        backslashes='\\"' in text and bool(re.search(_SPARK_ESCAPE.format(re.escape(delimiter)), text, re.MULTILINE)),
        newline=first_text[len(first_text.rstrip("\r\n")) :] or "\n",
        header=first_text.rstrip("\r\n") if has_header else None,
        names=tuple(names),
        trailing=max(len(body[0].cells) - count, 0) if body and delimiter != " " else 0,
        lines_before_rows=skipped,
        skipped_lines=first.start,
    )
    return layout, data[len("".join(lines[:skipped]).encode()) :]


def _first_lines(text: str, key: str | None, skip: int) -> tuple[list[str], int]:
    """The lines to a little below the likely header, and which of them that is.

    It is the first with the key as a cell, or else as a word, or else the first with a delimiter.
    """
    name = r"\s+".join(map(re.escape, (key or "").split()))
    as_cell = rf'[,;\t|] *"? *{name} *"? *(?:[,;\t|\r\n]|$)|^"? *{name} *"? *[,;\t|] *[^,;\t|\r\n]'
    as_word = rf'^[^,;\t|]*(?<![^\s"]){name}(?![^\s"])[^,;\t|]*$'
    signs = [as_cell, as_word, "[,;\t|]"] if name else ["[,;\t|]"]
    for sign in [*signs, r"\S"]:
        pattern, stream, lines = re.compile(sign, re.IGNORECASE), (line[0] for line in _LINE.finditer(text)), []
        for number, line in enumerate(islice(stream, _MOST_LINES_ABOVE)):
            lines.append(line)
            if number >= skip and not line.startswith("# ") and pattern.search(line):
                return lines + list(islice(stream, 4 * ROWS_SEEN)), number
    return lines, 0


def _sniff(lines: list[str]) -> str:
    """Only a mark that the header uses can be the delimiter."""
    sample = [line for line in lines if line.strip() and not line.startswith("# ")][:6] or [""]
    candidates = [mark for mark in DELIMITERS if mark in _QUOTED.sub("", sample[0])]
    if len(candidates) < 2:
        return candidates[0] if candidates else " " if " " in _QUOTED.sub("x", sample[-1]).strip() else ","
    from clevercsv import Sniffer

    dialect = Sniffer().sniff("".join(sample)[:20_000], delimiters=candidates)
    if dialect is None or dialect.delimiter not in candidates:
        raise InvalidInputError(
            "ambiguous_delimiter", f"The delimiter could be {listed(candidates)}. Name it in the field delimiter."
        )
    return str(dialect.delimiter)


def _filled_rows(lines: list[str], delimiter: str, skip: int) -> Iterator[Row]:
    # A comment is free text, so a lone quote in it opens no cell.
    plain = (line.replace('"', "") if line.startswith("#") and line.count('"') % 2 else line for line in lines)
    reader, start = Layout(delimiter, spaced=True).rows(plain), 0
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        # NumPy writes its header as a comment, so a comment's cells are read without the sign.
        comment = bool(cells) and (cells[0].startswith("# ") or (cells[0] == "#" and delimiter == " "))
        if comment:
            cells[:1] = [cells[0][1:].strip()] * (delimiter != " ")
        row, start = Row(start, reader.line_num, cells, comment), reader.line_num
        if row.start >= skip and row.filled:
            yield row
