"""Random oversampling: minority rows are repeated, drawn with replacement."""

import numpy as np

from rebalance.core.amounts import Amounts
from rebalance.core.evening import drawn_by_set, evening_repeats, usual_budget
from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import Offspring, Plan
from rebalance.core.strata import check_result_rows
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BagParams, LabelBudget, Method, RuleParams, SizeParams
from rebalance.methods.over.growth import growths
from rebalance.methods.ranges import on_ranges


class RandomOverParams(BagParams, RuleParams, LabelBudget, SizeParams):
    pass


def random_over(data: TrainingSet, params: RandomOverParams) -> Plan:
    new = []
    for growth in growths(data, params):
        copies = growth.rng.multinomial(growth.added, np.full(len(growth.rows), 1 / len(growth.rows)))
        new.append(Offspring.copies(growth.rows, copies))
    return Plan(new=new)


def _for_amounts(data: TrainingSet, amounts: Amounts, params: RandomOverParams) -> Plan:
    return Plan() if (own := on_ranges(data, amounts, params, rare=True)) is None else random_over(data, own)


def _for_labels(data: TrainingSet, sets: LabelSets, params: RandomOverParams) -> Plan:
    check_result_rows(len(data) + round((budget := params.budget or usual_budget(sets)) * len(data)))
    copies = drawn_by_set(sets, evening_repeats(sets, budget, params.ratio or 1), np.random.default_rng(params.seed))
    return Plan(new=[Offspring.copies(np.arange(len(data)), copies)], chosen={"budget": budget})


METHOD = Method(
    "random-over",
    "over",
    "Repeats random minority rows.",
    RandomOverParams,
    random_over,
    for_amounts=_for_amounts,
    for_labels=_for_labels,
    keeps_distributions=True,
    streams=True,
)
