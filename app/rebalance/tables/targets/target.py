"""What a kind of target is. Each kind's file says how its columns are read, and which strata they give."""

from dataclasses import dataclass
from typing import ClassVar

from rebalance.core.amounts import Amounts
from rebalance.core.label_sets import LabelSets
from rebalance.tables.options import Task
from rebalance.tables.table import Table


@dataclass(frozen=True)
class Target:
    """As it stands, a column of classes, of which the strata say all."""

    task: ClassVar[Task] = "classification"
    columns: tuple[str, ...]

    def read(self, table: Table) -> Amounts | LabelSets | None:
        """What the strata do not say of these rows, which all have a label."""
        return None
