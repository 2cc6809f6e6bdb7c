"""The fields that say how to read a table and what its columns are for."""

import codecs
import unicodedata
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from rebalance.core.relevance import Side
from rebalance.errors import InvalidInputError, listed, shown, suggestion
from rebalance.fields import Fields

Task = Literal["classification", "regression", "multilabel"]
TASKS: tuple[Task, ...] = get_args(Task)

_MARKS = {
    "comma": ",",
    "semicolon": ";",
    "tab": "\t",
    "\\t": "\t",
    "pipe": "|",
    "space": " ",
    "dot": ".",
    "point": ".",
}


def _by_name(value: object) -> object:
    return _MARKS.get(value.lower(), value.lower()) if isinstance(value, str) else value


def _delimiter(value: str) -> str:
    mark = str(_by_name(value))
    if len(mark) != 1 or not mark.isascii() or mark.isalnum() or mark in '"\r\n\0':
        raise ValueError("give one punctuation character, or comma, semicolon, tab, pipe or space")
    return mark


def _encoding(value: str) -> str:
    try:
        "a,\n".encode(value).decode(value)
    except (LookupError, ValueError):
        raise ValueError("give a text encoding such as utf-8, utf-16, cp1252 or gb18030") from None
    return codecs.lookup(value).name


def _column_and_marker(value: str) -> str:
    if not value.rpartition("=")[0]:
        raise ValueError("give a column and its marker, such as bmi=0")
    return value


def _one_or_several(value: object) -> object:
    """One target is plain text, however it was sent."""
    names = list(value) if isinstance(value, list | tuple) else [value]
    if not names or not all(isinstance(name, str) and name for name in names):
        raise ValueError("give a column's name, or several")
    return names[0] if len(set(names)) == 1 else names


def _control_points(points: list[tuple[float, float]]) -> list[tuple[float, float]]:
    points = sorted(points)
    if any(a[0] == b[0] for a, b in pairwise(points)) or not all(0 <= phi <= 1 for _, phi in points):
        raise ValueError("give each value once, with a relevance from 0 to 1, as in [[10, 0], [25, 1]]")
    return points


ControlPoints = Annotated[
    list[tuple[float, float]], Field(min_length=2, max_length=1000), AfterValidator(_control_points)
]


class ReadFields(Fields):
    header: bool | None = Field(None, description="false for a file with no header: its columns are c1, c2, ...")
    delimiter: Annotated[str, AfterValidator(_delimiter)] | None = Field(
        None, description="One character, or comma, semicolon, tab, pipe or space. Inferred by default."
    )
    decimal: Annotated[Literal[".", ","], BeforeValidator(_by_name)] | None = Field(
        None, description="The decimal mark. Inferred by default."
    )
    encoding: Annotated[str, AfterValidator(_encoding)] | None = Field(
        None, description="The text encoding, such as cp1252. Inferred by default."
    )
    missing: list[str] | None = Field(None, description="More spellings of a missing cell, in any column.")
    missing_in: list[Annotated[str, AfterValidator(_column_and_marker)]] | None = Field(
        None, description="A spelling of a missing cell in one column, such as bmi=0."
    )
    date_order: Annotated[Literal["dmy", "mdy", "ymd"], BeforeValidator(_by_name)] | None = Field(
        None, description="How to read a date such as 01/02/2024. It is never guessed."
    )
    sheet: str | None = Field(None, description="The worksheet of an xlsx file: its name, or its number from 1.")
    table_version: int | None = Field(
        None, ge=0, le=2**62, description="The version of a Delta table to read. By default, the latest."
    )
    label_case: Literal["refuse", "merge", "keep"] = Field(
        "refuse",
        description="For labels that differ only in letter case. Such categories are one, except with keep.",
    )

    blank_label: str | None = Field(
        None, min_length=1, description="Makes the rows with an empty label a class, and gives it this name."
    )
    task: Task | None = Field(
        None,
        description="regression for a target that is an amount, multilabel for a column of separated tags, and "
        "classification to take its values for classes even if they look like amounts.",
    )

    def markers(self, column: str) -> frozenset[str]:
        """What `missing` and `missing_in` add to a column's spellings of a missing cell, in lower case."""
        return frozenset(marker.strip().lower() for marker in [*(self.missing or []), *self.own_markers(column)])

    def own_markers(self, column: str) -> list[str]:
        return _markers_by_column(tuple(self.missing_in)).get(folded(column), []) if self.missing_in else []

    # Whether the columns that no field names are only carried along, so that they may hold anything.
    others_are_free: ClassVar[bool] = False

    def key_column(self) -> str | None:
        """A column that the header must hold, which tells it from the lines above it."""
        return None

    def numeric_columns(self) -> list[str]:
        """Columns that must be numbers."""
        return []

    def free_columns(self) -> list[str]:
        """Columns that may hold anything, and get a type only if that changes no cell."""
        return []


