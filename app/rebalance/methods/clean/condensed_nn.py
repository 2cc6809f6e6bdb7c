"""Condensed nearest neighbour (Hart, 1968): keep a majority row only if the rows kept so far misclassify it."""

import numpy as np
from pydantic import Field

from rebalance.core.compiled import compiled
from rebalance.core.dataset import Dataset
from rebalance.core.neighbors.ranking import NO_ROW, Neighbors, offer
from rebalance.core.neighbors.search import neighbors_among
from rebalance.core.plan import Plan, class_rng
from rebalance.core.points import Floats, Ints, Mask, Points, squared_distance
from rebalance.core.runtime import current
from rebalance.methods.clean.cleaning import cleaned_classes, opposing_rows
from rebalance.methods.costs import check_class_pairs
from rebalance.methods.method import ClassParams, Method, NeighborCount

MOST_PAIRS = 2 * 10**11
CHUNK = 2048


class CondensingParams(ClassParams):
    k: NeighborCount = Field(1, description="How many of the kept rows vote on a row's class.")
    start_rows: int = Field(1, ge=1, le=10**9, description="How many random rows of each class are kept to begin with.")


def condensed_nn(data: Dataset, params: CondensingParams) -> Plan:
    check_class_pairs(data, MOST_PAIRS)
    points, keep, passes = data.points(), np.ones(len(data), bool), {}
    for label in cleaned_classes(data.classes, params.classes):
        rows, stored = data.rows_of(label), first_store(data, label, params)
        name = data.classes.names[label]
        passes[name] = 1
        # With one voter a row once right stays right, since only its own class is ever added.
        while _absorb(points, data.labels, rows[~stored[rows]], stored, params.k) and params.k > 1:
            passes[name] += 1
        keep[rows] = stored[rows]
    return Plan(keep, details={"passes": passes})


def first_store(data: Dataset, label: int, params: CondensingParams) -> Mask:
    """The minority, and a few random rows of this class."""
    rows, stored = data.rows_of(label), np.zeros(len(data), bool)
    stored[opposing_rows(data, label)] = True
    stored[class_rng(params.seed, label).choice(rows, min(params.start_rows, len(rows)), replace=False)] = True
    return stored


def _absorb(points: Points, labels: Ints, rows: Ints, stored: Mask, k: int) -> bool:
    """One pass over the rows, storing each that is misclassified. Whether any was.

    A chunk of rows is searched against the store at once, leaving only its own additions to go one by one.
    """
    before = stored.sum()
    for start in range(0, len(rows), CHUNK):
        chunk, store = rows[start : start + CHUNK], np.flatnonzero(stored)
        near = neighbors_among(points[chunk], points[store], k)
        found = Neighbors.none_yet(np.full(len(chunk), np.inf), k)
        found.merge(Neighbors(store[near.rows], near.squared))
        table = points.numbers, points.codes, labels
        stored[_misclassified_in_turn(table, points.weight**2, chunk, found.rows, found.squared)] = True
        current().check_in()
    return bool(stored.sum() > before)


@compiled
def _misclassified_in_turn(
    table: tuple[Floats, Ints, Ints], mismatch: float, chunk: Ints, found: Ints, squared: Floats
) -> Ints:
    numbers, codes, labels = table
    added, count = np.empty(len(chunk), np.int64), 0
    for query, row in enumerate(chunk):
        for other in added[:count]:
            distance = squared_distance(numbers, codes, row, numbers, codes, other, mismatch)
            if distance <= squared[query, -1]:
                offer(found, squared, query, other, distance)
        lead, wins_ties = 0, True
        for voter in found[query]:
            if voter != NO_ROW:
                lead += 1 if labels[voter] == labels[row] else -1
                wins_ties &= labels[row] <= labels[voter]
        if lead < 0 or (lead == 0 and not wins_ties):
            added[count] = row
            count += 1
    return added[:count]


METHOD = Method(
    "condensed-nn",
    "clean",
    "Keeps only the majority rows that a nearest-neighbour classifier needs. "
    f"Quadratic: up to {MOST_PAIRS:.0e} pairs of rows of different classes.",
    CondensingParams,
    condensed_nn,
)
