"""Between a sheet's cells, their text in a record, and Arrow's values.

In a record, text is in quotes and all else is bare, so each cell can go back as the kind that it was.
"""

import datetime
import re
from decimal import Decimal
from math import isfinite
from typing import Any

import pyarrow as pa

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.cells.spelling import SHEET_ERRORS
from rebalance.tables.formats.plain import as_text

MAX_TEXT = 32_767
# What Excel holds exactly: from 1901, to the millisecond.
_MOMENT = re.compile(r"((?:19(?!00)|[2-9]\d)\d\d-\d\d-\d\d)? ?(\d\d:\d\d:\d\d(?:\.\d{3}0*)?)?")


class EveryDigit(float):
    """XlsxWriter formats numbers to 16 digits, one short of what a float can need."""

    def __format__(self, _: str) -> str:
        return repr(float(self)).removesuffix(".0")


class SheetError(str):
    """One of SHEET_ERRORS."""


def written_cell(cell: Any) -> str:
    if type(cell) is float:
        return repr(cell).removesuffix(".0")
    if type(cell) is str:
        return cell and '"' + cell.replace('"', '""') + '"'
    if error := getattr(cell, "value", None):
        return error if error in SHEET_ERRORS else "#VALUE!"  # As older versions of Excel show the newer errors.
    return repr(cell / datetime.timedelta(days=1)) if type(cell) is datetime.timedelta else str(cell)


def cell_from_record(text: str) -> Any:
    if text.startswith('"'):
        return text[1:-1].replace('""', '"')
    try:
        return _float(text)
    except ValueError:
        if text in SHEET_ERRORS:
            return SheetError(text)
        return {"True": True, "False": False, "": None}.get(text, text and _moment(text))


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
