"""What a kind of column is, and what a column's role is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.core.near_repeats import Repeats
from rebalance.core.plan import NewRows
from rebalance.core.points import Floats, Ints
from rebalance.core.sparse import SparseRows
from rebalance.tables.cells.column import Reader
from rebalance.tables.frame import Frame
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.table import Table

# Gives the cells of new rows, by column. The rows hold the coordinates and donors of this kind alone.
CellMaker = Callable[[NewRows], Mapping[str, pa.Array]]
Matrix = Any  # rows × columns: a NumPy array, or SciPy's CSR


@dataclass(frozen=True)
class Role:
    kind: str  # the name of a Kind, or else "ignored" or "target"
    reason: str | None = None  # why it is ignored
    stated: bool = False
    reader: Reader | None = None  # for numbers that are stored as text
    placeholders: tuple[float, ...] = ()
    leaks: bool = False  # It gives the label away.

    @property
    def is_feature(self) -> bool:
        return self.kind not in ("ignored", "target")


@dataclass(frozen=True)
class Sources:
    """What new cells are made from."""

    rows: pa.Table
    glance: pa.Table  # rows from all over the table, which show how each column is written
    all_digits: bool


@dataclass(frozen=True)
class Encoder:
    """A table's columns of one kind, fitted to its rows. A kind overrides what it has: axes, codes or both."""

    features: Sequence[Any]  # the columns that vary, or that the user named, each with its `name`
    described: dict[str, dict[str, Any]]  # for the diagnostics: each column's `missing`, and the kind's own facts

    @property
    def deviations(self) -> list[float]:
        """Of each axis that `numbers` gives."""
        return []

    @property
    def spreads(self) -> list[float]:
        """Of each column that has axes, over all of them together."""
        return self.deviations

    @property
    def levels(self) -> list[int]:
        """How many codes each column of `codes` has."""
        return []

    @property
    def point_bytes(self) -> int:
        return 8 * len(self.deviations) + 4 * len(self.levels)

    def numbers(self, part: pa.Table) -> Floats | SparseRows:
        """axes × rows, or sparse rows, scaled and finite."""
        return np.empty((0, len(part)))

    def codes(self, part: pa.Table) -> list[Ints]:
        """Columns in which only equality counts, each numbered from 0."""
        return []

    def for_models(self, numbers: Matrix, part: pa.Table) -> list[Matrix]:
        """What a model that weighs columns for itself gets in place of these rows' `numbers`."""
        return [numbers]

    def fingerprints(self, part: pa.Table) -> list[Ints]:
        """A hash of each cell, for the columns whose cells are not one plain value."""
        return []

    def cell_maker(self, sources: Sources) -> CellMaker:
        """A new row has its parent's cell in any column that this leaves out."""
        raise NotImplementedError


@dataclass(frozen=True)
class Kind:
    name: str
    recognises: Callable[[Table, str], bool]
    fit: Callable[[Frame, dict[str, Role], Scale], Encoder]  # to labelled rows, given the roles of its own columns
    # Its columns may be identifiers or leaks. Other kinds are asked first, since they are the more particular.
    is_scalar: bool = False
    repeats: Callable[[Table, str], Repeats] | None = None  # Rows that nearly share such a cell are not split up.
    check: Callable[[Table, str], None] | None = None  # Warns of the cells that cannot be used.
    counts_as: Callable[[Table, str], int] | None = None  # so many columns, where work is capped by cells
