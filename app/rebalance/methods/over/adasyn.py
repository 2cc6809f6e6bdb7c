"""ADASYN (He, Bai, Garcia and Li, 2008): a row's children grow with the other classes' share of its neighbours."""

from pydantic import Field

from rebalance.core.neighbors.neighborhoods import rival_shares
from rebalance.core.neighbors.spans import Spans
from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.costs import SEARCH_COST, check_search
from rebalance.methods.method import Method, NeighborCount, SynthesisParams
from rebalance.methods.over.growth import fall_back, growths, offspring
from rebalance.methods.searching import SearchParams


class AdasynParams(SearchParams, SynthesisParams):
    k: NeighborCount = Field(5, description="How many neighbours weigh a row, and how many a new row may lie towards.")


def adasyn(data: TrainingSet, params: AdasynParams) -> Plan:
    check_search(data)
    spans, new, hard = Spans(data, params.seed), [], {}
    for growth in growths(data, params):
        shares = rival_shares(spans, data.labels, growth.rows, params.k)
        hard[growth.name] = int((shares > 0).sum())
        if shares.any():
            new.append(offspring(data, growth.rows, growth.by_weight(shares), params.k, growth.rng))
        else:
            new.append(fall_back(data, growth, params.k, "has no row with a neighbour of another class"))
    return Plan(new=new, details={"hard_rows": hard})


METHOD = Method(
    "adasyn",
    "over",
    f"SMOTE with more new rows where other classes crowd the minority. {SEARCH_COST}",
    AdasynParams,
    adasyn,
    streams=True,
)
