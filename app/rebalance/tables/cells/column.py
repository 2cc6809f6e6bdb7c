"""Decides one column's spelling from a sample, and revises it for each cell that does not fit."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.tables.cells.dates import Dates, date_spellings
from rebalance.tables.cells.numbers import Numbers, number_spellings
from rebalance.tables.cells.plain_numbers import plain_numbers
from rebalance.tables.cells.spelling import (
    MISSING_LABELS,
    NO_TEXT,
    USUAL_MISSING,
    Booleans,
    Spelling,
    filled_cells,
    matches,
)
from rebalance.tables.options import ReadFields
from rebalance.tables.ticks import cast, to_characters

_CODE = re.compile(r"\n[-+]?0[0-9]+\n")
_FRACTION = re.compile(r"[.,][0-9]")
_DIGIT = re.compile("[0-9]")
_COMPACT_DATES = re.compile(r"(?:(?:19|20)[0-9]{2}[01][0-9][0-3][0-9]\n)+")
_WHOLE = re.compile(r"(?:[-+]?[0-9]+\n)+")

Use = Literal["any", "number", "label", "verbatim", "text"]
_MARKERS: dict[Use, frozenset[str]] = {"label": MISSING_LABELS, "verbatim": frozenset([""]), "text": frozenset([""])}


@dataclass(frozen=True)
class Misfit:
    """Cells that a spelling cannot read."""

    cells: list[str]


class Reader(NamedTuple):
    """Turns a column's text into values. Without a spelling, it stays text."""

    spelling: Spelling | None
    extra_missing: frozenset[str] = frozenset()
    # Text for now, only because no value has been seen yet.
    expects_nothing: bool = False
    use: Use = "any"

    @property
    def markers(self) -> frozenset[str]:
        return _MARKERS.get(self.use, USUAL_MISSING) | self.extra_missing

    @property
    def plain_type(self) -> pa.DataType | None:
        """That of its values, if a cell of bare digits is just that number."""
        numbers = self.spelling
        if not isinstance(numbers, Numbers) or self.extra_missing or self.use == "verbatim":
            return None
        return numbers.type if numbers.plain and numbers.kind != "long" else None

    def read(self, text: pa.Array) -> pa.Array | Misfit:
        values = self._read(text)
        if self.use == "verbatim" and self.spelling and not isinstance(values, Misfit):
            changed = text.filter(pc.not_equal(self.spelling.format(values), pc.utf8_trim_whitespace(text)))
            return Misfit(changed[:20].to_pylist()) if len(changed) else values
        return values

    def _read(self, text: pa.Array) -> pa.Array | Misfit:
        if (kind := self.plain_type) and (values := _cast_plainly(text, kind)) is not None:
            return values
        if self.spelling is None and not self.expects_nothing:
            return self._as_text(text)
        filled = filled_cells(text, self.markers)
        if self.spelling is None:
            seen = filled.drop_null()
            return Misfit(seen[:20].to_pylist()) if len(seen) else self._as_text(text)
        misfits = filled.filter(pc.invert(matches(filled, self.spelling.pattern)))
        if len(misfits):
            return Misfit(misfits[:20].to_pylist())
        try:
            return self.spelling.parse(filled)
        except ValueError:
            return Misfit([_first_without_value(self.spelling, filled.drop_null())])

    def _as_text(self, text: pa.Array) -> pa.Array:
        if self.extra_missing:
            return pc.if_else(filled_cells(text, self.extra_missing | {""}).is_null(), NO_TEXT, text)
        filled = pc.binary_length(text).cast(pa.bool_())
        # A copy, since the text may be a slice that holds every other column's in memory.
        return pa.concat_arrays([text]) if filled.false_count == 0 else pc.if_else(filled, text, NO_TEXT)


