"""The neighbourhood cleaning rule (Laurikkala, 2001): edit the majority, and clear it from around
the minority rows that it outvotes.
"""

import numpy as np
from pydantic import Field

from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import cleaned_classes, without
from rebalance.methods.clean.enn import Rule, VoterCount, neighborhoods, outvoted
from rebalance.methods.costs import SEARCH_COST
from rebalance.methods.method import ClassParams, Method
from rebalance.methods.searching import SearchParams


class NeighborhoodCleaningParams(SearchParams, ClassParams):
    k: VoterCount = 3
    rule: Rule = "mode"
    min_class_size: float = Field(
        0.5,
        ge=0,
        le=1e9,
        description="Only classes of at least this many times the minority's rows are cleared from around it.",
    )


def neighborhood_cleaning(data: TrainingSet, params: NeighborhoodCleaningParams) -> Plan:
    cleaned, counts = cleaned_classes(data.strata, params.classes), data.strata.counts
    minority = data.strata.smallest(warn_of_strays=False)
    around = neighborhoods(data, [*cleaned, minority], params.k, params.seed)
    edited = outvoted(around, params.rule)
    edited = edited[np.isin(data.labels[edited], cleaned)]

    losers = outvoted(around, "mode")
    losers = losers[data.labels[losers] == minority]
    near = np.unique(around.neighbors[np.searchsorted(around.rows, losers)])
    large = [c for c in cleaned if c != minority and counts[c] >= params.min_class_size * counts[minority]]
    crowding = near[np.isin(data.labels[near], large)]
    details = {"outvoted": len(edited), "minority_outvoted": len(losers), "crowding": len(crowding)}
    return Plan(without(data, np.union1d(edited, crowding)), details=details)


METHOD = Method(
    "neighborhood-cleaning",
    "clean",
    f"Drops majority rows that their neighbours outvote, and those that outvote a minority row. {SEARCH_COST}",
    NeighborhoodCleaningParams,
    neighborhood_cleaning,
)
