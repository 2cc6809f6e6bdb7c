"""Class weights: the table stays as it is, and each class gets N ÷ (classes × its rows)."""

import numpy as np
from pydantic import Field

from rebalance.core.evening import evening_repeats, usual_budget
from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import Plan
from rebalance.core.points import Floats
from rebalance.core.strata import Strata
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import WEIGHT_COLUMN, Method, Params


class ClassWeightParams(Params):
    weight_column: str | None = Field(None, min_length=1, description=WEIGHT_COLUMN)


def balanced_weights(strata: Strata) -> Floats:
    return strata.counts.sum() / (len(strata.present()) * np.maximum(strata.counts, 1))


def class_weight(data: TrainingSet, params: ClassWeightParams) -> Plan:
    weights = balanced_weights(data.strata)
    by_name = {data.strata.names[label]: float(weights[label]) for label in data.strata.present()}
    return Plan(weights=weights[data.labels], weight_column=params.weight_column, details={"class_weights": by_name})


def _for_labels(_data: TrainingSet, sets: LabelSets, params: ClassWeightParams) -> Plan:
    """How often random-over would have each row, on average. A model for each label may take its own weight instead."""
    weights = 1 + evening_repeats(sets, usual_budget(sets), 1)
    positive = {name: (len(sets) - count) / count for name, count in sets.by_name().items() if count}
    return Plan(
        weights=weights / weights.mean(), weight_column=params.weight_column, details={"label_weights": positive}
    )


METHOD = Method(
    "class-weight",
    "other",
    "Leaves the rows alone and gives each class a weight to train with.",
    ClassWeightParams,
    class_weight,
    for_labels=_for_labels,
    keeps_distributions=True,
    streams=True,
)
