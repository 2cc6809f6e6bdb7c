"""Lays like columns end to end, to be handled as one array.

Each step has a fixed cost for an array, which is most of its time in a short or a wide table.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

import pyarrow as pa

STACK_CELLS = 1 << 16
# Copying a longer column into a stack costs more than handling it alone.
LONG_COLUMN = 1 << 13


def stacks(kinds: Iterable[Hashable], rows: int) -> list[list[int]]:
    """The places of the columns in each stack. A stack is of one kind, and fits the processor's cache."""
    size = STACK_CELLS // max(rows, 1) if rows < LONG_COLUMN else 1
    alike = defaultdict(list)
    for place, kind in enumerate(kinds):
        alike[kind].append(place)
    return [places[start : start + size] for places in alike.values() for start in range(0, len(places), size)]


def stacked(columns: Sequence[pa.Array]) -> pa.Array:
    return columns[0] if len(columns) == 1 else pa.concat_arrays(columns)


def unstacked(values: pa.Array, columns: int) -> list[pa.Array]:
    rows = len(values) // columns
    return [values.slice(place * rows, rows) for place in range(columns)]
