"""What the oversamplers share: the classes to grow, SMOTE's step, and the way back to it."""

from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field

from rebalance.core.neighbors import neighbors_within
from rebalance.core.plan import Offspring, class_rng, rounded_by_lot, spread
from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.runtime import warn
from rebalance.core.training_set import TrainingSet
from rebalance.errors import shown
from rebalance.methods.method import NeighborCount, SizeParams, warn_of_few_rows

PartnerCount = Annotated[NeighborCount, Field(description="How many nearest neighbours a new row may lie towards.")]


@dataclass(frozen=True)
class Growth:
    """A class that is to gain rows."""

    label: int
    name: str
    rows: Ints
    added: int
    rng: np.random.Generator

    def evenly(self, parents: Mask | None = None, added: int | None = None) -> Ints:
        """Children for each row: the same number, to within one, for each of `parents` (default: all)."""
        parents = np.ones(len(self.rows), bool) if parents is None else parents
        children = np.zeros(len(self.rows), np.int64)
        children[parents] = spread(self.added if added is None else added, int(parents.sum()), self.rng)
        return children

    def by_weight(self, weights: Floats) -> Ints:
        """Shares of the new rows that sum exactly, each rounded up or down by lot so that none is biased."""
        order, shares = self.rng.permutation(len(weights)), np.empty(len(weights), np.int64)
        shares[order] = rounded_by_lot(weights[order], self.added, self.rng)
        return shares


def growths(data: TrainingSet, params: SizeParams, n: float | None = None) -> list[Growth]:
    return [
        Growth(label, data.strata.names[label], data.rows_of(label), added, class_rng(params.seed, label))
        for label, added in data.strata.raised(params.ratio, params.counts, params.classes, n).items()
    ]


def offspring(data: TrainingSet, rows: Ints, children: Ints, k: int, rng: np.random.Generator) -> Offspring:
    """So many children for each of `rows` (ascending, of one class), towards its k nearest among them."""
    name = shown(data.strata.names[data.labels[rows[0]]])
    if len(rows) == 1:
        warn("row_repeated", f"Class {name} has one row to work from, so that row is repeated.")
        return Offspring.copies(rows, children)
    warn_of_few_rows(f"Class {name}", len(rows), k)
    parents, seed = np.flatnonzero(children), int(rng.integers(2**63))
    neighbors = data.searched(lambda: neighbors_within(data.points(rows), k, parents, seed).rows, rows, parents, k)
    return Offspring(rows[parents], children[parents], rows[neighbors], seed)


def fall_back(data: TrainingSet, growth: Growth, k: int, reason: str) -> Offspring:
    warn("fell_back", f"Class {shown(growth.name)} {reason}, so plain SMOTE makes its new rows.")
    return offspring(data, growth.rows, growth.evenly(), k, growth.rng)


def in_danger(rival_shares: Floats) -> Mask:
    """Half or more of a row's neighbours are of other classes, but not all, which would make it noise."""
    return (rival_shares >= 0.5) & (rival_shares < 1)
