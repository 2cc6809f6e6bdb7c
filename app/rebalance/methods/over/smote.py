"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002): new rows on the lines between minority neighbours."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from rebalance.core.plan import Offspring, Plan
from rebalance.core.runtime import map_blocks, warn
from rebalance.core.training_set import TrainingSet
from rebalance.errors import shown
from rebalance.methods.method import Method, SynthesisParams
from rebalance.methods.over.growth import Growth, PartnerCount, growths, offspring
from rebalance.methods.searching import SearchParams

SMALL_CLASS = 2048


class SmoteParams(SearchParams, SynthesisParams):
    n: float | None = Field(
        None,
        gt=0,
        le=1e9,
        description="New rows for each minority row: 2 triples the class. Not a percentage.",
    )
    k: PartnerCount = 5


def smote(data: TrainingSet, params: SmoteParams) -> Plan:
    def grown(growth: Growth) -> Offspring:
        if params.n and len(growth.rows) + growth.added > data.strata.counts.max():
            warn(
                "exceeds_largest",
                f"n={params.n:g} makes {shown(growth.name)} larger than the largest class. n is a "
                "multiple, not a percentage: n=2 is the paper's 200%.",
            )
        if params.n and params.n < 1:
            growth = replace(growth, rows=np.sort(growth.rng.choice(growth.rows, growth.added, replace=False)))
        return offspring(data, growth.rows, growth.evenly(), params.k, growth.rng)

    growing = growths(data, params, params.n)
    # A large class shares its own search among the threads. Small ones are shared out whole:
    # with 50 classes their searches are a third of the work.
    sizes = [len(growth.rows) for growth in growing]
    cells = sum(sizes) * data.columns if max(sizes, default=0) <= SMALL_CLASS else 0
    return Plan(new=list(map_blocks(grown, growing, local=True, cells=cells)))


METHOD = Method(
    "smote",
    "over",
    "Adds rows between minority rows and their nearest neighbours.",
    SmoteParams,
    smote,
    keeps_distributions=True,
    streams=True,
)
