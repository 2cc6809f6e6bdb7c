"""Parts of a table that are balanced each by itself."""

from dataclasses import dataclass, replace

import numpy as np

from rebalance.core.points import Ints, Mask


@dataclass(frozen=True)
class Subgroups:
    columns: tuple[str, ...]
    names: tuple[str, ...]
    of_row: Ints  # an index into `names`

    def at(self, rows: Ints | Mask) -> "Subgroups":
        return replace(self, of_row=self.of_row[rows])

    def rows(self) -> dict[str, Ints]:
        """Of each subgroup that has any, ascending."""
        ends = np.cumsum(np.bincount(self.of_row, minlength=len(self.names)))
        parts = np.split(np.argsort(self.of_row, kind="stable"), ends[:-1])
        return {name: rows for name, rows in zip(self.names, parts, strict=True) if len(rows)}
