"""SMOTER (Torgo, Ribeiro, Pfahringer and Branco, 2013): SMOTE within each rare range, which blends the target too."""

from rebalance.core.amounts import Amounts
from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Method
from rebalance.methods.over.growth import PartnerCount, offspring
from rebalance.methods.ranges import RangeParams, grown
from rebalance.methods.searching import SearchParams


class SmoterParams(SearchParams, RangeParams):
    k: PartnerCount = 5


def smoter(data: TrainingSet, amounts: Amounts, params: SmoterParams) -> Plan:
    """The paper weighs the parents' targets by inverse distance. On the line between them, that is the same blend."""
    return grown(data, amounts, params, lambda own: [offspring(data, own.rows, own.evenly(), params.k, own.rng)])


METHOD = Method(
    "smoter",
    "over",
    "For a numeric target: adds rows between rare rows and their nearest neighbours, and blends the target too.",
    SmoterParams,
    for_amounts=smoter,
    streams=True,
)
