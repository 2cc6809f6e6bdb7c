"""A value that means something else than its neighbours do: 365243 for "none", or a spike at 0."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.columns import Cells, differs
from rebalance.tables.rules.one_column.values import named_as_code
from rebalance.tables.rules.rule import BlendedRows, ColumnRule, in_words
from rebalance.tables.rules.sample import FEW_VALUES, Sample

MOST_AT_AN_END = 3  # such as 997, 998 and 999
Gap = tuple[int, float, float, float]  # a column's place, the value below a marker, the marker, and the one above


@dataclass(frozen=True, eq=False)
class Markers(ColumnRule):
    """Nothing is blended with a marker, and no new value falls into the gap around it."""

    gaps: Floats  # markers × (the ordinary value below, the marker, the one above)
    kind = "marker"
    refutable = False

    def __str__(self) -> str:
        markers = in_words(map(self.column.shown, self.gaps[:, 1]))
        return f"In {self.column}, {markers} {'stand' if len(self.gaps) > 1 else 'stands'} apart from the other values"

    @property
    def binds_results(self) -> bool:
        return False

    def adds_to(self, general: "Markers") -> bool:
        return not set(self.gaps[:, 1]) <= set(general.gaps[:, 1])

    def broken(self, rows: BlendedRows) -> Mask:
        broken: Mask = differs(rows[self.column], self.mended(rows)[self.column.name])
        return broken

    def mended(self, rows: BlendedRows) -> Cells:
        return {
            self.column.name: _unblended(rows[self.column], rows.near(self.column), rows.far(self.column), self.gaps)
        }


@compiled
def _unblended(new: Floats, near: Floats, far: Floats, gaps: Floats) -> Floats:
    """With the nearer parent's cell wherever a marker was blended, or a gap was entered."""
    mended = new.copy()
    for gap in range(len(gaps)):
        below, marker, above = gaps[gap]
        for i in range(len(new)):
            value, own, earlier = new[i], near[i], mended[i]
            touched = (own == marker) | (far[i] == marker) | ((below < value) & (value < above))
            mended[i] = own if touched & (value != own) & (value == value) else earlier
    return mended


def marker_gaps(sample: Sample) -> dict[int, Floats]:
    """The gaps of each column that has markers, by its place."""
    if sample.with_repeats:
        markers = sample.with_repeats.once(marker_gaps)
        return _at_ends(markers) if sample.is_crowded else markers
    places = np.flatnonzero(sample.numbers & (sample.commonest > 1) & (sample.distinct > 2))
    found = _markers(sample.levels, sample.counts, sample.distinct, sample.filled, sample.units, places)
    return {place: np.array([gap[1:] for gap in gaps]) for place, gaps in groupby(found, itemgetter(0))}


def _at_ends(markers: dict[int, Floats]) -> dict[int, Floats]:
    ends = {place: gaps[np.isinf(gaps).any(axis=1) | (gaps[:, 1] == 0)] for place, gaps in markers.items()}
    return {place: gaps for place, gaps in ends.items() if len(gaps)}


def find(sample: Sample) -> Iterator[Markers]:
    found = (Markers(sample.columns[place], gaps) for place, gaps in sample.once(marker_gaps).items())
    return (rule for rule in found if not named_as_code(rule.column))


@compiled
def _markers(levels: Floats, repeats: Ints, sizes: Ints, filled: Ints, units: Floats, places: Ints) -> list[Gap]:
    found = []
    for place in places:
        size = sizes[place]
        values, counts = levels[place, :size], repeats[place, :size]
        first = _apart(values, counts, 0, 1, units[place], filled[place])
        stop = size - _apart(values, counts, size - 1, -1, units[place], filled[place])
        for i in range(size):
            if i < first:
                found.append((place, -np.inf, values[i], values[first]))
            elif i >= stop:
                found.append((place, values[stop - 1], values[i], np.inf))
            elif _is_spike(values, counts, i, filled[place], units[place]):
                below, above = values[i - 1] if i else -np.inf, values[i + 1] if i + 1 < size else np.inf
                found.append((place, below, values[i], above))
    return found


@inlined
def _apart(values: Floats, counts: Ints, end: int, inwards: int, unit: float, rows: int) -> int:
    """How many values at this end are repeated, and lie far from the rest. A long tail's last values are not."""
    for taken in range(1, min(MOST_AT_AN_END, len(values) - 3) + 1):
        last, rest = end + inwards * (taken - 1), len(values) - taken
        if counts[last] < 2:
            break
        edge, ahead = last + inwards, min(max(rest // 10, 4), rest - 1)
        gap, spread = abs(values[edge] - values[last]), abs(values[edge + inwards * (rest * 9 // 10)] - values[edge])
        spacing = abs(values[edge + inwards * ahead] - values[edge]) / ahead
        far = gap > spread or (gap > 0.15 * spread and ((counts[last] > 2 and rest >= 20) or values[last] == 0))
        common = counts[last] >= max(5, 0.004 * rows) and rest >= 20
        if (far or common) and gap > 4 * max(spacing, unit):
            return taken
    return 0


@inlined
def _is_spike(values: Floats, counts: Ints, i: int, rows: int, unit: float) -> bool:
    if counts[i] < max(5, 0.03 * rows) or len(values) <= FEW_VALUES // 2:
        return False
    around = 0
    for j in range(max(i - 2, 0), min(i + 3, len(values))):
        around = max(around, counts[j] * (j != i))
    if 0 < i < len(values) - 1 and values[i] and counts[i] < 0.1 * rows and counts[i] < 40 * around:
        return False  # People favour round numbers, which mean no more than their neighbours.
    # Among small counts, a common 0 beside 1 and 2 is no spike.
    step = abs(values[i + 1] - values[i]) if i + 1 < len(values) else values[i] - values[i - 1]
    return bool(counts[i] >= 5 * around and (len(values) > FEW_VALUES or step > 1.5 * unit))
