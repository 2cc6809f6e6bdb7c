"""Which rows a resampling kept, removed and made, and bounded samples of each."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pyarrow as pa

from rebalance.core.points import Ints, Mask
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


def find_changes(frame: Frame, result: Table, trained: Mask | None) -> Changes:
    """`result` carries the provenance columns. With a split, the method saw only the `trained` rows."""
    kept, new_labels = np.zeros(len(frame.labels), bool), np.full(len(result), NO_LABEL, np.int16)
    for start, is_new, sources in _provenance(result):
        kept[sources[~is_new]] = True
        new_labels[start + np.flatnonzero(is_new)] = frame.labels[sources[is_new]]
    removed = ~kept if trained is None else trained & ~kept
    classes = len(frame.names)
    return {
        "kept": RowsOfFate.of(frame.table, np.where(kept, frame.labels, NO_LABEL), classes),
        "removed": RowsOfFate.of(frame.table, np.where(removed, frame.labels, NO_LABEL), classes),
        "new": RowsOfFate.of(result, new_labels, classes),
    }


def _provenance(table: Table) -> Iterable[tuple[int, np.ndarray, Ints]]:
    for block, start in zip(table.blocks, table.starts, strict=False):
        part = block.load()
        yield start, part[SYNTHETIC].to_numpy(), part[SOURCE_ROW].to_numpy()
