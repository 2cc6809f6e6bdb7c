"""Condensed nearest neighbour (Hart, 1968): keep a majority row only if the rows kept so far misclassify it."""

import numpy as np
from pydantic import Field

from rebalance.core.compiled import compiled
from rebalance.core.neighbors.lots import NO_ROW, Tickets, draw_rows, scratch_for, tickets_of
from rebalance.core.neighbors.ranking import offer, rounded
from rebalance.core.neighbors.search import Folded
from rebalance.core.plan import Plan, class_rng
from rebalance.core.points import Floats, Ints, Mask, Points, squared_distance
from rebalance.core.runtime import current
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import cleaned_classes, opposing_rows
from rebalance.methods.costs import check_class_pairs
from rebalance.methods.method import BagParams, ClassParams, Method, NeighborCount
from rebalance.methods.searching import SearchParams

MOST_PAIRS = 2 * 10**11
CHUNK = 2048
# The store is indexed anew for each chunk, which on millions of rows calls for longer ones.
APPROXIMATE_CHUNK = 32_768


class CondensingParams(SearchParams, BagParams, ClassParams):
    k: NeighborCount = Field(1, description="How many of the kept rows vote on a row's class.")
    start_rows: int = Field(1, ge=1, le=10**9, description="How many random rows of each class are kept to begin with.")


def condensed_nn(data: TrainingSet, params: CondensingParams) -> Plan:
    check_class_pairs(data, MOST_PAIRS)
    points, keep, passes = data.points(), np.ones(len(data), bool), {}
    for label in cleaned_classes(data.strata, params.classes):
        rows, name = in_turn(data, label, params.seed), data.strata.names[label]
        stored = first_store(data, label, rows, params)
        passes[name] = 1
        # With one voter a row once right stays right, since only its own class is ever added.
        while _absorb(points, data.labels, rows[~stored[rows]], stored, params, passes[name] - 1) and params.k > 1:
            passes[name] += 1
        keep[rows] = stored[rows]
    return Plan(keep, details={"passes": passes})


def in_turn(data: TrainingSet, label: int, seed: int) -> Ints:
    """A class's rows in the order that they are visited, which is by lot: the early ones are the likeliest to stay."""
    return class_rng(seed, label).permutation(data.rows_of(label))


def first_store(data: TrainingSet, label: int, rows: Ints, params: CondensingParams) -> Mask:
    """The minority, and the first few of this class's rows."""
    stored = np.zeros(len(data), bool)
    stored[opposing_rows(data, label)] = stored[rows[: params.start_rows]] = True
    return stored


def _absorb(points: Points, labels: Ints, rows: Ints, stored: Mask, params: CondensingParams, done: int) -> bool:
    """One more pass after so many `done`, with lots of its own, storing each misclassified row. Whether any was.

    A chunk of rows is searched against the store at once, leaving only its own additions to go one by one.
    """
    before, table = stored.sum(), (points.numbers, points.codes, labels)
    size = min(max(len(rows) // 32, CHUNK), APPROXIMATE_CHUNK) if params.search == "approximate" else CHUNK
    for start in range(0, len(rows), size):
        chunk, store = rows[start : start + size], np.flatnonzero(stored)
        folded, tickets = Folded.of(points[store]), tickets_of(chunk + done * len(labels), params.seed)
        found = folded.search(points[chunk], tickets, params.k)
        # Each of the chunk's rows is a set of one, after those of the store.
        members = np.concatenate([store[folded.sets.members], chunk])
        stored[_misclassified_in_turn(table, points.weight**2, members, tickets, found.rows, found.squared)] = True
        current().check_in()
    return bool(stored.sum() > before)


@compiled
def _misclassified_in_turn(
    table: tuple[Floats, Ints, Ints], mismatch: float, members: Ints, tickets: Tickets, found: Ints, squared: Floats
) -> Ints:
    numbers, codes, labels = table
    (queries, k), added, count = found.shape, np.empty(len(found), np.int64), 0
    voters, distances, lines = np.full((queries, k), NO_ROW), np.empty((queries, k)), np.arange(queries)
    scratch = scratch_for(k, k)
    for query, place in enumerate(range(len(members) - queries, len(members))):
        row, ticket = members[place], tickets[query]
        for other in added[:count]:
            distance = squared_distance(numbers, codes, row, numbers, codes, members[other], mismatch)
            if rounded(distance) <= squared[query, -1]:
                offer(found, squared, query, other, distance, ticket)
        draw_rows((found, squared, lines), (voters, distances), range(query, query + 1), tickets, members, scratch)
        lead, wins_ties = 0, True
        for voter in voters[query]:
            if voter != NO_ROW:
                lead += 1 if labels[voter] == labels[row] else -1
                wins_ties &= labels[row] <= labels[voter]
        if lead < 0 or (lead == 0 and not wins_ties):
            added[count] = place
            count += 1
    return members[added[:count]]


METHOD = Method(
    "condensed-nn",
    "clean",
    "Keeps only the majority rows that a nearest-neighbour classifier needs. "
    f"Quadratic: up to {MOST_PAIRS:.0e} pairs of rows of different classes.",
    CondensingParams,
    condensed_nn,
)
