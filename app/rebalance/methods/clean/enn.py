"""Edited nearest neighbours (Wilson, 1972): drop the rows that their neighbours disagree with."""

from collections.abc import Sequence
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from rebalance.core.neighbors.neighborhoods import Neighborhoods
from rebalance.core.plan import Plan
from rebalance.core.points import Ints, Mask
from rebalance.core.training_set import TrainingSet
from rebalance.core.voting import winners
from rebalance.methods.clean.cleaning import CleaningParams, cleaned_classes, rows_in, without
from rebalance.methods.costs import SEARCH_COST, check_search
from rebalance.methods.method import Method, NeighborCount, warn_of_few_rows

Rule = Annotated[
    Literal["all", "mode"],
    Field(description="A row stays if all its neighbours are of its class, or with mode if that is the commonest."),
]
VoterCount = Annotated[NeighborCount, Field(description="How many nearest neighbours judge a row.")]


class EnnParams(CleaningParams):
    k: VoterCount = 3
    rule: Rule = "all"


def enn(data: TrainingSet, params: EnnParams) -> Plan:
    cleaned = cleaned_classes(data.strata, params.classes, params.clean_minority)
    doomed = outvoted(neighborhoods(data, cleaned, params.k, params.seed), params.rule)
    return Plan(without(data, doomed), details={"outvoted": len(doomed)})


def neighborhoods(data: TrainingSet, labels: Sequence[int], k: int, seed: int) -> Neighborhoods:
    check_search(data)
    warn_of_few_rows("The table", len(data), k)
    return Neighborhoods.of(data, rows_in(data, labels), k, seed)


def outvoted(around: Neighborhoods, rule: Rule, k: int | None = None) -> Ints:
    """The rows that fail the rule, by all their neighbours or by the nearest k."""
    votes, own = around.classes()[:, :k], around.labels[around.rows]
    failing = np.flatnonzero((votes != own[:, None]).any(axis=1))
    if rule == "mode":
        failing = failing[winners(votes[failing]) != own[failing]]
    return around.rows[failing]


def below_minority(data: TrainingSet, keep: Mask, cleaned: Sequence[int]) -> bool:
    """Whether a larger class has been cut to less than the minority began with, which ends the rounds."""
    minority = data.strata.smallest(warn_of_strays=False)
    size, left = data.strata.counts[minority], np.bincount(data.labels[keep])
    return any(left[c] < size <= data.strata.counts[c] for c in cleaned if c != minority)


METHOD = Method(
    "enn", "clean", f"Drops majority rows that have another class among their neighbours. {SEARCH_COST}", EnnParams, enn
)
