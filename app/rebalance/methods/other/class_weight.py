"""Class weights: the table stays as it is, and each class gets N ÷ (classes × its rows)."""

import numpy as np
from pydantic import Field

from rebalance.core.classes import Classes
from rebalance.core.dataset import Dataset
from rebalance.core.plan import Plan
from rebalance.core.points import Floats
from rebalance.methods.method import Method, Params


class ClassWeightParams(Params):
    weight_column: str | None = Field(
        None,
        min_length=1,
        description="Adds each row's weight under this name. Keep it from the model's features.",
    )


def balanced_weights(classes: Classes) -> Floats:
    return classes.counts.sum() / (len(classes.present()) * np.maximum(classes.counts, 1))


def class_weight(data: Dataset, _: ClassWeightParams) -> Plan:
    weights = balanced_weights(data.classes)
    by_name = {data.classes.names[label]: float(weights[label]) for label in data.classes.present()}
    return Plan(weights=weights, details={"class_weights": by_name})


METHOD = Method(
    "class-weight",
    "other",
    "Leaves the rows alone and gives each class a weight to train with.",
    ClassWeightParams,
    class_weight,
    keeps_distributions=True,
    streams=True,
)
