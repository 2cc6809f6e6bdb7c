"""Column by column, the rows that one class gained or lost against those that it kept."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from rebalance.report.changes import Changes, Fate
from rebalance.report.wording import end_figures
from rebalance.tables.features.encoding import Features
from rebalance.tables.formats.plain import as_text
from rebalance.tables.numbers.reading import NumericFeature, unscaled_numbers
from rebalance.tables.parts import column_of

SAMPLE_ROWS, MOST_COLUMNS, MOST_LEVELS = 5000, 24, 5
FEWEST_BINS, MOST_BINS = 5, 24


@dataclass(frozen=True)
class Histogram:
    name: str
    # Each bin's share of its rows, with the tallest of both at 1.
    kept: list[float]
    changed: list[float]
    low: str
    high: str


@dataclass(frozen=True)
class Levels:
    name: str
    shares: list[tuple[str, float, float]]  # a level, and its share of the kept and of the changed rows


@dataclass(frozen=True)
class Distributions:
    label: str
    fate: Fate
    histograms: list[Histogram]
    levels: list[Levels]
    columns_left_out: int


def distributions(changes: Changes, features: Features, names: tuple[str, ...], fate: Fate) -> Distributions | None:
    """For the class that has the most rows on both sides, since a handful has no shape to compare."""
    label = int(np.minimum(changes[fate].counts, changes["kept"].counts).argmax())
    if not (
        changes[fate].counts[label] and changes["kept"].counts[label] and (features.numeric or features.categories)
    ):
        return None
    categories = [each.name for each in features.categories][: max(MOST_COLUMNS - len(features.numeric), 8)]
    numeric = features.numeric[: MOST_COLUMNS - len(categories)]
    columns = [each.name for each in numeric] + categories
    kept, changed = (changes[each].sample({label: SAMPLE_ROWS}, columns)[0] for each in ("kept", fate))
    histograms = [found for feature in numeric if (found := _histogram(feature, kept, changed))]
    levels = [_levels(name, kept, changed) for name in categories]
    left_out = len(features.numeric) + len(features.categories) - len(histograms) - len(levels)
    return Distributions(names[label], fate, histograms, levels, left_out)


def _histogram(feature: NumericFeature, kept: pa.Table, changed: pa.Table) -> Histogram | None:
    both = pa.concat_tables([kept.select([feature.name]), changed.select([feature.name])])
    values = unscaled_numbers(both, [feature])[0] / 2  # Or the distance between the ends could overflow.
    known = np.flatnonzero(np.isfinite(values))
    if not len(known):
        return None
    # The ends are real cells, so that a date or a decimal is labelled as one. The outer 0.5% join the end bins.
    ranked = known[np.argsort(values[known])]
    ends = ranked[[len(ranked) // 200, -1 - len(ranked) // 200]]
    low, high = values[ends]
    distinct = len(np.unique(values[known].clip(low, high)))
    bins = min(int(np.clip(1.5 * np.sqrt(min(len(kept), len(changed))), FEWEST_BINS, MOST_BINS)), distinct)

    def shares(part: np.ndarray) -> np.ndarray:
        part = part[np.isfinite(part)].clip(low, high)
        return np.histogram((part - low) / (high - low or 1), bins, (0, 1))[0] / max(len(part), 1)

    heights = np.array([shares(values[: len(kept)]), shares(values[len(kept) :])])
    kept_heights, changed_heights = (heights / heights.max()).round(3).tolist()
    low_text, high_text = _end_labels(feature.numbers(both).take(ends))
    below, above = "≤ " * bool(values[ranked[0]] < low), "≥ " * bool(values[ranked[-1]] > high)
    return Histogram(feature.name, kept_heights, changed_heights, below + low_text, above + high_text)


def _end_labels(cells: pa.Array) -> list[str]:
    return end_figures(*cells.to_pylist()) if pa.types.is_floating(cells.type) else list(as_text(cells).to_pylist())


def _levels(name: str, kept: pa.Table, changed: pa.Table) -> Levels:
    in_kept, in_changed = (Counter(as_text(column_of(part, name)).to_pylist()) for part in (kept, changed))
    shares = [
        (level or "(missing)", in_kept[level] / len(kept), in_changed[level] / len(changed))
        for level in in_kept | in_changed
    ]
    shares.sort(key=lambda each: -each[1] - each[2])
    if len(shares) > MOST_LEVELS:
        rest = shares[MOST_LEVELS - 1 :]
        shares[MOST_LEVELS - 1 :] = [(f"{len(rest):,} more", sum(e[1] for e in rest), sum(e[2] for e in rest))]
    return Levels(name, shares)