class TableFields(ReadFields):
    target: Annotated[str | list[str], BeforeValidator(_one_or_several)] = Field(
        description="The label column. For several labels, repeat it over their yes/no columns."
    )
    ignore: list[str] | None = Field(None, description="Columns to carry along, with no part in distances.")
    categorical: list[str] | None = Field(None, description="Columns to treat as categories.")
    numeric: list[str] | None = Field(None, description="Columns to treat as numbers, even if stored as text.")
    text: list[str] | None = Field(None, description="Columns to treat as free text.")
    group: str | None = Field(
        None,
        description="Rows with the same value here stay on one side of a split. By default a column that names a "
        "repeated entity, if one is found; none turns that off.",
    )
    trust: list[str] | None = Field(
        None, description="Columns that seem to give the label away, but are known before it and so count in scores."
    )
    time_column: str | None = Field(
        None, description="Splits run forward in this column, and the result is in its order."
    )

    by: list[str] | None = Field(
        None, description="Balances each subgroup of these columns by itself. No new row is blended across two."
    )
    sample_weight: str | None = Field(
        None, description="A column of existing row weights. New rows carry it, and our weights and scores use it."
    )
    relevance: Side | None = Field(
        None, description="For regression: which tail is rare. By default, each that has outliers."
    )
    relevance_points: ControlPoints | None = Field(
        None, description="For regression: your own values and their relevance, as JSON: [[10, 0], [25, 1]]."
    )
    relevance_threshold: float | None = Field(
        None, gt=0, le=1, description="For regression: values of this relevance or more are rare. 0.8 by default."
    )
    label_separator: Annotated[str, BeforeValidator(_by_name), Field(min_length=1, max_length=8)] | None = Field(
        None, description="What parts the tags in a target's cell. With task=multilabel it is inferred among | ; and ,."
    )

    @model_validator(mode="after")
    def _one_kind_of_target(self) -> Self:
        if (self.relevance or self.relevance_points or self.relevance_threshold) and self.task != "regression":
            raise ValueError("relevance, relevance_points and relevance_threshold need task=regression")
        if self.relevance_points and self.relevance not in (None, "auto"):
            raise ValueError("Give only one of relevance and relevance_points")
        if (len(self.targets) > 1 or self.label_separator) and self.task not in (None, "multilabel"):
            raise ValueError(f"task={self.task} takes one target, and no label_separator")
        return self

    @property
    def targets(self) -> list[str]:
        return [self.target] if isinstance(self.target, str) else self.target

    @property
    def has_tags(self) -> bool:
        return len(self.targets) == 1 and bool(self.task == "multilabel" or self.label_separator)

    def key_column(self) -> str:
        return self.targets[0]

    def numeric_columns(self) -> list[str]:
        amounts = self.targets if self.task == "regression" else []
        return [*(self.numeric or []), *amounts, *([self.sample_weight] if self.sample_weight else [])]

    def free_columns(self) -> list[str]:
        free = [*(self.ignore or []), *(self.categorical or []), *(self.text or [])]
        free += self.targets if self.has_tags else []
        return [*free, self.group] if self.group else free


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", " ".join(name.split())).casefold()


@lru_cache(maxsize=8)
def _markers_by_column(missing_in: tuple[str, ...]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for column, _, marker in (each.rpartition("=") for each in missing_in):
        found.setdefault(folded(column), []).append(marker)
    return found


def matching_columns(names: Sequence[str], wanted: str) -> list[str]:
    """Case and spaces matter only where two columns differ by nothing else."""
    if wanted in names:
        return [wanted]
    key = folded(wanted)
    return [name for name in names if folded(name) == key]


def find_column(names: Sequence[str], wanted: str, field: str) -> str:
    matches = matching_columns(names, wanted)
    if len(matches) > 1:
        raise InvalidInputError(
            "ambiguous_column",
            f"{field} is {shown(wanted)}, which could mean {listed(matches)}. Spell it exactly.",
        )
    if not matches:
        hint = " To name several columns, repeat the field." if "," in wanted else suggestion(wanted, names)
        raise InvalidInputError(
            "unknown_column", f"{field} is {shown(wanted)}, but the columns are {listed(names)}.{hint}"
        )
    return matches[0]
