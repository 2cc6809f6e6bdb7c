"""What a rule is, and the rows that it judges."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import ClassVar, Self

import numpy as np

from rebalance.core.points import Floats, Ints, Mask
from rebalance.tables.rules.columns import Cells, RuleColumn, differs


@dataclass(frozen=True)
class BlendedRows:
    """Some rows' cells, and the two real rows that each was made from."""

    cells: Cells
    sources: Cells
    nearer: Ints | None
    farther: Ints | None
    # What one rule has worked out of a column, for the next. Only real rows keep it, since new ones change.
    known: dict[object, Ints] = field(default_factory=dict)

    @classmethod
    def real(cls, cells: Cells) -> "BlendedRows":
        """A real row is made from itself."""
        return cls(cells, cells, None, None)

    def __getitem__(self, column: RuleColumn) -> Floats:
        return self.cells[column.name]

    def near(self, column: RuleColumn) -> Floats:
        return self[column] if self.nearer is None else self.sources[column.name].take(self.nearer)

    def far(self, column: RuleColumn) -> Floats:
        return self[column] if self.farther is None else self.sources[column.name].take(self.farther)

    def moved(self, columns: Iterable[RuleColumn]) -> Mask:
        """The rows that differ from their nearer parent in any of these columns."""
        moved: Mask = np.any([differs(self[column], self.near(column)) for column in columns], axis=0)
        return moved

    def at(self, rows: Ints, columns: Iterable[RuleColumn]) -> "BlendedRows":
        """A copy of some new rows."""
        assert self.nearer is not None and self.farther is not None
        cells = {column.name: self[column][rows] for column in columns}
        return BlendedRows(cells, self.sources, self.nearer[rows], self.farther[rows])


class Rule(ABC):
    """To add a kind: subclass this in a file with a `find`, and list the file in `learning.SEARCHES`."""

    kind: ClassVar[str]
    # False for a rule that only ties a new row to its parents, which no real row can break.
    refutable: ClassVar[bool] = True

    @property
    @abstractmethod
    def columns(self) -> tuple[RuleColumn, ...]: ...

    @abstractmethod
    def __str__(self) -> str:
        """The rule in plain words."""

    @abstractmethod
    def broken(self, rows: BlendedRows) -> Mask: ...

    def mended(self, rows: BlendedRows) -> Cells:
        """New cells for the columns that the rule can put right. Rows still broken move towards their nearer parent."""
        return {}

    def widened(self, rows: BlendedRows) -> "Rule | None":
        """The rule, changed to admit real rows that its sample lacked. None if such rows disprove it."""
        return None

    def adds_to(self, general: Self) -> bool:
        """Whether this rule of one class says more than the whole table's rule with the same id."""
        return False

    @property
    def id(self) -> str:
        return f"{self.kind}:{','.join(column.name for column in self.columns)}"


@dataclass(frozen=True, eq=False)
class ColumnRule(Rule):
    """A rule within one column. A cell that breaks it takes its nearer parent's, unless the kind knows better."""

    column: RuleColumn

    @property
    def binds_results(self) -> bool:
        """Whether it still holds for a column that a formula works out, where its habits follow from the inputs'."""
        return True

    @property
    def columns(self) -> tuple[RuleColumn, ...]:
        return (self.column,)

    def mended(self, rows: BlendedRows) -> Cells:
        return {self.column.name: np.where(self.broken(rows), self.replacements(rows), rows[self.column])}

    def replacements(self, rows: BlendedRows) -> Floats:
        return rows.near(self.column)


def in_words(items: Iterable[object], last: str = "and", most: int = 8) -> str:
    words = list(map(str, items))
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]
