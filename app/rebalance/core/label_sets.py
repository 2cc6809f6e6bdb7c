"""Several labels for each row, and the measures of their imbalance (Charte, Rivera, del Jesus and Herrera, 2015)."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rebalance.core.hashing import equal_sets
from rebalance.core.points import Floats, Ints, Mask


@dataclass(frozen=True)
class LabelSets:
    names: tuple[str, ...]
    members: Any  # rows × labels, a SciPy CSR array with a 1 where the row has the label

    @classmethod
    def of(cls, names: tuple[str, ...], rows: Ints, labels: Ints, count: int) -> "LabelSets":
        """From pairs of a row and a label that it has. A pair may be repeated."""
        from scipy.sparse import csr_array

        pairs = rows.astype(np.int32), labels.astype(np.int32)
        return cls(names, csr_array((np.ones(len(rows), bool), pairs), shape=(count, len(names))).astype(np.int32))

    @classmethod
    def joined(cls, parts: "list[LabelSets]") -> "LabelSets":
        from scipy.sparse import vstack

        return cls(parts[0].names, vstack([part.members for part in parts], format="csr"))

    def __len__(self) -> int:
        return int(self.members.shape[0])

    def at(self, rows: Ints) -> "LabelSets":
        return replace(self, members=self.members[rows])

    def matrix(self) -> Mask:
        """rows × labels."""
        dense: Mask = self.members.astype(bool).toarray()
        return dense

    @cached_property
    def _by_label(self) -> Any:
        return self.members.tocsc()

    def rows_with(self, label: int) -> Ints:
        rows: Ints = self._by_label.indices[self._by_label.indptr[label] : self._by_label.indptr[label + 1]]
        return rows.astype(np.int64)

    @cached_property
    def counts(self) -> Ints:
        return np.bincount(self.members.indices, minlength=len(self.names))

    def by_name(self) -> dict[str, int]:
        return dict(zip(self.names, self.counts.tolist(), strict=True))

    @cached_property
    def distinct(self) -> tuple[Ints, Ints]:
        """The first row of each label set, and each row's set."""
        keys = np.random.default_rng(0).integers(2**64, size=len(self.names), dtype=np.uint64).view(np.int64)
        return equal_sets(self.members @ keys)

    def rarest(self) -> Ints:
        """Each row's rarest label, or one past the last for a row that has none."""
        rarest = np.full(len(self), len(self.names), np.int16)
        for label in np.argsort(-self.counts, kind="stable").tolist():
            rarest[self.rows_with(label)] = label
        return rarest

    @cached_property
    def imbalance(self) -> Floats:
        """Each label's IRLbl: the commonest label's count over its own. 0 for one that no row has."""
        ratios: Floats = (self.counts > 0) * self.counts.max() / np.maximum(self.counts, 1)
        return ratios

    @property
    def mean_ir(self) -> float:
        return float(self.imbalance.sum() / max(np.count_nonzero(self.counts), 1))

    @property
    def scumble(self) -> float:
        """How far rare labels share their rows with common ones: the mean of 1 − geometric ÷ arithmetic mean IRLbl."""
        ratios, sizes = np.maximum(self.imbalance, 1), np.diff(self.members.indptr)
        mixed = sizes > 1
        logs, sums = ((self.members @ each)[mixed] / sizes[mixed] for each in (np.log(ratios), ratios))
        return float(np.maximum(1 - np.exp(logs) / sums, 0).sum() / max(len(self), 1))
