"""What calamine does not tell of a workbook: where its cells lie, and which formulas were never calculated."""

import io
import posixpath
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from string import ascii_uppercase, digits
from typing import BinaryIO
from xml.etree import ElementTree

from rebalance.tables.formats.detection import unsupported
from rebalance.tables.size_limits import check_unpacked_size

BYTES_PER_CELL = 48
# calamine holds every cell up to the last one, filled or not. Past this many spare ones, the gaps are closed first.
SPARE_CELLS = 1 << 20
# A cell with no content closes its own tag.
_FILLED = re.compile(rb""" r=["']([A-Z]{1,3}\d{1,7})["'][^>]*+(?<!/)>""")
_PLACE = re.compile(rb"""(<(?:\w+:)?(?:c|row)\s[^>]*?\br=["'])([A-Z]{0,3})(\d{1,7})""")
_FORMULA = re.compile(
    rb"(?P<cell>%b)\s*<(?:\w+:)?f\b[^>]*+(?:(?<=/)>|>[^<]*+<[^>]*+>)\s*(?:<(?:\w+:)?v\b[^>]*>([^<]*))?"
    % _FILLED.pattern
)
_MERGED = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):[A-Z]{1,3}(\d{1,7})""")
_EVERY_ROW, _EVERY_COLUMN = range(1, 10**7), range(1, 27**3)


@dataclass(frozen=True)
class SheetSurvey:
    """Of one sheet. Rows and columns are numbered from 1, as in the sheet."""

    # The number of each row and column that calamine gives.
    rows: Sequence[int]
    columns: Sequence[int]
    uncalculated: list[tuple[int, str]]  # a row, and the cell's name
    merged: list[tuple[int, int, int]]  # a column, with its first and last row


def opened(path: Path) -> tuple[BinaryIO, dict[str, SheetSurvey]]:
    """The workbook for calamine to read, and each sheet's survey by its name."""
    with zipfile.ZipFile(path) as archive:
        members = archive.namelist()
        if "xl/workbook.xml" not in members:
            raise unsupported("an OpenDocument file" if "content.xml" in members else "a zip archive")
        check_unpacked_size(sum(member.file_size for member in archive.infolist()))
        parts, is_stale = _sheet_parts(archive)
        surveys = {part: _survey(archive.read(part), is_stale) for part in set(parts.values())}
        by_name = {name: surveys[part] for name, part in parts.items()}
        gappy = {part for part, survey in surveys.items() if survey.rows is not _EVERY_ROW}
        if not gappy:
            return path.open("rb"), by_name
        copy = io.BytesIO()
        with zipfile.ZipFile(copy, "w") as closed:
            for part in set(members):
                xml = archive.read(part)
                closed.writestr(part, _without_gaps(xml, surveys[part]) if part in gappy else xml)
    copy.seek(0)
    return copy, by_name


def _sheet_parts(archive: zipfile.ZipFile) -> tuple[dict[str, str], bool]:
    """Each sheet's member, and whether the writer asks for all formulas to be calculated on opening."""
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}")) for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    targets = {link.get("Id"): posixpath.normpath(posixpath.join("/xl", link.get("Target", "")))[1:] for link in links}
    members = {name.lower().replace("\\", "/"): name for name in archive.namelist()}
    parts = {
        sheet.get("name", ""): members[targets[link].lower()]
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link
    }
    return parts, any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))


def _survey(xml: bytes, is_stale: bool) -> SheetSurvey:
    names = _FILLED.findall(xml)
    rows = sorted(map(int, set(b" ".join(names).translate(None, ascii_uppercase.encode()).split())))
    columns = sorted(map(_column_number, set(b" ".join(names).translate(None, digits.encode()).split())))
    check_unpacked_size(len(rows) * len(columns) * BYTES_PER_CELL)
    merged = [(_column_number(column), int(first), int(last)) for column, first, last in _MERGED.findall(xml)]
    gappy = rows and rows[-1] * columns[-1] > len(rows) * len(columns) + SPARE_CELLS
    return SheetSurvey(
        rows if gappy else _EVERY_ROW, columns if gappy else _EVERY_COLUMN, _uncalculated(xml, is_stale), merged
    )


def _uncalculated(xml: bytes, is_stale: bool) -> list[tuple[int, str]]:
    """Libraries that write formulas store no result, or else 0 for all, and leave the work to Excel."""
    by_column = defaultdict(list)
    for tag, name, value in _FORMULA.findall(xml) if b"f>" in xml else []:
        is_empty_text = not value and not is_stale and re.search(rb"""\bt=["']str""", tag)
        column = name.rstrip(digits.encode())
        by_column[column].append((int(name.removeprefix(column)), name.decode(), b"text" if is_empty_text else value))
    found = []
    for cells in by_column.values():
        zeros = is_stale and all(value in (b"", b"0") for *_, value in cells)
        found += [(row, name) for row, name, value in cells if zeros or not value]
    return sorted(found)


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(letters[::-1]))


def _without_gaps(xml: bytes, survey: SheetSurvey) -> bytes:
    from xlsxwriter.utility import xl_col_to_name

    rows = {number: i for i, number in enumerate(survey.rows, 1)}
    columns = {number: xl_col_to_name(i).encode() for i, number in enumerate(survey.columns)}

    def moved(place: re.Match[bytes]) -> bytes:
        # Empty cells may land anywhere, since calamine passes over them.
        column = place[2] and columns.get(_column_number(place[2]), b"A")
        return b"%b%b%d" % (place[1], column, rows.get(int(place[3]), 1))

    return _PLACE.sub(moved, xml)
