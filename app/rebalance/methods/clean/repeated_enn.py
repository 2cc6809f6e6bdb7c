"""Repeated edited nearest neighbours (Tomek, 1976): edit again until nothing changes."""

import numpy as np
from pydantic import Field

from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import cleaned_classes, without
from rebalance.methods.clean.enn import EnnParams, below_minority, neighborhoods, outvoted
from rebalance.methods.costs import SEARCH_COST
from rebalance.methods.method import Method


class RepeatedEnnParams(EnnParams):
    max_rounds: int = Field(100, ge=1, le=1000, description="The most times that the table is edited.")


def repeated_enn(data: TrainingSet, params: RepeatedEnnParams) -> Plan:
    cleaned = cleaned_classes(data.strata, params.classes, params.clean_minority)
    around = neighborhoods(data, cleaned, params.k, params.seed)
    keep, removed, stopped = np.ones(len(data), bool), [], "max_rounds"
    for _ in range(params.max_rounds):
        around = around.among(keep)
        doomed = outvoted(around, params.rule)
        keep = without(data, doomed, keep)
        removed.append(int((~keep[doomed]).sum()))
        if not len(doomed):
            stopped = "converged"
            break
        if removed[-1] < len(doomed) or below_minority(data, keep, cleaned):
            stopped = "class_too_small"
            break
    return Plan(keep, details={"removed_by_round": removed, "stopped": stopped})


METHOD = Method(
    "repeated-enn", "clean", f"Repeats enn until it drops no more rows. {SEARCH_COST}", RepeatedEnnParams, repeated_enn
)
