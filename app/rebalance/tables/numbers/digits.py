"""The digits that a column uses. A new value keeps to them, or a model would learn those and not the class."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Ints
from rebalance.tables.ticks import Values, ticks_per_day

# Powers of ten are exact floats up to here. A value that needs more has "all" its digits.
MOST_DECIMALS = 22
ALL = MOST_DECIMALS + 1
_POWERS = 10.0 ** np.arange(ALL + 1)


# A column's style is a row of these four numbers.
DECIMALS = 0
SIGNIFICANT = 1  # not 0 where the column was printed to so many digits in all
MULTIPLE = 2  # 5 where the last digit is always 0 or 5, and otherwise 1
UNEVEN = 3  # 1 where many values have fewer decimals than chance would leave them, so no one number fits all rows
EVERY_DIGIT = (ALL, 0, 1, 0)

# Floats as float64, how far each may be from the decimal that it stands for, and the most that its digits can count.
Measured = tuple[Floats, Floats, float]


def _measured(values: Values) -> Measured:
    if values.itemsize == 8:
        return np.array(values), np.zeros(values.shape), 1e15
    # A narrow float stands for any decimal that is nearer to it than to the next float.
    slack = np.spacing(np.abs(values)).astype(np.float64) / 2
    return values.astype(np.float64), slack, 2.0 ** (np.finfo(values.dtype).nmant + 1)


def usual_styles(sample: Values, parents: Values) -> Ints:
    """What most values of each column use. A few odd ones do not set the style of all new rows.

    Here and below, values are columns × rows.
    """
    seen, own = (np.sort(values[:, :: values.shape[1] // most + 1]) for values, most in ((sample, 512), (parents, 256)))
    return _styles(_measured(seen), _measured(own), sample.itemsize < 8)


@compiled
def _styles(sample: Measured, parents: Measured, narrow: bool) -> Ints:
    styles = np.zeros((len(sample[0]), 4), np.int64)
    for column in range(len(styles)):
        values, decimals = _nonzero_distinct(sample, column)
        usual, styles[column, MULTIPLE] = 0, 1
        while len(values) and _fewer(decimals, usual + 1) <= len(values) * 4 // 5:
            usual += 1
        styles[column, DECIMALS] = usual
        # A narrow float often matches a short decimal by chance.
        if not usual or (usual == ALL and (narrow or not _too_many_short(decimals, 13, 0.1))):
            continue
        styles[column, SIGNIFICANT] = _significant_digits(values, decimals) if usual < ALL else 0
        if styles[column, SIGNIFICANT]:
            continue
        fives = usual < ALL and len(values) >= 8
        for i in range(len(values)):
            fives = fives and (decimals[i] > usual or np.rint(values[i] * _POWERS[usual]) % 5 == 0)
        chance = 0.5 if fives else 0.1
        if _too_many_short(decimals, usual, chance) or _too_many_short(
            _nonzero_distinct(parents, column)[1], usual, chance
        ):
            styles[column, UNEVEN] = 1
        elif fives:
            styles[column, MULTIPLE] = 5
    return styles


@inlined
def _nonzero_distinct(ascending: Measured, column: int) -> tuple[Floats, Ints]:
    """A column's distinct finite values other than 0, and their decimals."""
    values, slack, most = ascending
    found, decimals, count = np.empty(values.shape[1]), np.empty(values.shape[1], np.int64), 0
    for i in range(values.shape[1]):
        value = values[column, i]
        if 0 < abs(value) < np.inf and (not count or value != found[count - 1]):
            found[count], decimals[count] = value, _decimals(value, slack[column, i], most, 0)[0]
            count += 1
    return found[:count], decimals[:count]


@inlined
def _fewer(decimals: Ints, than: int) -> int:
    count = 0
    for i in range(len(decimals)):
        count += decimals[i] < than
    return count


@inlined
def _too_many_short(decimals: Ints, usual: int, chance: float) -> bool:
    """Some values end in 0 by chance. This is three deviations more than that."""
    expected = chance * len(decimals)
    return bool(_fewer(decimals, usual) > expected + 3 * np.sqrt(expected * (1 - chance)) + 1)


