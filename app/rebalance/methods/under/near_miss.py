"""NearMiss (Mani and Zhang, 2003): keep majority rows by their distance to the minority."""

import numpy as np
from pydantic import Field

from rebalance.core.dataset import Dataset
from rebalance.core.neighbors import neighbors_among
from rebalance.core.neighbors.distances import farthest_squared
from rebalance.core.plan import Plan, class_rng
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import warn
from rebalance.methods.clean.cleaning import opposing_rows
from rebalance.methods.costs import check_class_pairs
from rebalance.methods.method import Method, NeighborCount, SizeParams
from rebalance.methods.under.shortfall import random_rest

MOST_PAIRS = 10**11


class NearMissParams(SizeParams):
    version: int = Field(
        1,
        ge=1,
        le=3,
        description="1 keeps the rows nearest their k nearest minority rows, and 2 their k farthest. "
        "3 shortlists each minority row's m nearest, and keeps those farthest from their k nearest.",
    )
    k: NeighborCount = Field(3, description="How many minority rows a row's distance is averaged over.")
    m: NeighborCount = Field(3, description="In version 3, how many rows each minority row shortlists.")


def near_miss(data: Dataset, params: NearMissParams) -> Plan:
    check_class_pairs(data, MOST_PAIRS)
    keep, cutoffs = np.ones(len(data), bool), {}
    for label, final in data.classes.lowered(params.ratio, params.counts, params.classes).items():
        rows, name = data.rows_of(label), data.classes.names[label]
        minority = data.points(opposing_rows(data, label))
        if len(minority) < params.k:
            warn("k_reduced", f"The minority has {len(minority)} rows, so k is {len(minority)}, not {params.k}.")
        ranked, distances = _ranked(data.points(rows), minority, params)
        picked = rows[ranked[:final]]
        cutoffs[name] = float(distances[len(picked) - 1])
        reason = f"has only {len(picked):,} rows on the shortlist (a greater m lengthens it)"
        keep[rows] = False
        keep[picked] = keep[random_rest(name, rows, picked, final, class_rng(params.seed, label), reason)] = True
    return Plan(keep, details={"cutoff_distance": cutoffs})


def _ranked(points: Points, minority: Points, params: NearMissParams) -> tuple[Ints, Floats]:
    """The candidates, best first, and their mean distances."""
    candidates = np.arange(len(points))
    if params.version == 3:
        candidates = np.unique(neighbors_among(minority, points, params.m).rows)
        points = points[candidates]
    if params.version == 2:
        squared = farthest_squared(points, minority, params.k)
    else:
        squared = neighbors_among(points, minority, params.k).squared
    distances = np.sqrt(squared).mean(axis=1)
    order = np.argsort(-distances if params.version == 3 else distances, kind="stable")
    return candidates[order], distances[order]


METHOD = Method(
    "near-miss",
    "under",
    "Keeps the majority rows nearest the minority. "
    f"Quadratic: up to {MOST_PAIRS:.0e} pairs of rows of different classes.",
    NearMissParams,
    near_miss,
)
