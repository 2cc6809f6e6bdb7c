"""Random oversampling: minority rows are repeated, drawn with replacement."""

import numpy as np

from rebalance.core.plan import Offspring, Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BagParams, Method, RuleParams, SizeParams
from rebalance.methods.over.growth import growths


class RandomOverParams(BagParams, RuleParams, SizeParams):
    pass


def random_over(data: TrainingSet, params: RandomOverParams) -> Plan:
    new = []
    for growth in growths(data, params):
        copies = growth.rng.multinomial(growth.added, np.full(len(growth.rows), 1 / len(growth.rows)))
        new.append(Offspring.copies(growth.rows[copies > 0], copies[copies > 0]))
    return Plan(new=new)


METHOD = Method(
    "random-over",
    "over",
    "Repeats random minority rows.",
    RandomOverParams,
    random_over,
    keeps_distributions=True,
    streams=True,
)
