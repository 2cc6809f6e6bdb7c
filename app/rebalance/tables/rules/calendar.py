"""The parts of a date, and the ways to pack them into a whole number. Dates are seconds since 1970."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np

from rebalance.core.points import Floats
from rebalance.tables.rules.columns import DAY


def _calendar(seconds: Floats, unit: str, within: str | None = None) -> Floats:
    """The days, months or years since 1970, or since the month or the year began."""
    days = np.floor(np.nan_to_num(seconds) / DAY).astype(np.int64).astype("M8[D]")
    counted = days.astype(f"M8[{unit}]")
    since = days.astype(f"M8[{within}]") if within else np.zeros(1, f"M8[{unit}]")
    return np.where(np.isnan(seconds), np.nan, (counted - since).astype(np.float64))


# Each takes a date, in seconds.
DATE_PARTS: dict[str, Callable[[Floats], Floats]] = {
    "year": lambda seconds: _calendar(seconds, "Y") + 1970,
    "quarter": lambda seconds: _calendar(seconds, "M", "Y") // 3 + 1,
    "month": lambda seconds: _calendar(seconds, "M", "Y") + 1,
    "week": lambda seconds: _calendar(seconds + (3 - (seconds // DAY + 3) % 7) * DAY, "D", "Y") // 7 + 1,
    "day": lambda seconds: _calendar(seconds, "D", "M") + 1,
    "day_of_year": lambda seconds: _calendar(seconds, "D", "Y") + 1,
    "year_month": lambda seconds: (_calendar(seconds, "Y") + 1970) * 100 + _calendar(seconds, "M", "Y") + 1,
    "weekday": lambda seconds: (seconds // DAY + 3) % 7 + 1,
    "hour": lambda seconds: seconds % DAY // 3600,
    "minute": lambda seconds: seconds % 3600 // 60,
}
_FIELDS = {"YYYY": "year", "YY": "year", "MM": "month", "DD": "day", "DDD": "day_of_year", "hh": "hour", "mm": "minute"}
_SECONDS = {"DD": DAY, "DDD": DAY, "hh": 3600, "mm": 60, "ss": 1}
FIRST_YEAR, LAST_YEAR = 1800, 2200


@dataclass(frozen=True)
class Packing:
    layout: str
    chance: float  # that a number among valid ones is valid too

    @cached_property
    def fields(self) -> list[str]:
        return ["".join(letters) for _, letters in groupby(self.layout)]

    def moments(self, values: Floats) -> Floats:
        """NaN for a number that is no date. An invalid field spills into the next, so packing again shows it."""
        digits, rest = {}, np.nan_to_num(values)
        for field in reversed(self.fields):
            rest, digits[field] = np.divmod(rest, 10 ** len(field))
        years = digits.get("YYYY", digits.get("YY", rest * 0) + 2000).clip(FIRST_YEAR, LAST_YEAR)
        months = ((years - 1970) * 12 + digits.get("MM", 1) - 1).astype(np.int64)
        seconds = months.astype("M8[M]").astype("M8[s]").astype(np.float64)
        for field in digits.keys() & _SECONDS:
            seconds += (digits[field] - (field[0] == "D")) * _SECONDS[field]
        return np.where(self.packed(seconds) == values, seconds, np.nan)

    def packed(self, seconds: Floats) -> Floats:
        values = np.zeros(len(seconds))
        for field in self.fields:
            part = seconds % 60 // 1 if field == "ss" else DATE_PARTS[_FIELDS[field]](seconds)
            values = values * 10 ** len(field) + part % 10 ** len(field)
        return values


_CHANCES = {"YYYYMM": 0.12, "YYMM": 0.12, "YYYYDDD": 0.37, "MMDD": 0.31, "hhmm": 0.6}
_CHANCES |= dict.fromkeys(["YYYYMMDD", "MMDDYYYY", "DDMMYYYY", "YYMMDD", "MMDDYY", "DDMMYY"], 0.04)
_CHANCES |= dict.fromkeys(["YYYYMMDDhh", "YYYYMMDDhhmm", "YYYYMMDDhhmmss"], 0.01) | {"hhmmss": 0.36}
# Of several that fit a column, the first is taken.
PACKINGS = {layout.lower(): Packing(layout, chance) for layout, chance in _CHANCES.items()}
