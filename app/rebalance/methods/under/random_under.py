"""Random undersampling: each larger class keeps a random part of its rows."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from rebalance.core.amounts import Amounts
from rebalance.core.evening import drawn_by_set, evening_drops
from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import Offspring, Plan
from rebalance.core.points import Ints
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BagParams, LabelBudget, Method, SizeParams, reseeded
from rebalance.methods.ranges import on_ranges
from rebalance.methods.under.cuts import cuts, keeping


class RandomUnderParams(BagParams, LabelBudget, SizeParams):
    replacement: bool = Field(False, description="Draws with replacement. A row's repeats count as new rows.")


def random_under(data: TrainingSet, params: RandomUnderParams) -> Plan:
    cutting = cuts(data, params)
    drawn = [cut.rng.choice(cut.rows, cut.final, replace=params.replacement, shuffle=False) for cut in cutting]
    tallies = [np.unique(rows, return_counts=True) for rows in drawn] if params.replacement else []
    return Plan(keeping(data, cutting, drawn), [Offspring.copies(rows, times - 1) for rows, times in tallies])


def covering_bags(data: TrainingSet, params: RandomUnderParams, bags: int) -> Iterator[Plan]:
    """Each takes the rows that are in the fewest bags so far, so none is taken twice before all are taken once."""
    if params.replacement:
        yield from (random_under(data, reseeded(params, bag)) for bag in range(bags))
        return
    cutting = cuts(data, params)
    draws = [_turns(cut.rows, cut.final, cut.rng) for cut in cutting]
    for _ in range(bags):
        yield Plan(keeping(data, cutting, map(next, draws)))


def _turns(rows: Ints, count: int, rng: np.random.Generator) -> Iterator[Ints]:
    waiting = rng.permutation(rows)
    while True:
        taken, waiting = waiting[:count], waiting[count:]
        if short := count - len(taken):  # A new round, which begins with rows that this bag lacks.
            first = rng.choice(np.setdiff1d(rows, taken, assume_unique=True), short, replace=False)
            taken = np.concatenate([taken, first])
            waiting = rng.permutation(np.setdiff1d(rows, first, assume_unique=True))
        yield taken


def _for_amounts(data: TrainingSet, amounts: Amounts, params: RandomUnderParams) -> Plan:
    return Plan() if (own := on_ranges(data, amounts, params, rare=False)) is None else random_under(data, own)


def _for_labels(data: TrainingSet, sets: LabelSets, params: RandomUnderParams) -> Plan:
    drops = evening_drops(sets, params.budget or 0.25, params.ratio or 1)
    return Plan(drawn_by_set(sets, drops, np.random.default_rng(params.seed)) == 0)


METHOD = Method(
    "random-under",
    "under",
    "Drops random majority rows.",
    RandomUnderParams,
    random_under,
    for_amounts=_for_amounts,
    for_labels=_for_labels,
    bags=covering_bags,
    keeps_distributions=True,
    streams=True,
)
