"""A table together with the stratum of each row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rebalance.core.amounts import Amounts
from rebalance.core.label_sets import LabelSets
from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.strata import Strata
from rebalance.core.subgroups import Subgroups
from rebalance.tables.options import Task
from rebalance.tables.table import Table
from rebalance.tables.targets.target import Target

NO_LABEL = -1


@dataclass(frozen=True)
class Frame:
    table: Table
    outcome: Target
    labels: Ints  # an index into `names` for each row, or NO_LABEL
    names: tuple[str, ...]
    keeps_case: bool = False  # whether categories that differ only in letter case are different
    weights: Floats | None = None  # to train with, for each row
    subgroups: Subgroups | None = None

    @property
    def task(self) -> Task:
        return self.outcome.task

    @property
    def is_plain(self) -> bool:
        """Classes, balanced over the whole table. Only then do their sizes tell a result's, and correct a model."""
        return self.task == "classification" and not self.subgroups

    @property
    def target(self) -> str:
        """The target's column, or the first of several."""
        return self.outcome.columns[0]

    @cached_property
    def truth(self) -> Amounts | LabelSets | None:
        """What the strata do not say of the labelled rows. It is read from the table, so it is right for new ones."""
        return self._labelled.truth if self.unlabelled else self.outcome.read(self.table)

    @property
    def amounts(self) -> Amounts:
        assert isinstance(self.truth, Amounts)
        return self.truth

    @property
    def label_sets(self) -> LabelSets:
        assert isinstance(self.truth, LabelSets)
        return self.truth

    def counts(self) -> dict[str, int]:
        """The rows of each class, range or label."""
        return self.label_sets.by_name() if self.task == "multilabel" else self.strata.by_name()

    @cached_property
    def strata(self) -> Strata:
        counts = np.zeros(len(self.names) + 1, np.int64)
        for start in range(0, len(self.labels), 1 << 20):  # In runs, since bincount widens its input.
            counts += np.bincount(self.labels[start : start + (1 << 20)] + 1, minlength=len(counts))
        return Strata(self.names, counts[1:])

    @cached_property
    def unlabelled(self) -> int:
        return len(self.labels) - int(self.strata.counts.sum())

    def labelled(self) -> "Frame":
        return self._labelled if self.unlabelled else self

    @cached_property
    def _labelled(self) -> "Frame":
        frame = self.filter(self.labels != NO_LABEL)
        return replace(frame, table=frame.table.stored())

    def filter(self, keep: Mask) -> "Frame":
        return self._of(self.table.filter(keep), keep)

    def take(self, rows: Ints) -> "Frame":
        return self._of(self.table.take(rows), rows)

    def _of(self, table: Table, rows: Ints | Mask) -> "Frame":
        weights = None if self.weights is None else self.weights[rows]
        subgroups = self.subgroups and self.subgroups.at(rows)
        return replace(self, table=table, labels=self.labels[rows], weights=weights, subgroups=subgroups)

    def weighed(self, weights: Floats) -> "Frame":
        """With its labelled rows' weights multiplied by these."""
        own = np.ones(len(self.labels)) if self.weights is None else self.weights.copy()
        own[self.labels != NO_LABEL] *= weights
        return replace(self, weights=own)

    def without_records(self) -> "Frame":
        return replace(self, table=self.table.without_records())
