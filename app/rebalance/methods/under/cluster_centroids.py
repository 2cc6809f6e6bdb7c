"""Cluster centroids: each larger class is replaced by the centres of its k-means clusters."""

from typing import Literal

import numpy as np
from pydantic import Field

from rebalance.core.kmeans import kmeans
from rebalance.core.plan import NewRows, Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.costs import check_pairs
from rebalance.methods.method import Method, SynthesisParams
from rebalance.methods.under.cuts import cuts, keeping

MOST_PAIRS = 3 * 10**10


class ClusterCentroidsParams(SynthesisParams):
    voting: Literal["soft", "hard"] = Field(
        "soft", description="soft makes a new row at each centre; hard keeps the cluster's row nearest to it."
    )


def cluster_centroids(data: TrainingSet, params: ClusterCentroidsParams) -> Plan:
    cutting, picked, new, found = cuts(data, params), [], [], {}
    check_pairs(sum(len(cut.rows) * cut.final for cut in cutting), MOST_PAIRS, "rows times clusters")
    for cut in cutting:
        clusters = kmeans(data.points(cut.rows), cut.final, cut.rng)
        central = cut.rows[clusters.central_rows]
        found[cut.name] = len(central)
        rest = cut.random_rest(central, f"has only {len(central):,} distinct rows")
        picked.append(np.append(central, rest) if params.voting == "hard" else rest)
        if params.voting == "soft":
            # The central row gives the categories, so that they are a combination that occurs.
            new.append(NewRows(central, central, np.zeros(len(central)), clusters.centers.numbers))
    return Plan(keeping(data, cutting, picked), new, details={"clusters": found})


METHOD = Method(
    "cluster-centroids",
    "under",
    f"Replaces majority rows by the centres of their clusters. Quadratic: rows times clusters up to {MOST_PAIRS:.0e}.",
    ClusterCentroidsParams,
    cluster_centroids,
    slow=True,
)
