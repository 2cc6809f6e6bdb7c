"""WERCS (Branco, Torgo and Ribeiro, 2019): rows are repeated by their relevance, and dropped by their lack of it.

It needs no threshold, and gives the plain table that comes nearest to training with relevance weights.
"""

import numpy as np
from pydantic import Field

from rebalance.core.amounts import Amounts
from rebalance.core.plan import Offspring, Plan, rounded_by_lot
from rebalance.core.strata import check_result_rows, times
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BagParams, Method, RuleParams


class WercsParams(BagParams, RuleParams):
    over: float = Field(0.5, ge=0, le=100, description="Copies to add, as a share of the table.")
    under: float = Field(0.5, ge=0, lt=1, description="Rows to drop, as a share of the table.")


def wercs(data: TrainingSet, amounts: Amounts, params: WercsParams) -> Plan:
    phi, rng, added = amounts.relevance, np.random.default_rng(params.seed), times(len(data), params.over)
    droppable = np.flatnonzero(phi < 1)
    dropped = min(times(len(data), params.under), len(droppable), len(data) - 1)
    check_result_rows(len(data) + added - dropped)
    # Exponential clocks ring in the order of drawing by weight, without replacement.
    clocks = rng.exponential(size=len(droppable)) / (1 - phi[droppable])
    keep, copies = np.ones(len(data), bool), np.zeros(len(data), np.int64)
    keep[droppable[np.argsort(clocks)[:dropped]]] = False
    if phi.any():
        order = rng.permutation(len(data))
        copies[order] = rounded_by_lot(phi[order], added, rng)
    return Plan(keep, [Offspring.copies(np.arange(len(data)), copies)])


METHOD = Method(
    "wercs",
    "combined",
    "For a numeric target: repeats rows in proportion to their relevance, and drops others by their lack of it.",
    WercsParams,
    for_amounts=wercs,
    streams=True,
)
