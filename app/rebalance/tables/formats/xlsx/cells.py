"""Between a sheet's cells, the hidden column and Arrow's values.

A stored cell is a letter for its kind and then its text, so that it can go back as the kind that it was.
"""

import datetime
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from math import isfinite
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.points import Mask
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.cells.spelling import SHEET_ERRORS
from rebalance.tables.formats.plain import as_text
from rebalance.tables.parts import column_of
from rebalance.tables.table import RECORD

MAX_TEXT = 32_767
NUMBER, TEXT, BOOLEAN, MOMENT, ERROR = "n", "t", "b", "m", "e"
# What Excel holds exactly: from 1901, to the millisecond.
_MOMENT = re.compile(r"((?:19(?!00)|[2-9]\d)\d\d-\d\d-\d\d)? ?(\d\d:\d\d:\d\d(?:\.\d{3}0*)?)?")


class EveryDigit(float):
    """XlsxWriter formats numbers to 16 digits, one short of what a float can need."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).removesuffix(".0")


class SheetError(str):
    """One of SHEET_ERRORS."""


@dataclass(frozen=True)
class SheetCells:
    """The text of a block's stored cells."""

    records: pa.Array

    @classmethod
    def of(cls, part: pa.Table) -> "SheetCells":
        return cls(column_of(part, RECORD))

    def ragged(self, count: int) -> Mask:
        return np.diff(self.records.offsets.to_numpy()) > count

    def columns(self, places: Sequence[int]) -> list[pa.Array]:
        return [pc.binary_replace_slice(cells, 0, 1, "") for cells in self.stored(places)]

    def stored(self, places: Sequence[int]) -> list[pa.Array]:
        firsts = self.records.offsets.to_numpy()[:-1]
        return [self.records.values.take(firsts + place) for place in places]

    def row(self, number: int) -> list[str]:
        return [cell[1:] for cell in self.records[number].as_py()]


def stored_cell(cell: Any) -> str:
    """From one of calamine's."""
    if type(cell) is float or type(cell) is int:
        return NUMBER + repr(cell).removesuffix(".0")
    if type(cell) is str:
        return cell and TEXT + cell
    if error := getattr(cell, "value", None):
        return ERROR + (error if error in SHEET_ERRORS else "#VALUE!")  # As older versions of Excel show newer errors.
    if type(cell) is datetime.timedelta:
        return stored_cell(cell / datetime.timedelta(days=1))
    return (BOOLEAN if type(cell) is bool else MOMENT) + str(cell)


def restored_cell(stored: str) -> Any:
    return _RESTORERS[stored[0]](stored[1:]) if stored else None


def cells_from_values(name: str, values: pa.Array) -> list[Any]:
    """Each value as Excel's own type where that holds it exactly, and otherwise as text."""
    kind, texts = values.type, as_text(values).to_pylist()
    if pa.types.is_boolean(kind):
        return values.to_pylist()
    if pa.types.is_floating(kind):
        return [text and _float(text) for text in texts]
    if pa.types.is_integer(kind) or pa.types.is_decimal(kind) or pa.types.is_duration(kind):
        return [text and _exact_number(text) for text in texts]
    if pa.types.is_temporal(kind):
        return [text and _moment(text) for text in texts]
    if any(text and len(text) > MAX_TEXT for text in texts):
        raise InvalidInputError(
            "cell_too_long",
            f"Column {shown(name)} has text past Excel's {MAX_TEXT:,} characters. Choose another output.",
        )
    return texts


def _float(text: str) -> EveryDigit | str:
    number = EveryDigit(text)
    return number if isfinite(number) else text


def _exact_number(text: str) -> EveryDigit | str:
    return EveryDigit(text) if len(text) < 16 or Decimal(f"{float(text):.15g}") == Decimal(text) else text


def _moment(text: str) -> Any:
    parts = _MOMENT.fullmatch(text)
    if not parts:
        return text
    return (datetime.time if not parts[1] else datetime.datetime if parts[2] else datetime.date).fromisoformat(text)


_RESTORERS: dict[str, Callable[[str], Any]] = {
    NUMBER: _float,
    TEXT: str,
    BOOLEAN: "True".__eq__,
    MOMENT: _moment,
    ERROR: SheetError,
}
