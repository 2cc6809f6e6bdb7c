"""The strata that a method balances, and how many rows each should end with.

A method never sees the target, only each row's stratum. `tables/targets` says which that is.
"""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Decimal
from itertools import chain

import numpy as np

from rebalance.core.points import Ints
from rebalance.core.runtime import current, warn
from rebalance.errors import InvalidInputError, TooLargeError, listed, shown, suggestion

# A class below this size is too thin to be the measure of all the others.
SIZEABLE = 6
_PLAIN_NUMBER = re.compile(r"\+?(-?(?:0|[1-9][0-9]*))(?:\.0*|(\.[0-9]*[1-9])0*)?")


def canonical_label(text: str) -> str:
    """Surrounding spaces, Unicode form and `1` against `1.0` do not make another class."""
    text = unicodedata.normalize("NFC", text.strip())
    number = _PLAIN_NUMBER.fullmatch(text)
    return number[1] + (number[2] or "") if number else text


def times(count: int, factor: float, divisor: float = 1) -> int:
    """count × factor ÷ divisor in decimal, halves up: 0.29 × 50 is 14.5, so 15."""
    exact = int(count) * Decimal(repr(float(factor))) / Decimal(repr(float(divisor)))
    return int(exact.to_integral_value(ROUND_HALF_UP))


def check_result_rows(rows: int) -> None:
    limit = current().limits.max_result_rows
    if rows > limit:
        raise TooLargeError(
            "result_too_large",
            f"The result would have {Decimal(rows):,.9g} rows, and the limit is {limit:,}. "
            "Lower n, ratio, counts or bags.",
        )


@dataclass(frozen=True)
class Strata:
    """A stratum is an index into `names`. A part of a table may have no rows of some."""

    names: tuple[str, ...]
    counts: Ints

    def by_name(self) -> dict[str, int]:
        return {name: int(count) for name, count in zip(self.names, self.counts, strict=True) if count}

    def present(self) -> list[int]:
        return np.flatnonzero(self.counts).tolist()

    def find(self, label: str, field: str) -> int:
        """The class that a user's label means. Letter case matters only where it must."""
        wanted = canonical_label(label)
        loosely = {wanted.casefold(), canonical_label(label.replace(",", "."))}
        matches = [c for c in self.present() if self.names[c] == wanted] or [
            c for c in self.present() if self.names[c].casefold() in loosely
        ]
        if len(matches) != 1:
            raise InvalidInputError(
                "unknown_class",
                f"{field} names the class {shown(label)}, but the classes are {listed(self.by_name())}."
                + suggestion(label, self.names),
            )
        return matches[0]

    def largest(self) -> int:
        return int(self.counts.argmax())

    def smallest(self, *, named: Container[int] = (), warn_of_strays: bool = True) -> int:
        """The minority class. Stray classes are passed over while there is a better one, unless named."""
        largest = self.largest()
        others = sorted((c for c in self.present() if c != largest), key=lambda c: self.counts[c])
        smaller = [c for c in others if self.counts[c] < self.counts[largest]]
        chosen = next(
            chain(
                (c for c in smaller if self.counts[c] >= SIZEABLE or c in named),
                (c for c in others if self.counts[c] > 1),
                [*others, largest],
            )
        )
        strays = [self.names[c] for c in others if self.counts[c] < self.counts[chosen]]
        if strays and warn_of_strays:
            warn(
                "stray_classes",
                f"Too few rows to count as the smallest class, and left alone: {listed(strays)}. "
                f"{shown(self.names[chosen])} stands as the smallest.",
            )
        return chosen

    def chosen(self, labels: Iterable[str] | None) -> list[int]:
        """The classes that the `classes` field names, or all."""
        return sorted({self.find(label, "classes") for label in labels}) if labels else self.present()

    def raised(
        self,
        ratio: float | None = None,
        counts: Mapping[str, int] | None = None,
        labels: Iterable[str] | None = None,
        n: float | None = None,
    ) -> dict[int, int]:
        """How many rows to add to each class that needs any."""
        largest = self.largest()
        if counts is not None:
            wanted = self._asked(counts, labels, grows=True)
        elif n is not None:
            acted_on = [c for c in self.chosen(labels) if labels or c != largest]
            wanted = {c: int(self.counts[c]) + times(self.counts[c], n) for c in acted_on}
        else:
            wanted = dict.fromkeys(self.chosen(labels), times(self.counts[largest], ratio or 1))
        added = {c: final - int(self.counts[c]) for c, final in wanted.items() if final > self.counts[c]}

        single = [c for c in added if self.counts[c] == 1 and counts is None and not labels]
        if single:
            warn(
                "single_row_classes",
                f"Left alone, having one row each: {listed(self.names[c] for c in single)}. "
                "Name them in classes or counts to have that row repeated.",
            )
        added = {c: rows for c, rows in sorted(added.items()) if c not in single}
        check_result_rows(int(self.counts.sum()) + sum(added.values()))
        return added

    def lowered(
        self,
        ratio: float | None = None,
        counts: Mapping[str, int] | None = None,
        labels: Iterable[str] | None = None,
    ) -> dict[int, int]:
        """How many rows to keep of each class that has too many."""
        if counts is not None:
            wanted = self._asked(counts, labels, grows=False)
        else:
            smallest = self.smallest(named=self.chosen(labels) if labels else ())
            wanted = dict.fromkeys(self.chosen(labels), times(self.counts[smallest], 1, ratio or 1))
        return {c: final for c, final in sorted(wanted.items()) if final < int(self.counts[c])}

    def _asked(self, counts: Mapping[str, int], labels: Iterable[str] | None, grows: bool) -> dict[int, int]:
        allowed, wanted = self.chosen(labels), {}
        for label, final in counts.items():
            c = self.find(label, "counts")
            has = int(self.counts[c])
            if c in wanted or c not in allowed:
                problem = "twice" if c in wanted else "but classes leaves it out"
                raise InvalidInputError("invalid_counts", f"counts names {shown(label)} {problem}.")
            if final < has if grows else final > has:
                raise InvalidInputError(
                    "invalid_counts",
                    f"counts asks for {final:,} rows of {shown(label)}, which has {has:,}, but this method "
                    f"only {'adds' if grows else 'removes'} rows. counts gives final sizes.",
                )
            wanted[c] = final
        return wanted
