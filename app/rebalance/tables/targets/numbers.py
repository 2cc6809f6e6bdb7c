"""Reads one column, a numeric target or the rows' weights, as floats."""

import numpy as np

from rebalance.core.points import Floats
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.features.roles import placeholders, text_reader
from rebalance.tables.kinds.kind import Role
from rebalance.tables.kinds.number import unfitted
from rebalance.tables.options import TableFields
from rebalance.tables.table import Table
from rebalance.tables.ticks import is_number, is_text, value_type


def number_role(table: Table, name: str, fields: TableFields, field: str) -> Role:
    kind = value_type(table.types[name])
    if not (is_number(kind) or is_text(kind)):
        code = "invalid_target" if field == "target" else "invalid_role"
        raise InvalidInputError(code, f"{field} {shown(name)} must hold numbers, but is of type {kind}.")
    reader = text_reader(table, name, fields) if is_text(kind) else None
    return Role("numeric", stated=True, reader=reader, placeholders=placeholders(fields, name))


def read_numbers(table: Table, name: str, role: Role) -> Floats:
    """NaN for an empty cell."""
    [feature] = unfitted(table, {name: role})
    parts = table.map(lambda block: feature.unscaled(block.load()) + feature.reading.shift, local=True)
    return np.concatenate([np.empty(0), *parts])
