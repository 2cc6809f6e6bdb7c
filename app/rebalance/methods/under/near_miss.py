"""NearMiss (Mani and Zhang, 2003): keep majority rows by their distance to the minority."""

import numpy as np
from pydantic import Field

from rebalance.core.neighbors import neighbors_among
from rebalance.core.neighbors.farthest import farthest_squared
from rebalance.core.neighbors.search import any_nearest
from rebalance.core.plan import Plan
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import warn
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import opposing_rows
from rebalance.methods.costs import check_class_pairs
from rebalance.methods.method import Method, NeighborCount, SizeParams
from rebalance.methods.searching import SearchParams
from rebalance.methods.under.cuts import cuts, keeping

MOST_PAIRS = 10**11
# The farthest rows are always found exactly. Up to so many columns, few of the minority need measuring for that.
FARTHEST_COLUMNS = 16


class NearMissParams(SearchParams, SizeParams):
    version: int = Field(
        1,
        ge=1,
        le=3,
        description="1 keeps the rows nearest their k nearest minority rows, and 2 their k farthest. "
        "3 shortlists each minority row's m nearest, and keeps those farthest from their k nearest.",
    )
    k: NeighborCount = Field(3, description="How many minority rows a row's distance is averaged over.")
    m: NeighborCount = Field(3, description="In version 3, how many rows each minority row shortlists.")


def near_miss(data: TrainingSet, params: NearMissParams) -> Plan:
    check_class_pairs(data, MOST_PAIRS, has_approximation=params.version != 2 or data.columns <= FARTHEST_COLUMNS)
    cutting, picked, cutoffs, distances = cuts(data, params), [], {}, np.full(len(data), np.nan)
    minority = data.strata.smallest(warn_of_strays=False)
    # All the larger classes are measured against the minority, so one search serves them.
    for is_minority in (False, True):
        if alike := [cut for cut in cutting if (cut.label == minority) == is_minority]:
            opposed = data.points(opposing_rows(data, alike[0].label))
            rows = np.sort(np.concatenate([_candidates(data, cut.rows, opposed, params) for cut in alike]))
            distances[rows] = _mean_distances(data.points(rows), opposed, params)
    for cut in cutting:
        listed = cut.rng.permutation(cut.rows[~np.isnan(distances[cut.rows])])  # Equally near rows go by lot.
        best = listed[np.argsort(distances[listed] * (-1 if params.version == 3 else 1), kind="stable")[: cut.final]]
        cutoffs[cut.name] = float(distances[best[-1]])
        reason = f"has only {len(best):,} rows on the shortlist (a greater m lengthens it)"
        picked.append(np.append(best, cut.random_rest(best, reason)))
    return Plan(keeping(data, cutting, picked), details={"cutoff_distance": cutoffs})


def _candidates(data: TrainingSet, rows: Ints, minority: Points, params: NearMissParams) -> Ints:
    if params.version < 3:
        return rows
    return rows[np.unique(neighbors_among(minority, data.points(rows), params.m, params.seed).rows)]


def _mean_distances(points: Points, minority: Points, params: NearMissParams) -> Floats:
    if len(minority) < params.k:
        warn("k_reduced", f"The minority has {len(minority)} rows, so k is {len(minority)}, not {params.k}.")
    if params.version == 2:
        return np.sqrt(farthest_squared(points, minority, params.k)).mean(axis=1)
    return np.sqrt(any_nearest(points, minority, params.k).squared).mean(axis=1)


METHOD = Method(
    "near-miss",
    "under",
    "Keeps the majority rows nearest the minority. "
    f"Quadratic: up to {MOST_PAIRS:.0e} pairs of rows of different classes.",
    NearMissParams,
    near_miss,
)
