"""Relevance weights: the table stays as it is, and each row counts by φ. Squared error so weighted is SERA."""

import numpy as np
from pydantic import Field

from rebalance.core.amounts import Amounts
from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import WEIGHT_COLUMN, Method, Params


class RelevanceWeightParams(Params):
    weight_column: str = Field("_weight", min_length=1, description=WEIGHT_COLUMN)
    floor: float = Field(
        0.05, ge=0, le=1, description="The least relevance that a row counts with. At 0 a model never sees the usual."
    )


def relevance_weight(_data: TrainingSet, amounts: Amounts, params: RelevanceWeightParams) -> Plan:
    weights = np.maximum(amounts.relevance, params.floor)
    return Plan(weights=weights / (weights.mean() or 1), weight_column=params.weight_column)


METHOD = Method(
    "relevance-weight",
    "other",
    "For a numeric target: leaves the rows alone and gives each a weight by its relevance.",
    RelevanceWeightParams,
    for_amounts=relevance_weight,
    streams=True,
)
