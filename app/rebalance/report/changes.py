"""Which rows a resampling kept, removed and made, and bounded samples of each."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from rebalance.core.points import Ints
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.results.added_columns import SOURCE_ROW, SYNTHETIC
from rebalance.tables.table import Table

Fate = Literal["kept", "removed", "new"]
FATES: tuple[Fate, ...] = ("kept", "removed", "new")
CHANGED: tuple[Fate, ...] = ("new", "removed")


@dataclass(frozen=True)
class RowsOfFate:
    """The rows of a table that share a fate. Its other rows have NO_LABEL here."""

    table: Table
    labels: Ints
    counts: Ints  # by class

    @classmethod
    def of(cls, table: Table, labels: Ints, classes: int) -> "RowsOfFate":
        return cls(table, labels, np.bincount(labels[labels != NO_LABEL], minlength=classes))

    def sample(self, quotas: dict[int, int], columns: list[str]) -> tuple[pa.Table, Ints]:
        """Up to so many rows of each class, and their classes. The same rows each time."""
        rng, picked = np.random.default_rng(0), [np.empty(0, np.int64)]
        for label, quota in quotas.items():
            if self.counts[label]:
                rows = np.flatnonzero(self.labels == label)
                picked.append(rng.choice(rows, min(quota, len(rows)), replace=False))
        rows = np.sort(np.concatenate(picked))
        return self.table.gather(rows, columns), self.labels[rows]


Changes = dict[Fate, RowsOfFate]


def find_changes(train: Frame, result: Table) -> Changes:
    """Both the rows that the method saw and its result carry the provenance columns."""
    input_rows, classes = train.table.to_arrow([SOURCE_ROW])[SOURCE_ROW].to_numpy(), len(train.names)
    kept, new_labels = np.zeros(len(train.labels), bool), np.full(len(result), NO_LABEL, train.labels.dtype)
    for block, start in zip(result.blocks, result.starts, strict=False):
        part = block.load()
        is_new, sources = part[SYNTHETIC].to_numpy(), input_rows.searchsorted(part[SOURCE_ROW].to_numpy())
        kept[sources[~is_new]] = True
        new_labels[start + np.flatnonzero(is_new)] = train.labels[sources[is_new]]
    return {
        "kept": RowsOfFate.of(train.table, np.where(kept, train.labels, NO_LABEL), classes),
        "removed": RowsOfFate.of(train.table, np.where(kept, NO_LABEL, train.labels), classes),
        "new": RowsOfFate.of(result, new_labels, classes),
    }