def _cast_plainly(text: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """Most columns need no pattern: one pass reads them, and shows that it lost nothing."""
    if pa.types.is_integer(kind):  # Arrow's cast would also take 007 and 0x1F.
        ends, characters = to_characters(text)
        bounds = np.column_stack([ends[:-1], ends[1:]]).astype(np.uint32)
        return None if text.null_count else plain_numbers(characters, bounds, np.arange(len(ends)), {0: kind}).get(0)
    try:
        values = cast(text, kind)
    except pa.ArrowInvalid:
        return None
    return None if pc.is_nan(values).true_count else values


def _first_without_value(spelling: Spelling, text: pa.Array) -> str:
    while len(text) > 1:
        half = len(text) // 2
        try:
            spelling.parse(text[:half])
        except ValueError:
            text = text[:half]
        else:
            text = text[half:]
    return text[0].as_py()


@dataclass
class TextColumn:
    """What is known of a column so far."""

    name: str
    fields: ReadFields
    use: Use
    decimal: str | None
    sampled: list[str] = field(default_factory=list)
    cells: list[str] = field(default_factory=list)
    refuted: list[Spelling | None] = field(default_factory=list)

    @property
    def must_be_numeric(self) -> bool:
        return self.use == "number"

    @property
    def may_be_text(self) -> bool:
        return self.use in ("label", "verbatim", "text")

    @cached_property
    def extra_missing(self) -> frozenset[str]:
        return self.fields.markers(self.name)

    def learn(self, cells: Sequence[str]) -> None:
        markers = self.reader(None).markers
        self.cells += [cell for cell in dict.fromkeys(map(str.strip, cells)) if cell.lower() not in markers]
        self.sampled += cells

    @property
    def filled(self) -> int:
        """How many of the cells seen were not missing."""
        known = set(self.cells)
        return sum(cell.strip() in known for cell in self.sampled)

    def reader(self, spelling: Spelling | None) -> Reader:
        return Reader(spelling, self.extra_missing, not self.cells, self.use)

    @property
    def holds_codes(self) -> bool:
        """Zip codes and the like, whose leading zeros a number would lose."""
        text = "\n".join(self.cells)
        return not self.must_be_numeric and bool(_CODE.search(f"\n{text}\n")) and not _FRACTION.search(text)

    @property
    def _lines(self) -> str:
        """The cells seen, one to a line, so that one pattern can test them all. Empty if they can only be text."""
        text = "\n".join(self.cells) + "\n"
        return "" if not self.cells or text.count("\n") > len(self.cells) or self.holds_codes else text

    def best(self) -> Spelling | None:
        """The plainest spelling that reads all the cells seen."""
        text = self._lines
        if not text or self.use == "text":
            return None
        if self.use == "any" and _COMPACT_DATES.fullmatch(text) and (dates := next(self._dates(text), None)):
            return dates
        if numbers := next(self._numbers(text), None):
            return numbers.styled_after(self.cells)
        return next(self._dates(text), None) or self._booleans()

    def _numbers(self, text: str) -> Iterator[Numbers]:
        # Whole numbers too long for a decimal stay text, since a float would drop their digits.
        keeps_digits = not self.must_be_numeric and "." not in text and _WHOLE.fullmatch(text)
        for numbers in number_spellings(self.cells, self.decimal, self.must_be_numeric):
            if numbers in self.refuted or (keeps_digits and numbers.kind == "float"):
                continue
            if self.use == "label" and (numbers.group or numbers.prefix or numbers.suffix):
                continue
            if numbers.every_line.fullmatch(text):
                yield numbers

    def _dates(self, text: str) -> Iterator[Dates]:
        # Dates in a column that may be text are only believed in ISO's spelling: 20-11-45 may be a code.
        dated = _DIGIT.search(self.cells[0]) and (not self.may_be_text or re.match("[0-9]{4}-", text))
        found = date_spellings(self.cells, self.fields.date_order) if dated else []
        return (dates for dates in found if dates not in self.refuted and self.reads(dates, self.cells))

    def _booleans(self) -> Booleans | None:
        if len(self.refuted) > 2 or any(cell.lower() not in ("true", "false") for cell in self.cells):
            return None
        spelled = {cell.lower(): cell for cell in self.cells}
        # Labels that differ in case must stay visible, so a label keeps to one spelling.
        exact = {"pattern": "|".join(spelled.values())} if self.use == "label" else {}
        booleans = Booleans(spelled.get("true", "true"), spelled.get("false", "false"), **exact)
        return None if booleans in self.refuted else booleans

    def reads(self, spelling: Spelling, cells: list[str]) -> bool:
        return not isinstance(self.reader(spelling).read(pa.array(cells, pa.string())), Misfit)

    def rival(self, chosen: Spelling | None) -> Spelling | None:
        """A spelling that reads the same cells as other values: 1.234, or 01/02/2024."""
        if isinstance(chosen, Dates) and chosen.order:
            return next((dates for dates in self._dates(self._lines) if dates.order != chosen.order), None)
        if isinstance(chosen, Numbers) and self.shows_its_mark(chosen):
            other = next((n for n in self._numbers(self._lines) if n.decimal != chosen.decimal), None)
            return other and other.styled_after(self.cells)
        return None

    def shows_its_mark(self, numbers: Numbers) -> bool:
        marks = {numbers.decimal * (numbers.kind == "float"), numbers.group} & {".", ","}
        return any(mark in "".join(self.cells) for mark in marks)
