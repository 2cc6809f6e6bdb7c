"""Columns that move together, such as a latitude and a longitude. Only users state this kind."""

from dataclasses import dataclass

from rebalance.core.points import Mask
from rebalance.tables.rules.columns import Cells, RuleColumn
from rebalance.tables.rules.rule import BlendedRows, Rule, in_words


@dataclass(frozen=True, eq=False)
class Together(Rule):
    members: tuple[RuleColumn, ...]
    kind = "together"
    refutable = False

    @property
    def columns(self) -> tuple[RuleColumn, ...]:
        return self.members

    def __str__(self) -> str:
        return f"{in_words(self.members)} come from one real row"

    def broken(self, rows: BlendedRows) -> Mask:
        return rows.moved(self.members)

    def mended(self, rows: BlendedRows) -> Cells:
        return {column.name: rows.near(column) for column in self.members}
