"""Refuses a table that is too wide, or too large once unpacked."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import pyarrow as pa

from rebalance.core.runtime import current
from rebalance.errors import InvalidInputError, TooLargeError, listed


def check_width(columns: int) -> None:
    limit = current().limits.max_columns
    if columns > limit:
        raise TooLargeError(
            "too_many_columns", f"The table has at least {columns:,} columns, and the limit is {limit:,}."
        )


def check_columns(names: Sequence[str]) -> None:
    check_width(len(names))
    if len(set(names)) < len(names):
        repeated = (name for name, count in Counter(names).items() if count > 1)
        raise InvalidInputError("duplicate_columns", f"More than one column is named {listed(repeated)}. Rename them.")


def check_unpacked_size(size: int) -> None:
    limit = current().limits.max_decompressed_bytes
    if size > limit:
        raise TooLargeError(
            "decompressed_too_large",
            f"The file unpacks to at least {size:,} bytes, and the limit is {limit:,}.",
        )


def within_size_limit(parts: Iterable[pa.Table]) -> Iterator[pa.Table]:
    size = 0
    for part in parts:
        size += part.get_total_buffer_size()
        check_unpacked_size(size)
        yield part