@inlined
def _significant_digits(values: Floats, decimals: Ints) -> int:
    """The digits that most values have in all, if their decimals differ. Otherwise 0."""
    most, by_decimals = -400, np.zeros(ALL + 1, np.int64)
    for i in range(len(values)):
        digits = decimals[i] + int(np.floor(np.log10(abs(values[i])))) + 1
        if digits > most:
            most, by_decimals[:] = digits, 0
        by_decimals[decimals[i]] += digits == most
    longest = commonest = np.int64(0)
    for count in by_decimals:
        longest, commonest = longest + count, max(commonest, count)
    shared = longest > max(0.7 * len(values), 14) and not by_decimals[ALL]
    return most if shared and commonest < 0.95 * longest else 0


@inlined
def _decimals(value: float, slack: float, most_digits: float, least: int) -> tuple[int, float]:
    """A value's decimals (no fewer than `least`), and by how much it misses them.

    0.30000000000000004 has one decimal: the rest is left over from arithmetic.
    """
    count = least
    while count < ALL and abs(value) < 2.0**52:
        whole = np.rint(value * _POWERS[count])
        missed = value - whole / _POWERS[count]
        if count and abs(whole) >= most_digits:
            return ALL, 0.0
        if abs(missed) <= slack:
            break
        if abs(missed) < 1e-15 * abs(value) and abs(whole) < 1e11:
            return count, missed
        count += 1
    return count, 0.0


class OwnDigits(NamedTuple):
    """Where single values depart from their column's style."""

    decimals: Ints
    residues: Values  # by how many of its last bits each value misses its decimals
    # For each column, whether any value has other decimals than are usual, and whether any has a residue.
    varied: Values
    missed: Values

    @classmethod
    def of(cls, values: Values, styles: Ints) -> "OwnDigits":
        decimals, residues = _own_digits(_measured(values), styles)
        return cls(decimals, residues, np.any(decimals != styles[:, DECIMALS, None], 1), np.any(residues, 1))


@compiled
def _own_digits(measured: Measured, styles: Ints) -> tuple[Ints, Values]:
    values, slack, most = measured
    decimals, residues = np.empty(values.shape, np.int8), np.zeros(values.shape, np.float32)
    for column in range(len(values)):
        least = 0 if styles[column, UNEVEN] else styles[column, DECIMALS]
        for i in range(values.shape[1]):
            decimals[column, i], missed = _decimals(values[column, i], slack[column, i], most, least)
            if missed:
                residues[column, i] = missed / np.spacing(abs(values[column, i]))
    return decimals, residues


@inlined
def round_alike(values: Floats, style: Ints) -> None:
    """In place, to the column's decimals. With nothing to look up, this runs in vector lanes."""
    power = _POWERS[style[DECIMALS]] / style[MULTIPLE]
    for i in range(len(values)):
        values[i] = _rounded(values[i], power, False)


@inlined
def round_each(values: Floats, decimals: Ints, style: Ints) -> None:
    """In place, to each value's decimals, unless the column's significant digits decide those."""
    for i in range(len(values)):
        count = decimals[i]
        if style[SIGNIFICANT]:
            count = int(min(max(style[SIGNIFICANT] - 1 - np.floor(np.log10(abs(values[i]) + 1e-300)), 0), ALL))
        if count < ALL:
            # In an uneven column it is to have just its parent's decimals, and a last 0 would drop one.
            values[i] = _rounded(values[i], _POWERS[count] / style[MULTIPLE], style[UNEVEN] > 0 and count > 0)


@inlined
def _rounded(value: float, power: float, no_last_zero: bool) -> float:
    whole = np.rint(value * power)
    if no_last_zero and whole % 10 == 0:
        whole += -1 if value * power < whole else 1
    return whole / power + 0.0 if abs(whole) < 2.0**52 else value  # Adding zero turns -0.0 into 0.0.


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
