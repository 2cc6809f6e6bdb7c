"""The self-paced ensemble's draws (Liu et al., 2020): each bag follows the errors of models of the bags before it."""

from collections.abc import Iterator

import numpy as np
from pydantic import Field

from rebalance.core.plan import Plan
from rebalance.core.points import Floats
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BagCount, BagParams, Method, SizeParams
from rebalance.methods.under.cuts import cuts, keeping
from rebalance.methods.under.hardness import chances, hardness, systematic_draw


class SelfPacedParams(BagParams, SizeParams):
    bags: BagCount = 10
    bins: int = Field(10, ge=2, le=1000, description="How many ranges of hardness the rows of a class are cut into.")


def self_paced_bags(data: TrainingSet, params: SelfPacedParams, bags: int) -> Iterator[Plan]:
    cutting, errors = cuts(data, params), np.zeros(len(data))
    for bag in range(bags):
        picked, pace = [], np.tan(np.pi / 2 * bag / max(bags - 1, 1))
        for cut in cutting:
            rows = cut.rng.permutation(cut.rows)
            weights = bin_weights(errors[rows] / bag, params.bins, pace) if bag else np.ones(len(rows))
            picked.append(rows[systematic_draw(chances(weights, cut.final), cut.final, cut.rng.random())])
        yield Plan(keep := keeping(data, cutting, picked))
        if cutting and bag < bags - 1:
            errors += hardness(data, [np.flatnonzero(keep)], params.seed)


def bin_weights(errors: Floats, bins: int, pace: float) -> Floats:
    """A bin's share of the draw is 1 ÷ (its mean hardness + the pace). So later bags take alike from every bin."""
    bin_of = np.minimum(((errors - errors.min()) / (np.ptp(errors) or 1) * bins).astype(np.int64), bins - 1)
    sizes = np.maximum(np.bincount(bin_of), 1)
    return (1 / (np.bincount(bin_of, errors) / sizes + pace) / sizes)[bin_of]


METHOD = Method(
    "self-paced",
    "under",
    "Bags of majority rows, each drawn by the errors of a model of the bags before it.",
    SelfPacedParams,
    lambda data, params: next(self_paced_bags(data, params, 1)),
    bags=self_paced_bags,
    streams=True,
    slow=True,
)
