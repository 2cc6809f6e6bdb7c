"""A spelling reads a column's text as values, and writes values back as such text."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import pyarrow as pa
import pyarrow.compute as pc

SHEET_ERRORS = frozenset(["#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"])
_SIGNS = frozenset(["none", "-", "--", "–", "—", "."])
# These mean "missing" only in a column that is otherwise not text: NA is also Namibia.
USUAL_MISSING = _SIGNS.union(
    ["", "?", "na", "n/a", "n.a.", "#na", "<na>", "nan", "-nan", "nat", "null", "\\n"], map(str.lower, SHEET_ERRORS)
)
# As labels, the other markers are likelier to be classes: none, or - beside +.
MISSING_LABELS = USUAL_MISSING - _SIGNS
NO_TEXT = pa.nulls(1, pa.string())[0]


class Spelling(Protocol):
    @property
    def pattern(self) -> str:
        """Matches each cell that it can read, in both Python's syntax and RE2's."""

    def parse(self, text: pa.Array) -> pa.Array:
        """From trimmed cells that match. Raises ValueError for one that has no value, such as 30 February."""

    def format(self, values: pa.Array) -> pa.Array: ...


@dataclass(frozen=True)
class Booleans:
    true: str = "true"
    false: str = "false"
    pattern: str = "(?i:true|false)"

    def parse(self, text: pa.Array) -> pa.Array:
        return pc.equal(pc.utf8_lower(text), "true")

    def format(self, values: pa.Array) -> pa.Array:
        return pc.if_else(values, self.true, self.false)


def matches(text: pa.Array, pattern: str) -> pa.Array:
    return pc.match_substring_regex(text, f"^(?:{pattern})$")


def filled_cells(text: pa.Array, markers: frozenset[str]) -> pa.Array:
    """Trimmed, with nulls for the missing markers."""
    text = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.utf8_lower(text), pa.array(markers, pa.string())), NO_TEXT, text)


def concatenated(*parts: pa.Array | str, between: str = "") -> pa.Array:
    pieces = [_scalar(part) if isinstance(part, str) else part for part in (*parts, between)]
    return pc.call_function("binary_join_element_wise", pieces)


# Left to Arrow, making these takes longer than joining a short column.
_scalar = lru_cache(maxsize=256)(pa.scalar)
