"""SMOGN (Branco, Torgo and Ribeiro, 2017): SMOTER towards a near neighbour, and noise in place of a far one."""

import numpy as np

from rebalance.core.amounts import Amounts
from rebalance.core.neighbors import neighbors_among, neighbors_within
from rebalance.core.plan import NewRows, Offspring, Plan
from rebalance.core.points import Floats, Points
from rebalance.core.training_set import TrainingSet
from rebalance.errors import shown
from rebalance.methods.method import Method, warn_of_few_rows
from rebalance.methods.over.gaussian_noise import Noise
from rebalance.methods.over.growth import Growth, offspring
from rebalance.methods.over.smoter import SmoterParams
from rebalance.methods.ranges import BATCH, grown, noisy_rows

# The median of a row's distances to a larger range is taken from so many of its rows, or it would be quadratic.
MOST_MEASURED = 128


class SmognParams(SmoterParams):
    noise: Noise = 0.02


def smogn(data: TrainingSet, amounts: Amounts, params: SmognParams) -> Plan:
    def grow(growth: Growth) -> list[NewRows | Offspring]:
        rows, rng = growth.rows, growth.rng
        if len(rows) == 1:
            return [offspring(data, rows, growth.evenly(), params.k, rng)]
        warn_of_few_rows(f"Class {shown(growth.name)}", len(rows), params.k)
        points = data.points(rows)
        near, safe = neighbors_within(points, params.k, seed=params.seed), _median_distances(points, rng) / 2
        parents = np.repeat(np.arange(len(rows)), growth.evenly())
        picks = rng.integers(near.rows.shape[1], size=len(parents))
        blends = np.sqrt(near.squared[parents, picks]) < safe[parents]
        towards = near.rows[parents[blends], picks[blends]]
        blended = NewRows(rows[parents[blends]], rows[towards], rng.random(len(towards)))
        return [blended, *noisy_rows(growth, points.numbers, amounts, parents[~blends], np.minimum(safe, params.noise))]

    return grown(data, amounts, params, grow)


def _median_distances(points: Points, rng: np.random.Generator) -> Floats:
    others = points[np.sort(rng.permutation(len(points))[:MOST_MEASURED])]
    middle = [
        neighbors_among(points[start : start + BATCH], others, len(others) // 2 + 1).squared[:, -1].copy()
        for start in range(0, len(points), BATCH)
    ]
    return np.sqrt(np.concatenate(middle))


METHOD = Method(
    "smogn",
    "over",
    "For a numeric target: SMOTER where a rare row's neighbour is near, and Gaussian noise where it is far.",
    SmognParams,
    for_amounts=smogn,
)
