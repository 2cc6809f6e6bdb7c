"""Works out a text file's layout from its first lines."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate, groupby, islice

import numpy as np

from rebalance.errors import InvalidInputError, listed
from rebalance.tables.formats.delimited.decoding import TAG
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.splitting import CellBounds, Dialect, split
from rebalance.tables.formats.grid.header import MOST_ROWS_ABOVE, ROWS_SEEN, Row, Top, column_names, has_row_names
from rebalance.tables.options import ReadFields, folded
from rebalance.tables.size_limits import check_width

DELIMITERS = ",;\t|"
_DECLARED = re.compile(r'"?sep=([\t !#-/:-@\[-`{-~])"?[,;\t|]*[\r\n]', re.IGNORECASE)
_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n)|[^\r\n]+")
_QUOTED = re.compile('"[^"]*"')
# No standard reader accepts this, so it cannot be a path that ends in a backslash.
_SPARK_ESCAPE = r'(?:^|{0})"[^"\n]*\\"[^"{0}\r\n]'


def find_layout(data: bytes, fields: ReadFields) -> tuple[Layout, bytes]:
    """The layout, and the rest of `data` from the first data row on."""
    text = data.decode()
    has_header, declared = fields.header is not False, _DECLARED.match(text)
    key = fields.key_column() if has_header else None
    lines, likely = _first_lines(text, key, skip=bool(declared))
    delimiter = fields.delimiter or (declared[1] if declared else _sniff(lines[likely:], key))
    check_width(
        _QUOTED.sub("", lines[likely]).rstrip(delimiter + "\r\n").count(delimiter) if lines and delimiter != " " else 0
    )
    backslashes = "\\" in text and bool(re.search(_SPARK_ESCAPE.format(re.escape(delimiter)), text, re.MULTILINE))
    rows = _filled_rows(lines, Dialect(delimiter, spaced=True, backslashes=backslashes), skip=bool(declared))
    top = Top.of(list(islice(rows, likely + ROWS_SEEN)), fields)
    first, body, first_text = top.first, top.body, "".join(lines[top.first.start : top.first.stop])
    if not has_header and delimiter != " ":
        top = replace(top, headings=[""] * max(len(top.headings), len(first.cells) - 1))
    elif has_header and first_text.startswith('"') and has_row_names(first, body):
        top = replace(top, headings=["", *top.headings])

    count = len(top.headings)
    row_text = _QUOTED.sub("x", "".join(lines[body[0].start : body[0].stop])) if body else ""
    skipped = first.stop if has_header else first.start
    layout = Layout(
        delimiter=delimiter,
        spaced=delimiter != " " and row_text.count(delimiter + " ") >= max(count - 1, 1),
        backslashes=backslashes,
        newline=first_text[len(first_text.rstrip("\r\n")) :] or "\n",
        header=first_text.rstrip("\r\n") if has_header else None,
        names=tuple(column_names(top.headings, fields)),
        headings=tuple(top.headings),
        trailing=max(len(body[0].cells) - count, 0) if body and delimiter != " " else 0,
        lines_before_rows=skipped,
        skipped_lines=first.start,
    )
    return layout, data[len("".join(lines[:skipped]).encode()) :]


def _first_lines(text: str, key: str | None, skip: int) -> tuple[list[str], int]:
    """The lines to a little below the likely header, and which of them that is.

    It is the first with the key as a cell, or else as a word, or else the first of many lines with one shape.
    """
    name = r"\s+".join(map(re.escape, (key or "").split()))
    as_cell = rf'[,;\t|] *"? *{name} *"? *(?:[,;\t|\r\n]|$)|^"? *{name} *"? *[,;\t|] *[^,;\t|\r\n]'
    as_word = rf'^[^,;\t|]*(?<![^\s"]){name}(?![^\s"])[^,;\t|]*$'
    for sign in [as_cell, as_word] if name else []:
        pattern, stream, lines = re.compile(sign, re.IGNORECASE), (line[0] for line in _LINE.finditer(text)), []
        for number, line in enumerate(islice(stream, MOST_ROWS_ABOVE)):
            lines.append(line)
            if number >= skip and not line.startswith("# ") and pattern.search(line):
                return lines + list(islice(stream, 4 * ROWS_SEEN)), number
    lines = [line[0] for line in islice(_LINE.finditer(text), MOST_ROWS_ABOVE + 4 * ROWS_SEEN)]
    likely = _first_of_a_run(lines, skip)
    return lines[: likely + 4 * ROWS_SEEN], likely


def _first_of_a_run(lines: list[str], skip: int) -> int:
    """A title may hold a delimiter too, but the lines below it do not have as many."""
    filled = [i for i in range(skip, len(lines)) if lines[i].strip() and not lines[i].startswith("# ")]
    bare = {i: _QUOTED.sub("x", lines[i]) for i in filled}
    runs = []
    for mark in DELIMITERS + " ":
        counts = {i: len(line.split()) - 1 if mark == " " else line.count(mark) for i, line in bare.items()}
        for count, group in groupby(filled, counts.__getitem__):
            run = list(group)
            # Spaces are also between words, so they count for less.
            runs += [(min(len(run), ROWS_SEEN) / (1 + 2 * (mark == " ")), -run[0])] * bool(count)
    return -max(runs)[1] if runs else next(iter(filled), 0)


def _sniff(lines: list[str], key: str | None) -> str:
    """Of the marks that the header uses, the one that cuts the rows below it into as many cells."""
    sample = [line.rstrip("\r\n") for line in lines if line.strip() and not line.startswith("# ")][:ROWS_SEEN] or [""]
    candidates = [mark for mark in DELIMITERS if mark in _QUOTED.sub("", sample[0])]
    if len(candidates) < 2:
        return (
            candidates[0] if candidates else " " if " " in _QUOTED.sub("x", sample[len(sample) // 2]).strip() else ","
        )
    text = "\n".join([*sample, ""]).encode()
    fits = {mark: _fit(split(text, Dialect(mark, spaced=True)), key) for mark in candidates}
    best = [mark for mark in candidates if fits[mark] == max(fits.values())]
    if len(best) > 1:
        raise InvalidInputError(
            "ambiguous_delimiter", f"The delimiter could be {listed(best)}. Name it in the field delimiter."
        )
    return best[0]


def _fit(rows: CellBounds, key: str | None) -> tuple[bool, bool, int, bool]:
    """Higher is better. A comma loses a tie, since it also stands in names and numbers."""
    widths = np.diff(rows.firsts)
    if not len(widths):
        return False, False, 0, False
    # Rows may all have one more: a trailing separator, or R's row names.
    even = any(3 * (widths[1:] == widths[0] + more).sum() >= 2 * (len(widths) - 1) for more in (0, 1))
    return folded(key or "\0") in map(folded, rows.row(0)), even, int(widths[0]), rows.dialect.delimiter != ","


def _filled_rows(lines: list[str], dialect: Dialect, skip: int) -> Iterator[Row]:
    delimiter = dialect.delimiter
    # A comment is free text, so a lone quote in it opens no cell.
    plain = (line.replace('"', "") if line.startswith("#") and line.count('"') % 2 else line for line in lines)
    encoded = [TAG.sub("", line).rstrip("\r\n").encode() + b"\n" for line in plain]
    found, start = split(b"".join(encoded), dialect), 0
    line_ends = list(accumulate(map(len, encoded)))
    # A few rows at a time, since most files need only the first few.
    rows = (
        row for first in range(0, len(found.ends), ROWS_SEEN + 1) for row in found.rows(first, first + ROWS_SEEN + 1)
    )
    for end, written in zip(found.ends.tolist(), rows, strict=True):
        stop, cells = bisect_left(line_ends, end) + 1, list(map(str.strip, written))
        # NumPy writes its header as a comment, so a comment's cells are read without the sign.
        comment = cells[0].startswith("# ") or (cells[0] == "#" and delimiter == " ")
        if comment:
            cells[:1] = [cells[0][1:].strip()] * (delimiter != " ")
        row, start = Row(start, stop, cells, comment), stop
        if row.start >= skip and row.filled:
            yield row
