"""One file for each kind of column: how it becomes coordinates, and how a new cell is made.

A file that defines `KIND` is registered by being there.
"""

from importlib import import_module
from pkgutil import iter_modules

from rebalance.tables.kinds.kind import Kind, Role

_MODULES = [import_module(f"{__name__}.{module.name}") for module in iter_modules(__path__)]
_FOUND: list[Kind] = [module.KIND for module in _MODULES if hasattr(module, "KIND")]
KINDS = {kind.name: kind for kind in sorted(_FOUND, key=lambda kind: kind.is_scalar)}


def is_scalar(role: Role) -> bool:
    """Whether a column is a feature with one plain value in each cell."""
    return role.kind in KINDS and KINDS[role.kind].is_scalar
