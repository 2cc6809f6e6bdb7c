"""A table together with the stratum of each row."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rebalance.core.points import Floats, Ints, Mask
from rebalance.core.strata import Strata
from rebalance.tables.table import Table

NO_LABEL = -1


@dataclass(frozen=True)
class Frame:
    table: Table
    target: str
    labels: Ints  # an index into `names` for each row, or NO_LABEL
    names: tuple[str, ...]
    keeps_case: bool = False  # whether categories that differ only in letter case are different
    weights: Floats | None = None  # to train with, for each row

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
        return replace(self, table=table, labels=self.labels[rows], weights=weights)

    def weighed(self, weights: Floats) -> "Frame":
        """With its labelled rows' weights multiplied by these."""
        own = np.ones(len(self.labels)) if self.weights is None else self.weights.copy()
        own[self.labels != NO_LABEL] *= weights
        return replace(self, weights=own)

    def without_records(self) -> "Frame":
        return replace(self, table=self.table.without_records())
