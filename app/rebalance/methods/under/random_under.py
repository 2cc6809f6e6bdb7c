"""Random undersampling: each larger class keeps a random part of its rows."""

import numpy as np
from pydantic import Field

from rebalance.core.plan import Offspring, Plan, class_rng
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Method, SizeParams


class RandomUnderParams(SizeParams):
    replacement: bool = Field(False, description="Draws with replacement. A row's repeats count as new rows.")


def random_under(data: TrainingSet, params: RandomUnderParams) -> Plan:
    keep, repeats = np.ones(len(data), bool), []
    for label, final in data.strata.lowered(params.ratio, params.counts, params.classes).items():
        rows = data.rows_of(label)
        keep[rows] = False
        drawn = class_rng(params.seed, label).choice(rows, final, replace=params.replacement, shuffle=False)
        keep[drawn] = True
        if params.replacement:
            drawn, times = np.unique(drawn, return_counts=True)
            repeats.append(Offspring.copies(drawn[times > 1], times[times > 1] - 1))
    return Plan(keep, repeats)


METHOD = Method(
    "random-under",
    "under",
    "Drops random majority rows.",
    RandomUnderParams,
    random_under,
    keeps_distributions=True,
    streams=True,
)
