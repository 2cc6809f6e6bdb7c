"""SMOTE (Chawla, Bowyer, Hall and Kegelmeyer, 2002): new rows on the lines between minority neighbours."""

from dataclasses import replace

import numpy as np
from pydantic import Field

from rebalance.core.dataset import Dataset
from rebalance.core.plan import Plan
from rebalance.core.runtime import warn
from rebalance.errors import shown
from rebalance.methods.method import Method, Step, SynthesisParams
from rebalance.methods.over.growth import PartnerCount, growths, offspring


class SmoteParams(SynthesisParams):
    n: float | None = Field(
        None,
        gt=0,
        le=1e9,
        description="New rows for each minority row: 2 triples the class. Not a percentage.",
    )
    k: PartnerCount = 5


def smote(data: Dataset, params: SmoteParams) -> Plan:
    new = []
    for growth in growths(data, params, params.n):
        if params.n and len(growth.rows) + growth.added > data.classes.counts.max():
            warn(
                "exceeds_largest",
                f"n={params.n:g} makes {shown(growth.name)} larger than the largest class. n is a "
                "multiple, not a percentage: n=2 is the paper's 200%.",
            )
        if params.n and params.n < 1:
            growth = replace(growth, rows=np.sort(growth.rng.choice(growth.rows, growth.added, replace=False)))
        new.append(offspring(data, growth.rows, growth.evenly(), params.k, growth.rng))
    return Plan(new=new)


def smote_step(params: SmoteParams) -> Step:
    """The SMOTE step of a combined method, whose own fields it leaves out."""
    return Step(METHOD, SmoteParams(**params.model_dump(include=set(SmoteParams.model_fields), exclude_unset=True)))


METHOD = Method(
    "smote",
    "over",
    "Adds rows between minority rows and their nearest neighbours.",
    SmoteParams,
    smote,
    keeps_distributions=True,
    streams=True,
)
