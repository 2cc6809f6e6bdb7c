"""Cluster centroids: each larger class is replaced by the centres of its k-means clusters."""

from typing import Literal

import numpy as np
from pydantic import Field

from rebalance.core.kmeans import kmeans
from rebalance.core.plan import NewRows, Plan, class_rng
from rebalance.core.training_set import TrainingSet
from rebalance.methods.costs import check_pairs
from rebalance.methods.method import Method, SynthesisParams
from rebalance.methods.under.shortfall import random_rest

MOST_PAIRS = 3 * 10**10


class ClusterCentroidsParams(SynthesisParams):
    voting: Literal["soft", "hard"] = Field(
        "soft", description="soft makes a new row at each centre; hard keeps the cluster's row nearest to it."
    )


def cluster_centroids(data: TrainingSet, params: ClusterCentroidsParams) -> Plan:
    targets = data.strata.lowered(params.ratio, params.counts, params.classes)
    pairs = sum(int(data.strata.counts[label]) * final for label, final in targets.items())
    check_pairs(pairs, MOST_PAIRS, "rows times clusters")
    keep, new, found = np.ones(len(data), bool), [], {}
    for label, final in targets.items():
        rows, name, rng = data.rows_of(label), data.strata.names[label], class_rng(params.seed, label)
        clusters = kmeans(data.points(rows), final, rng)
        central = rows[clusters.central_rows]
        found[name] = len(central)
        keep[rows] = False
        keep[random_rest(name, rows, central, final, rng, f"has only {len(central):,} distinct rows")] = True
        if params.voting == "hard":
            keep[central] = True
        else:
            # The central row gives the categories, so that they are a combination that occurs.
            new.append(NewRows(central, central, np.zeros(len(central)), clusters.centers.numbers))
    return Plan(keep, new, details={"clusters": found})


METHOD = Method(
    "cluster-centroids",
    "under",
    f"Replaces majority rows by the centres of their clusters. Quadratic: rows times clusters up to {MOST_PAIRS:.0e}.",
    ClusterCentroidsParams,
    cluster_centroids,
    slow=True,
)
