"""Dates that keep to certain days: working days, or the first or the last of a month."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import log

import numpy as np

from rebalance.core.points import Floats, Mask
from rebalance.tables.rules.calendar import DATE_PARTS
from rebalance.tables.rules.columns import DAY
from rebalance.tables.rules.rule import BlendedRows, ColumnRule, in_words
from rebalance.tables.rules.sample import Sample

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
# Each cycle's length in days, and by how many days a date is moved first: a month's last day is before a first.
CYCLES = (("weekday", 7, 0), ("day", 31, 0), ("day", 31, 1))


@dataclass(frozen=True, eq=False)
class Days(ColumnRule):
    part: str
    ahead: int
    allowed: Floats
    kind = "days"

    def __str__(self) -> str:
        if self.part == "weekday":
            return f"{self.column} is a {in_words((WEEKDAYS[int(day) - 1] for day in self.allowed), 'or')}"
        days = in_words((f"{day:.0f}" for day in self.allowed), "or")
        return f"{self.column} is {'the day before' if self.ahead else 'on'} day {days} of a month"

    def broken(self, rows: BlendedRows) -> Mask:
        return self._is_off(rows[self.column])

    def replacements(self, rows: BlendedRows) -> Floats:
        """The next allowed day towards the nearer parent's."""
        dates, near = rows[self.column], rows.near(self.column)
        while (off := self._is_off(dates) & (np.abs(near - dates) > DAY)).any():
            dates = dates + off * np.sign(near - dates) * DAY
        return np.where(self._is_off(dates), near, dates)

    def _is_off(self, dates: Floats) -> Mask:
        off: Mask = ~np.isin(DATE_PARTS[self.part](dates + self.ahead * DAY), self.allowed) & (dates == dates)
        return off


def find(sample: Sample) -> Iterator[Days]:
    for column in sample.dates:
        days = np.unique(sample.cells[column.name] // DAY) * DAY
        days = days[days == days]
        for part, length, ahead in CYCLES:
            allowed = np.unique(DATE_PARTS[part](days + ahead * DAY))
            few = len(allowed) < 7 and (part == "weekday" or len(allowed) < 3)
            if few and len(days) * log(length / len(allowed)) >= sample.needed(length**2):
                yield Days(column, part, ahead, allowed)
                break
