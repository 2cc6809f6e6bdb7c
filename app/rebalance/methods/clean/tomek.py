"""Tomek links (Tomek, 1976): two rows of different classes that are each other's nearest neighbour."""

from collections.abc import Sequence

import numpy as np

from rebalance.core.neighbors.spans import Spans
from rebalance.core.plan import Plan
from rebalance.core.points import Ints
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import CleaningParams, cleaned_classes, without
from rebalance.methods.costs import SEARCH_COST, check_search
from rebalance.methods.method import Method


def tomek(data: TrainingSet, params: CleaningParams) -> Plan:
    check_search(data)
    links = tomek_links(data, params.seed)
    doomed = ends_in(links, data.labels, cleaned_classes(data.strata, params.classes, params.clean_minority))
    return Plan(without(data, doomed), details={"links": len(links)})


def tomek_links(data: TrainingSet, seed: int) -> Ints:
    """links × 2. Every link has an end outside the largest class, so the search starts from those rows."""
    spans, labels, largest = Spans(data, seed), data.labels, data.strata.largest()
    rows = np.flatnonzero(labels != largest)
    nearest = spans.neighbors(rows, 1)[:, 0]
    crossing = labels[nearest] != labels[rows]
    rows, nearest = rows[crossing], nearest[crossing]
    if not len(rows):
        return np.empty((0, 2), np.int64)
    found, place = np.unique(nearest, return_inverse=True)
    mutual = spans.neighbors(found, 1)[place, 0] == rows
    # A link between two of the smaller classes is found from both ends.
    return np.column_stack([rows, nearest])[mutual & ((labels[nearest] == largest) | (rows < nearest))]


def ends_in(links: Ints, labels: Ints, classes: Sequence[int]) -> Ints:
    return links[np.isin(labels[links], classes)]


METHOD = Method(
    "tomek",
    "clean",
    f"Drops majority rows that are mutual nearest neighbours with another class's row. {SEARCH_COST}",
    CleaningParams,
    tomek,
    streams=True,
)
