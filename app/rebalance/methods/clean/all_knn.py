"""All k-NN (Tomek, 1976): edit by one neighbour, then by two, and so on up to k."""

from typing import Literal

import numpy as np
from pydantic import Field

from rebalance.core.plan import Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.clean.cleaning import cleaned_classes, without
from rebalance.methods.clean.enn import EnnParams, below_minority, neighborhoods, outvoted
from rebalance.methods.costs import SEARCH_COST
from rebalance.methods.method import Method


class AllKnnParams(EnnParams):
    allow_minority: bool = Field(False, description="Goes on after a class has become smaller than the minority.")
    voters: Literal["remaining", "original"] = Field(
        "remaining", description="With original, rows dropped in one round still vote in the later ones."
    )


def all_knn(data: TrainingSet, params: AllKnnParams) -> Plan:
    cleaned = cleaned_classes(data.strata, params.classes, params.clean_minority)
    around = neighborhoods(data, cleaned, params.k, params.seed)
    keep, removed = np.ones(len(data), bool), []
    for k in range(1, params.k + 1):
        if params.voters == "remaining":
            around = around.among(keep)
        doomed = outvoted(around, params.rule, k)
        before, keep = keep, without(data, doomed, keep)
        removed.append(int(before.sum() - keep.sum()))
        spared = keep[doomed].any()
        if spared or (not params.allow_minority and below_minority(data, keep, cleaned)):
            break
    return Plan(keep, details={"removed_by_round": removed})


METHOD = Method("all-knn", "clean", f"Runs enn with 1, 2, ... k neighbours. {SEARCH_COST}", AllKnnParams, all_knn)
