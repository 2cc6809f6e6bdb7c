"""K-means SMOTE (Douzas, Bacao and Last, 2018): SMOTE inside the clusters that the minority holds,
most of all in the sparse ones.
"""

import numpy as np
from pydantic import Field

from rebalance.core.kernels.kernel import squared_distances
from rebalance.core.kmeans import kmeans
from rebalance.core.neighbors.search import any_nearest
from rebalance.core.plan import Plan, spread
from rebalance.core.points import Floats, Ints, Points
from rebalance.core.runtime import map_blocks
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Method, SynthesisParams
from rebalance.methods.over.growth import PartnerCount, fall_back, growths, offspring
from rebalance.methods.searching import SearchParams

# The centres are fitted on a sample, since a few of them are found as well there as on every row.
FITTED_ROWS = 4096
FITTED_ROWS_PER_CLUSTER = 64
MEASURED_ROWS = 1000  # of a cluster, for its mean distance


class KmeansSmoteParams(SearchParams, SynthesisParams):
    k: PartnerCount = 2
    clusters: int = Field(8, ge=1, le=2000, description="How many clusters the table is cut into.")
    min_share: float | None = Field(
        None,
        ge=0,
        le=1,
        description="The least share of a cluster that a class must hold to grow there. "
        "By default half of that class's share of all new rows: 0.5 with two classes.",
    )
    density_exponent: float | None = Field(
        None, ge=0, le=1e5, description="How strongly sparse clusters are favoured. By default the number of columns."
    )


def kmeans_smote(data: TrainingSet, params: KmeansSmoteParams) -> Plan:
    growing, cluster = growths(data, params), _cluster_of_each_row(data, params)
    sizes, all_added = np.bincount(cluster), sum(growth.added for growth in growing)
    exponent = data.columns if params.density_exponent is None else params.density_exponent
    new, used = [], {}
    for growth in growing:
        own = cluster[growth.rows]
        held = np.bincount(own, minlength=len(sizes))
        share = growth.added / all_added / 2 if params.min_share is None else params.min_share
        fit = (held > params.k) & ((held / np.maximum(sizes, 1) >= share) | (params.clusters == 1))
        groups = [growth.rows[own == each] for each in np.flatnonzero(fit)]
        used[growth.name] = len(groups)
        if not groups:
            reason = f"holds {share:.0%} of no cluster with over k of its rows (raise clusters or lower min_share)"
            new.append(fall_back(data, growth, params.k, reason))
            continue
        sparsities = _sparsities(data, groups, exponent, growth.rng)
        for rows, added in zip(groups, growth.by_weight(sparsities), strict=True):
            if added:
                new.append(offspring(data, rows, spread(added, len(rows), growth.rng), params.k, growth.rng))
    return Plan(new=new, details={"clusters_used": used}, chosen={"density_exponent": exponent})


def _cluster_of_each_row(data: TrainingSet, params: KmeansSmoteParams) -> Ints:
    rng = np.random.default_rng(params.seed)
    size = min(max(FITTED_ROWS, FITTED_ROWS_PER_CLUSTER * params.clusters), len(data))
    sample = data.points(np.sort(rng.choice(len(data), size, replace=False)))
    centers = kmeans(sample, params.clusters, rng).centers
    nearest = map_blocks(lambda block: any_nearest(block.load(None), centers, 1).rows, data.blocks, local=True)
    return np.concatenate(list(nearest))[:, 0]


def _sparsities(data: TrainingSet, groups: list[Ints], exponent: float, rng: np.random.Generator) -> Floats:
    """Mean distance to the power, over the number of rows. Relative to the widest, so that no power overflows."""
    samples = (np.sort(rng.permutation(rows)[:MEASURED_ROWS]) for rows in groups)
    distances = np.array([_mean_distance(data.points(rows)) for rows in samples])
    relative = distances / distances.max() if distances.any() else np.ones(len(groups))
    return relative**exponent / np.array([len(rows) for rows in groups])


def _mean_distance(points: Points) -> float:
    return float(np.sqrt(squared_distances(points, points)).sum()) / (len(points) * (len(points) - 1))


METHOD = Method(
    "kmeans-smote",
    "over",
    "SMOTE inside the clusters where the minority prevails, favouring sparse ones.",
    KmeansSmoteParams,
    kmeans_smote,
    streams=True,
)
