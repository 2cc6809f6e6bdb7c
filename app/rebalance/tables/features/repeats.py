"""The rows whose text or vector is the same as another's, or nearly so."""

from rebalance.core.near_repeats import Repeats
from rebalance.tables.kinds import KINDS
from rebalance.tables.kinds.kind import Role
from rebalance.tables.table import Table


def find_repeats(table: Table, roles: dict[str, Role]) -> dict[str, Repeats]:
    """For each feature of a kind that has them."""
    finders = {name: KINDS[role.kind].repeats for name, role in roles.items() if role.is_feature}
    return {name: find(table, name) for name, find in finders.items() if find}
