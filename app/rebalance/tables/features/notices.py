"""What the user is told of columns that count less than they may expect."""

from rebalance.core.runtime import warn
from rebalance.errors import listed
from rebalance.tables.kinds import KINDS
from rebalance.tables.kinds.kind import Role
from rebalance.tables.table import Table

# Identifiers, weights, groups and leaks have warnings of their own.
_UNUSABLE = {
    "nested": "nested, and not lists of numbers of one length",
    "binary": "bytes, or of a type that has no distance",
}


def warn_of_columns(table: Table, roles: dict[str, Role]) -> None:
    """Of the whole table, so that a row's number is the user's own."""
    for reason, what in _UNUSABLE.items():
        if names := [name for name, role in roles.items() if role.reason == reason]:
            warn(
                "ignored_columns",
                f"Left out of distances and models, being {what}: {listed(names)}. New rows copy their parent's.",
            )
    for name, role in roles.items():
        if role.kind in KINDS and (check := KINDS[role.kind].check):
            check(table, name)
