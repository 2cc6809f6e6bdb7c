"""ProWSyn (Barua, Islam and Murase, 2013): the minority is peeled into levels from the border inwards.
Nearer levels get more new rows, each between two rows of one level.
"""

import numpy as np
from pydantic import Field

from rebalance.core.neighbors.lots import tickets_of
from rebalance.core.neighbors.search import Folded
from rebalance.core.neighbors.spans import Spans
from rebalance.core.plan import NewRows, Offspring, Plan
from rebalance.core.points import Ints
from rebalance.core.training_set import TrainingSet
from rebalance.methods.costs import SEARCH_COST, check_search
from rebalance.methods.method import Method, NeighborCount, SynthesisParams
from rebalance.methods.over.growth import Growth, fall_back, growths
from rebalance.methods.searching import SearchParams


class ProwsynParams(SearchParams, SynthesisParams):
    k: NeighborCount = Field(5, description="How many minority rows each other row pulls into a level.")
    levels: int = Field(5, ge=1, le=20, description="How many levels the minority is peeled into.")
    theta: float = Field(1.0, ge=0, le=30, description="A row's weight falls by e to this power with each level.")


def prowsyn(data: TrainingSet, params: ProwsynParams) -> Plan:
    check_search(data)
    spans, level_sizes = Spans(data, params.seed), {}
    new: list[NewRows | Offspring] = []
    for growth in growths(data, params):
        level = _levels(data, spans, growth, params)
        sizes = np.bincount(level)
        level_sizes[growth.name] = sizes.tolist()
        # A row that is alone in its level has no partner.
        weights = np.exp(-params.theta * level) * (sizes[level] > 1)
        if weights.any():
            new.append(_within_levels(growth, level, growth.by_weight(weights)))
        else:
            new.append(fall_back(data, growth, params.k, "has no level of two rows"))
    return Plan(new=new, details={"level_sizes": level_sizes})


def _levels(data: TrainingSet, spans: Spans, growth: Growth, params: ProwsynParams) -> Ints:
    """Each level, from 0, is the remaining rows that are among the k nearest to some row of another class."""
    minority, last = data.points(growth.rows), params.levels - 1
    level = np.full(len(minority), last)
    for current in range(last):
        left = np.flatnonzero(level == last)
        if len(left) <= params.k:
            level[left] = current
            break
        remaining, seed = Folded.of(minority[left]), int(growth.rng.integers(2**63))
        for start, points in spans:
            others = np.flatnonzero(data.labels[start : start + len(points)] != growth.label)
            level[left[remaining.nearest(points[others], params.k, tickets_of(start + others, seed)).rows]] = current
    return level


def _within_levels(growth: Growth, level: Ints, children: Ints) -> NewRows:
    order, sizes = np.argsort(level, kind="stable"), np.bincount(level)
    rows, parents = growth.rows[order], np.repeat(np.arange(len(order)), children[order])
    own = level[order][parents]
    start, size = (np.cumsum(sizes) - sizes)[own], sizes[own]
    # Any number of places on, round the level, short of coming back to the parent.
    partners = start + (parents - start + growth.rng.integers(1, size)) % size
    return NewRows(rows[parents], rows[partners], growth.rng.random(growth.added))


METHOD = Method(
    "prowsyn",
    "over",
    f"Adds rows between minority rows that are equally near the border, most at the nearest. {SEARCH_COST}",
    ProwsynParams,
    prowsyn,
)
