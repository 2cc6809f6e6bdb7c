"""A sample of the rows, flattened onto its two main directions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rebalance.core.points import Floats, Points
from rebalance.report.changes import FATES, Changes, Fate
from rebalance.tables.features.encoding import Features

# Shared in proportion to size, and beside that equally, so that a rare class is still seen.
PROPORTIONAL_DOTS, EQUAL_DOTS = 1600, 800
MOST_COLUMNS, MOST_LEVELS, FOLDED_AXES = 200, 100, 512
# Class colours are the style sheet's c0 to c8, and c9 for all further classes.
COLOURS = 9
WIDTH, HEIGHT, MARGIN = 440, 330, 10


@dataclass(frozen=True)
class Dot:
    x: float
    y: float
    fate: Fate
    colour: int


@dataclass(frozen=True)
class Projection:
    dots: list[Dot]  # the commonest kinds first, so that the rare are drawn on top
    legend: list[tuple[str, int]]
    rows: int  # that the dots stand for
    columns: int
    axes: int
    explained: float  # the share of the variance that the two directions hold


def project(changes: Changes, features: Features, names: tuple[str, ...]) -> Projection:
    features = features.first(MOST_COLUMNS)
    columns = features.names
    counts = np.array([changes[fate].counts for fate in FATES])
    quotas = np.ceil(counts * PROPORTIONAL_DOTS / counts.sum()).astype(int) + EQUAL_DOTS // np.count_nonzero(counts)
    samples = {
        fate: changes[fate].sample(dict(enumerate(quota.tolist())), columns)
        for fate, quota in zip(FATES, quotas, strict=True)
        if changes[fate].counts.any()
    }
    points = Points.concatenate([features.points(part) for part, _ in samples.values()])
    kinds = [(fate, label) for fate, (_, labels) in samples.items() for label in labels.tolist()]
    numbers = _as_numbers(points)
    places, explained = _main_directions(numbers, np.array([fate != "new" for fate, _ in kinds]))

    coloured = _coloured_classes(counts)
    colour_of = {label: colour for colour, label in enumerate(coloured)}
    xs, ys = _fitted(places[:, 0], WIDTH), _fitted(places[:, 1], HEIGHT)
    order = np.argsort([-counts[FATES.index(fate), label] for fate, label in kinds], kind="stable")
    dots = [Dot(xs[i], ys[i], kinds[i][0], colour_of.get(kinds[i][1], COLOURS)) for i in order]
    legend = [(names[label], colour) for label, colour in colour_of.items()]
    if len(names) > COLOURS:
        legend.append((f"{len(names) - COLOURS:,} more", COLOURS))
    return Projection(dots, legend, int(counts.sum()), len(columns), numbers.shape[1], explained)


def _coloured_classes(counts: np.ndarray) -> list[int]:
    """The largest class, which takes the quietest colour, and then those that changed most."""
    kept, removed, new = counts
    largest = int((kept + removed).argmax())
    by_change = np.lexsort((kept, -(removed + new))).tolist()
    return [largest, *(label for label in by_change if label != largest)][:COLOURS]


def _as_numbers(points: Points) -> Floats:
    """A column for each common level, sized so that a mismatch is as far as the methods take it to be."""
    levels, counts = np.unique(points.codes, return_counts=True)
    common = levels[np.argsort(-counts, kind="stable")[:MOST_LEVELS]]
    marks = [(points.codes == level).any(axis=1) * points.weight / np.sqrt(2) for level in common]
    # Standardised, so this keeps a few far outliers from deciding the directions.
    points = points.clipped(6)
    return np.column_stack([points.numbers if points.sparse is None else _folded(points.sparse.matrix), *marks])


def _folded(matrix: Any) -> Floats:
    """Sparse axes share a few dense ones, each with a random sign, which keeps distances on average."""
    entries, folded = matrix.tocoo(), np.zeros((matrix.shape[0], min(matrix.shape[1], FOLDED_AXES)))
    signs = np.random.default_rng(0).choice([-1.0, 1.0], matrix.shape[1])
    np.add.at(folded, (entries.row, entries.col % FOLDED_AXES), entries.data * signs[entries.col])
    return folded


def _main_directions(numbers: Floats, is_original: np.ndarray) -> tuple[Floats, float]:
    """Principal components of the original rows."""
    centred = numbers - numbers[is_original].mean(axis=0)
    _, spreads, directions = np.linalg.svd(centred[is_original], full_matrices=False)
    places = centred @ directions[:2].T
    if places.shape[1] < 2:  # One column is a line, which is spread out so that its dots can be told apart.
        places = np.column_stack([places, np.random.default_rng(0).random(len(places))])
    variances = spreads**2
    return places, float(variances[:2].sum() / (variances.sum() or 1))


def _fitted(values: Floats, length: int) -> list[float]:
    """Rows far outside the bulk are drawn at the edge."""
    low, high = np.quantile(values, [0.01, 0.99])
    slack = (high - low) / 4 or np.inf
    low, high = max(low - slack, values.min()), min(high + slack, values.max())
    shares = ((values - low) / (high - low)).clip(0, 1) if high > low else np.full(len(values), 0.5)
    return (MARGIN + shares * (length - 2 * MARGIN)).round(1).tolist()
