"""Importance undersampling, after local case-control sampling (Fithian and Hastie, 2014): a majority row is the
likelier to stay, the more a pilot model takes it for another class.
"""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from rebalance.core.folds import capped_sizes, sample_by_class
from rebalance.core.plan import Plan
from rebalance.core.points import Floats
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BagParams, Method, SizeParams
from rebalance.methods.under.cuts import cuts, keeping
from rebalance.methods.under.hardness import chances, hardness, systematic_draw

# Each pilot sees the minority and so many times its rows of each larger class.
PILOTS, PILOT_RATIO, MOST_PILOT_ROWS = 3, 5, 20_000


class ImportanceUnderParams(BagParams, SizeParams):
    uniform_share: float = Field(
        0.2,
        ge=0.01,
        le=1,
        description="The share of the chance to stay that all rows have alike, whatever their score.",
    )
    weight_column: str | None = Field(
        None,
        min_length=1,
        description="Adds 1 ÷ each row's chance to stay under this name. Train with it for true probabilities.",
    )


def importance_bags(data: TrainingSet, params: ImportanceUnderParams, bags: int) -> Iterator[Plan]:
    cutting, chance, draws = cuts(data, params), np.ones(len(data)), []
    scores = _scores(data, params.seed) if cutting else np.empty(0)
    for cut in cutting:
        rows = cut.rng.permutation(cut.rows)
        chance[rows] = chances(_weights(scores[rows], cut.final, params.uniform_share), cut.final)
        draws.append((rows, cut.final, cut.rng.random()))
    details = {"certain_rows": {cut.name: int((chance[cut.rows] == 1).sum()) for cut in cutting}}
    weights = 1 / chance if params.weight_column else None
    for bag in range(bags):
        # With evenly spaced starts, a row is in as many bags as its chance says, to within one.
        picked = (rows[systematic_draw(chance[rows], final, (start + bag / bags) % 1)] for rows, final, start in draws)
        yield Plan(keeping(data, cutting, picked), details=details, weights=weights, weight_column=params.weight_column)


def _scores(data: TrainingSet, seed: int) -> Floats:
    counts, rng = data.strata.counts, np.random.default_rng(seed)
    minority = counts[data.strata.smallest(warn_of_strays=False)]
    sizes = capped_sizes(np.minimum(counts, PILOT_RATIO * minority), MOST_PILOT_ROWS)
    return hardness(data, [sample_by_class(data.labels, sizes, rng) for _ in range(PILOTS)], seed)


def _weights(scores: Floats, count: int, uniform_share: float) -> Floats:
    """The hardest rows all weigh the same. Thinning them unevenly would bend the ranking just where it matters."""
    plateau = len(scores) - max(count // 2, 1)
    scores = np.minimum(scores, np.partition(scores, plateau)[plateau]) + 1e-300
    return (1 - uniform_share) * scores / scores.sum() + uniform_share / len(scores)


METHOD = Method(
    "importance-under",
    "under",
    "Keeps the majority rows that a pilot model finds hard, and a random share of the rest.",
    ImportanceUnderParams,
    lambda data, params: next(importance_bags(data, params, 1)),
    bags=importance_bags,
    streams=True,
    slow=True,
)
