"""Numbers as people write them: 1234.5, 1.234,50, $1,234 or 12%."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.tables.cells.plain_numbers import short_decimals, with_zeros
from rebalance.tables.cells.spelling import concatenated
from rebalance.tables.ticks import cast, from_characters, to_characters, to_ticks

Kind = Literal["integer", "long", "float"]
_TYPES = {"integer": pa.int64(), "long": pa.decimal128(38, 0), "float": pa.float64()}
_SPACES = " \u00a0\u202f"
_GROUP_MARKS = ",.'’" + _SPACES
_PREFIX = re.compile(f"[-−]?([$€£¥₹][{_SPACES}]?)")
_SUFFIX = re.compile(f"[{_SPACES}]?[%$€£]$")


@dataclass(frozen=True)
class Numbers:
    kind: Kind = "float"
    decimal: str = "."
    group: str = ""
    prefix: str = ""
    suffix: str = ""
    zero_padded: bool = False
    # These only shape new cells.
    least_decimals: int = field(default=0, compare=False)
    bare_fraction: bool = field(default=False, compare=False)
    exponents: bool = field(default=False, compare=False)

    @property
    def type(self) -> pa.DataType:
        return _TYPES[self.kind]

    @property
    def plain(self) -> bool:
        return self.decimal == "." and not (self.group or self.prefix or self.suffix)

    @property
    def pattern(self) -> str:
        whole = "[0-9]+" if self.zero_padded or self.kind == "float" else "0|[1-9][0-9]*"
        if self.group:
            mark = f"[{self.group}]"
            whole = f"[1-9][0-9]{{0,2}}(?:{mark}[0-9]{{3}})+|[1-9][0-9]?(?:{mark}[0-9]{{2}})+{mark}[0-9]{{3}}|{whole}"
        digits = f"(?:{whole})"
        if self.kind == "float":
            mark = f"[{self.decimal}]"
            digits = f"(?:(?:{digits}(?:{mark}[0-9]*)?|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?|(?i:inf|infinity))"
        prefix, suffix = ("".join(f"[{sign}]" for sign in affix) for affix in (self.prefix, self.suffix))
        return f"[-+−]?{prefix}{'-?' if prefix else ''}{digits}{suffix}"

    @cached_property
    def every_line(self) -> re.Pattern[str]:
        return re.compile(f"(?:(?>{self.pattern}\n))+")

    def parse(self, text: pa.Array) -> pa.Array:
        for mark in filter(None, (self.prefix, self.suffix, self.group)):
            text = pc.replace_substring(text, mark, "")
        if self.decimal != ".":
            text = pc.replace_substring(text, self.decimal, ".")
        text = pc.replace_substring(pc.ascii_ltrim(text, "+"), "−", "-")
        # Arrow's cast wraps a longer number around without a word.
        if self.kind == "long" and (pc.max(pc.binary_length(pc.ascii_ltrim(text, "-"))).as_py() or 0) > 38:
            raise ValueError("too many digits")
        return text.cast(self.type)

    def format(self, values: pa.Array) -> pa.Array:
        in_full = self.kind == "float" and not self.exponents
        text = _without_exponents(values) if in_full else cast(values, pa.string())
        if self.kind == "float":
            text = self._with_decimals(text)
        if self.plain:
            return text
        if self.decimal != ".":
            text = pc.replace_substring(text, ".", self.decimal)
        while self.group:
            grouped = pc.replace_substring_regex(text, "^(-?[0-9]+)([0-9]{3})", rf"\1{self.group}\2")
            if grouped.equals(text):
                break
            text = grouped
        if self.prefix:
            text = pc.replace_substring(concatenated(self.prefix, text), self.prefix + "-", "-" + self.prefix)
        return concatenated(text, self.suffix) if self.suffix else text

    def _with_decimals(self, text: pa.Array) -> pa.Array:
        if self.least_decimals and not self.exponents:
            text = from_characters(*with_zeros(*to_characters(text), self.least_decimals), valid=text.buffers()[0])
        return pc.replace_substring_regex(text, r"^(-?)0\.", r"\1.") if self.bare_fraction else text

    def styled_after(self, cells: Sequence[str]) -> "Numbers":
        if self.kind != "float":
            return self
        text, mark = "\n" + "\n".join(cells), f"[{self.decimal}]"
        fractions = re.findall(f"{mark}([0-9]+)", text)
        padded = len(fractions) == len(cells) and any(fraction.endswith("0") for fraction in fractions)
        bare = bool(re.search(f"\n-?{mark}", text)) and not re.search(f"\n-?0{mark}", text)
        decimals = min(map(len, fractions)) if padded else 0
        return replace(self, least_decimals=decimals, bare_fraction=bare, exponents="e" in text or "E" in text)


def _without_exponents(values: pa.Array) -> pa.Array:
    if values.type == pa.float64():
        numbers, valid = to_ticks(values)
        ends, digits = short_decimals(numbers.copy())
        if len(ends) > len(values):
            return from_characters(ends, digits, None if valid is None else pa.array(valid).buffers()[1])
    text = cast(values, pa.string())
    characters = text.buffers()[2]
    if characters is None or b"e" not in characters.to_pybytes():
        return text
    # Only where the plain form stays readable.
    size = pc.abs(values.cast(pa.float64()))
    chosen = pc.and_(pc.match_substring(text, "e"), pc.and_(pc.less(size, 1e21), pc.greater(size, 1e-21)))
    chosen = chosen.fill_null(False)
    spelled = [np.format_float_positional(value, trim="-") for value in values.filter(chosen).to_numpy()]
    return pc.replace_with_mask(text, chosen, pa.array(spelled, pa.string()))


def number_spellings(cells: Sequence[str], decimal: str | None, zero_padded: bool = False) -> list[Numbers]:
    """Each way in which such cells could be numbers, the plainest first."""
    prefix, suffix = _PREFIX.match(cells[0]), _SUFFIX.search(cells[0])
    text = "".join(cells)
    marks = "".join(mark for mark in _GROUP_MARKS if mark in text)
    return _spellings(marks, prefix[1] if prefix else "", suffix[0] if suffix else "", decimal, zero_padded)


@lru_cache(maxsize=256)
def _spellings(marks: str, prefix: str, suffix: str, decimal: str | None, zero_padded: bool) -> list[Numbers]:
    kinds: tuple[Kind, ...] = ("integer", "long", "float")
    return [
        Numbers(kind, mark, group, prefix, suffix, zero_padded)
        for group in ["", *marks]
        for mark in decimal or ".,"
        for kind in kinds
        # A mark that no cell has yet is the default one, or is implied by the thousands mark.
        if mark != group and (mark == (decimal or ".") or group == "." or (mark in marks and kind == "float"))
    ]
