"""Any target seen as classes, for the checks that ask what a column says of the label."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from rebalance.core.points import Floats, Ints
from rebalance.tables.frame import Frame
from rebalance.tables.targets.target import Target

# A column must all but equal an amount to name so many quantiles. One that merely predicts it well does not.
LEAK_BINS, ROWS_IN_BIN = 8, 25
MOST_LABELS = 16


def quantile_bins(values: Floats, count: int) -> Ints:
    """Equal values share a bin, so some may be empty."""
    edges = np.quantile(values, np.arange(1, max(count, 2)) / max(count, 2), method="lower")
    return np.searchsorted(edges, values).astype(np.int16)


def as_classes(frame: Frame) -> Iterator[Frame]:
    """The views in which a column may give the target away: an amount's quantiles, or each label by itself."""
    if frame.task == "classification":
        yield frame
    elif frame.task == "regression":
        values = frame.amounts.values
        yield _with_classes(frame, quantile_bins(values, min(LEAK_BINS, len(values) // ROWS_IN_BIN)))
    else:
        yield from _most_even_labels(frame, MOST_LABELS)


def as_two_classes(frame: Frame) -> Frame:
    """The view in which an entity's rows agree: an amount's halves, or the most even label. Classes stay."""
    if frame.task == "regression":
        return _with_classes(frame, quantile_bins(frame.amounts.values, 2))
    return next(as_classes(frame))


def _most_even_labels(frame: Frame, count: int) -> Iterator[Frame]:
    sets = frame.label_sets
    for label in np.argsort(np.abs(sets.counts - len(sets) / 2), kind="stable")[:count].tolist():
        has = np.zeros(len(sets), np.int16)
        has[sets.rows_with(label)] = 1
        yield _with_classes(frame, has)


def _with_classes(frame: Frame, labels: Ints) -> Frame:
    names = tuple(map(str, range(int(labels.max()) + 1)))
    return replace(frame.labelled(), outcome=Target(frame.outcome.columns), labels=labels, names=names)
