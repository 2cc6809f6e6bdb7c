"""The digits that a column uses. A new value keeps to them, or a model would learn those and not the class."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints
from rebalance.tables.ticks import Values, ticks_per_day

# Powers of ten are exact floats up to here. A value that needs more has "all" its digits.
MOST_DECIMALS = 22
ALL = MOST_DECIMALS + 1
_POWERS = 10.0 ** np.arange(ALL + 1)


@dataclass(frozen=True)
class Digits:
    decimals: int = ALL
    significant: int | None = None  # set where the column was printed to so many digits in all
    multiple: int = 1  # 5 where the last digit is always 0 or 5
    # Many values have fewer decimals than chance would leave them, so no one number fits all rows.
    uneven: bool = False


def usual_digits(sample: Values, parents: Values) -> Digits:
    """What most values of a column use. A few odd ones do not set the style of all new rows."""
    values = _telling(sample[:: len(sample) // 512 + 1])
    if not len(values):
        return Digits(0)
    decimals = decimals_of(values, 0)[0]
    usual = int(np.sort(decimals)[len(values) * 4 // 5])
    # A narrow float often matches a short decimal by chance.
    if usual == ALL and (values.itemsize < 8 or not _too_many_short(decimals, 13)):
        return Digits()
    if not usual:
        return Digits(0)
    if usual < ALL and (significant := _significant_digits(values, decimals)):
        return Digits(usual, significant)
    fives = usual < ALL and len(values) >= 8 and not (np.rint(values[decimals <= usual] * _POWERS[usual]) % 5).any()
    own = decimals_of(_telling(parents[:: len(parents) // 256 + 1]), 0)[0]
    if any(_too_many_short(each, usual, chance=0.5 if fives else 0.1) for each in (decimals, own)):
        return Digits(usual, uneven=True)
    return Digits(usual, multiple=5 if fives else 1)


def _telling(values: Values) -> Values:
    distinct = np.unique(values)
    return distinct[np.isfinite(distinct) & (distinct != 0)]


def _too_many_short(decimals: Ints, usual: int, chance: float = 0.1) -> bool:
    """Some values end in 0 by chance. This is three deviations more than that."""
    expected = chance * len(decimals)
    return bool(np.count_nonzero(decimals < usual) > expected + 3 * (expected * (1 - chance)) ** 0.5 + 1)


def _significant_digits(values: Values, decimals: Ints) -> int | None:
    digits = decimals + np.floor(np.log10(np.abs(values, dtype=np.float64))).astype(np.int64) + 1
    longest = decimals[digits == digits.max()]
    shared = len(longest) > max(0.7 * len(values), 14) and longest.max() < ALL
    return int(digits.max()) if shared and np.bincount(longest).max() < 0.95 * len(longest) else None


def decimals_of(values: Values, least: int) -> tuple[Ints, Floats]:
    """Each value's decimals (no fewer than `least`), and by how much it misses them.

    0.30000000000000004 has one decimal: the rest is left over from arithmetic.
    """
    numbers = values.astype(np.float64)
    if values.itemsize == 8:
        return _decimals(numbers, np.zeros(len(values)), 1e15, least)
    # A narrow float stands for any decimal that is nearer to it than to the next float.
    slack = np.spacing(np.abs(values)).astype(np.float64) / 2
    return _decimals(numbers, slack, 2.0 ** (np.finfo(values.dtype).nmant + 1), least)


@compiled
def _decimals(values: Floats, slack: Floats, most_digits: float, least: int) -> tuple[Ints, Floats]:
    decimals, residue = np.full(len(values), least), np.zeros(len(values))
    for i, value in enumerate(values):
        count = least
        while count < ALL and abs(value) < 2.0**52:
            whole = np.rint(value * _POWERS[count])
            missed = value - whole / _POWERS[count]
            if count and abs(whole) >= most_digits:
                count = ALL
            elif abs(missed) <= slack[i]:
                break
            elif abs(missed) < 1e-15 * abs(value) and abs(whole) < 1e11:
                residue[i] = missed
                break
            else:
                count += 1
        decimals[i] = count
    return decimals, residue


def rounded(values: Floats, decimals: Ints | int, digits: Digits) -> Floats:
    if digits.significant:
        magnitude = np.floor(np.log10(np.abs(values) + 1e-300))
        decimals = np.clip(digits.significant - 1 - magnitude, 0, ALL).astype(np.int64)
    elif isinstance(decimals, int) and decimals == ALL:
        return values
    power = _POWERS[decimals] / digits.multiple
    exact = values * power
    whole = np.rint(exact)
    if digits.uneven:  # It is to have just its parent's decimals, and a last 0 would drop one.
        whole += np.where(exact < whole, -1, 1) * ((whole % 10 == 0) & (decimals > 0))
    result = whole / power + 0.0  # Adding zero turns -0.0 into 0.0.
    if isinstance(decimals, int) and np.abs(whole).max(initial=0) < 2.0**52:
        return result
    return np.where((decimals == ALL) | ~(np.abs(whole) < 2.0**52), values, result)


def usual_step(ticks: Values, kind: pa.DataType) -> int:
    """The ticks between neighbouring values: a day for timestamps at midnight, a cent for money."""
    day = ticks_per_day(kind)
    if pa.types.is_decimal(kind):
        steps = [10**power for power in range(kind.scale, 0, -1)]
    else:
        steps = [day, day // 24, day // 1440, *(day // 86400 // 10**power for power in range(10))]
    steps = [step for step in steps if step > 1]
    if not steps or pa.types.is_date64(kind):
        return day
    common = int(np.gcd.reduce(ticks.astype(object), initial=0))
    return next((step for step in steps if common % step == 0), 1)
