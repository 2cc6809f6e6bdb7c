"""SMOTE-NC (Chawla, Bowyer, Hall and Kegelmeyer, 2002): SMOTE whose categories are voted by the neighbours."""

from dataclasses import replace

import numpy as np

from rebalance.core.plan import NewRows, Offspring, Plan
from rebalance.core.training_set import TrainingSet
from rebalance.core.voting import voted_donors
from rebalance.methods.method import Method
from rebalance.methods.over.smote import SmoteParams, smote


def smote_nc(data: TrainingSet, params: SmoteParams) -> Plan:
    plan = smote(data, params)
    return replace(plan, new=[_voted(data, batch) for batch in plan.new if isinstance(batch, Offspring)])


def _voted(data: TrainingSet, batch: Offspring) -> NewRows:
    voters, places = np.unique(batch.neighbors, return_inverse=True)
    elections = np.repeat(np.arange(len(batch.parents)), batch.children)
    rng = np.random.default_rng([batch.seed, 1])
    donors = voted_donors(data.points(voters).codes, places.reshape(batch.neighbors.shape), elections, rng)
    return replace(batch.part(0, len(batch)), donors=voters[donors])


METHOD = Method(
    "smote-nc",
    "over",
    "SMOTE in which a new row takes the commonest category among its parent's neighbours.",
    SmoteParams,
    smote_nc,
)
