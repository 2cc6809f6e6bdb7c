"""Class weights: the table stays as it is, and each class gets N ÷ (classes × its rows)."""

import numpy as np
from pydantic import Field

from rebalance.core.plan import Plan
from rebalance.core.points import Floats
from rebalance.core.strata import Strata
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Method, Params


class ClassWeightParams(Params):
    weight_column: str | None = Field(
        None,
        min_length=1,
        description="Adds each row's weight under this name. Keep it from the model's features.",
    )


def balanced_weights(strata: Strata) -> Floats:
    return strata.counts.sum() / (len(strata.present()) * np.maximum(strata.counts, 1))


def class_weight(data: TrainingSet, params: ClassWeightParams) -> Plan:
    weights = balanced_weights(data.strata)
    by_name = {data.strata.names[label]: float(weights[label]) for label in data.strata.present()}
    return Plan(weights=weights[data.labels], weight_column=params.weight_column, details={"class_weights": by_name})


METHOD = Method(
    "class-weight",
    "other",
    "Leaves the rows alone and gives each class a weight to train with.",
    ClassWeightParams,
    class_weight,
    keeps_distributions=True,
    streams=True,
)
