"""Makes new rows obey all their rules at once.

Each rule first mends what it can, with derived columns after their inputs. In a row that still breaks one, just that
rule's columns retreat towards the nearer parent, which obeys every rule, and at last take its cells.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from graphlib import TopologicalSorter

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Floats, Ints
from rebalance.tables.rules.between_columns.together import Together
from rebalance.tables.rules.columns import RuleColumn, distinct_columns
from rebalance.tables.rules.rule import BlendedRows, ColumnRule, Rule
from rebalance.tables.rules.rulebook import InForce, Inputs, RuleInForce, with_ancestors

# How much of its way from the nearer parent a cell keeps, in each round of retreat.
RETREATS = (0.5, 0.5, 0.4, 0.3, 0.0, 0.0)

Numbered = Sequence[tuple[int, Rule]]
# For each column, the number of the rule that last changed each cell.
Blame = dict[str, Ints]


@dataclass(frozen=True)
class Enforcer:
    """Of one class's rules."""

    alone: Numbered  # on columns that no rule ties to another, so that mending them once is enough
    menders: Numbered
    checks: Numbered
    inputs: Inputs

    @classmethod
    def of(cls, in_force: InForce, numbers: Mapping[RuleInForce, int]) -> "Enforcer":
        rules = [(numbers[entry], entry.rule) for entry in in_force]
        deriving = {e.rule.columns[0]: (numbers[e], e.rule) for e, derives in in_force.items() if derives}
        inputs = {column: rule.columns[1:] for column, (_, rule) in deriving.items()}
        own = [(number, rule) for number, rule in rules if isinstance(rule, ColumnRule | Together)]
        tied = {column for _, rule in rules if not isinstance(rule, ColumnRule) for column in rule.columns}
        seen: set[RuleColumn] = set()
        for _, rule in own:  # Two rules on one column may undo each other.
            (tied if rule.columns[0] in seen else seen).add(rule.columns[0])
        return cls(
            [(number, rule) for number, rule in own if rule.columns[0] not in tied],
            [(number, rule) for number, rule in own if rule.columns[0] in tied and rule.columns[0] not in inputs]
            + [deriving[column] for column in TopologicalSorter(inputs).static_order() if column in deriving],
            [(number, rule) for number, rule in rules if rule.columns[0] in tied],
            inputs,
        )

    def enforce(self, rows: BlendedRows, blame: Blame) -> None:
        """Changes `rows` in place."""
        _mend([*self.alone, *self.menders], rows, blame)
        self._retreat(rows, blame, RETREATS)

    def _retreat(self, rows: BlendedRows, blame: Blame, shares: Sequence[float]) -> None:
        breaches = [(number, rule, broken) for number, rule in self.checks if (broken := rule.broken(rows)).any()]
        if not breaches:
            return
        left = np.flatnonzero(np.any([broken for _, _, broken in breaches], axis=0))
        columns = distinct_columns(column for _, rule in self.checks for column in rule.columns)
        few, own_blame = rows.at(left, columns), {column.name: blame[column.name][left] for column in columns}
        if shares:
            for number, rule, broken in breaches:
                for column in with_ancestors(rule.columns, self.inputs):
                    values = np.where(broken[left], _drawn_in(few, column, shares[0]), few[column])
                    _change(few, own_blame, number, column.name, values)
            _mend(self.menders, few, own_blame)
            self._retreat(few, own_blame, shares[1:])
        else:
            self._give_up(few, own_blame)
        for column in columns:
            rows[column][left], blame[column.name][left] = few[column], own_blame[column.name]

    def _give_up(self, rows: BlendedRows, blame: Blame) -> None:
        """This ends, since cells only ever become the nearer parent's."""
        changed = True
        while changed:
            changed = False
            for number, rule in self.checks:
                if (broken := rule.broken(rows)).any():
                    for column in rule.columns:
                        values = np.where(broken, rows.near(column), rows[column])
                        changed |= _change(rows, blame, number, column.name, values)


def _mend(rules: Numbered, rows: BlendedRows, blame: Blame) -> None:
    for number, rule in rules:
        for name, values in rule.mended(rows).items():
            _change(rows, blame, number, name, values)


def _drawn_in(rows: BlendedRows, column: RuleColumn, share: float) -> Floats:
    near, values = rows.near(column), rows[column]
    if not share or not column.is_blended:
        return near
    between = column.rounded(near + (values - near) * share)
    return np.where((between - near) * (values - between) > 0, between, near)


def _change(rows: BlendedRows, blame: Blame, number: int, name: str, values: Floats) -> bool:
    return _overwrite(rows.cells[name], values, blame[name], number)


@compiled
def _overwrite(cells: Floats, values: Floats, blame: Ints, number: int) -> bool:
    changed = False
    for i in range(len(values)):  # Without branches, which a column of scattered zeros would mislead.
        cell, value = cells[i], values[i]
        other = (cell != value) & ((cell == cell) | (value == value))
        cells[i], blame[i] = value if other else cell, blame[i] + other * (number - blame[i])
        changed |= other
    return changed
