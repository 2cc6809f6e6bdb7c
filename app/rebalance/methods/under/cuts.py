"""What the undersamplers share: the classes to cut, and the rows that are left."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from rebalance.core.plan import class_rng
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import warn
from rebalance.core.training_set import TrainingSet
from rebalance.errors import shown
from rebalance.methods.method import SizeParams


@dataclass(frozen=True)
class Cut:
    """A class that is to keep only `final` of its rows."""

    label: int
    name: str
    rows: Ints
    final: int
    rng: np.random.Generator

    def random_rest(self, picked: Ints, reason: str) -> Ints:
        """Random other rows of the class, as many as the picked ones fall short."""
        if not (short := self.final - len(picked)):
            return picked[:0]
        rest = f"{short:,} of its {self.final:,} rows"
        warn("fell_back", f"Class {shown(self.name)} {reason}, so {rest} are chosen at random.")
        return self.rng.choice(np.setdiff1d(self.rows, picked, assume_unique=True), short, replace=False)


def cuts(data: TrainingSet, params: SizeParams) -> list[Cut]:
    return [
        Cut(label, data.strata.names[label], data.rows_of(label), final, class_rng(params.seed, label))
        for label, final in data.strata.lowered(params.ratio, params.counts, params.classes).items()
    ]


def keeping(data: TrainingSet, cutting: list[Cut], picked: Iterable[Ints]) -> Mask:
    """The rows picked for each cut, and all those of the other classes."""
    keep = np.ones(len(data), bool)
    for cut, own in zip(cutting, picked, strict=True):
        keep[cut.rows] = False
        keep[own] = True
    return keep
