"""Turns types that we chose ourselves into those that every engine reads from Parquet."""

import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.runtime import warn
from rebalance.errors import listed
from rebalance.tables.table import Table


def portable(table: Table) -> Table:
    changed = {field.name: kind for field in table.schema if (kind := portable_type(field.type)) != field.type}
    if not changed:
        return table
    if cut := [name for name in changed if is_in_nanoseconds(table.types[name])]:
        warn_of_nanoseconds(set().union(*table.map(lambda block: with_nanoseconds(block.load(), cut), local=True)))
    schema = pa.schema([f.with_type(changed.get(f.name, f.type)) for f in table.schema], table.schema.metadata)
    return table.transform(lambda part, _: part.cast(schema, safe=False))


def portable_type(kind: pa.DataType) -> pa.DataType:
    """Spark refuses a whole file for one column of nanoseconds, or of times of day."""
    if is_in_nanoseconds(kind):
        return pa.timestamp("us", kind.tz)
    return pa.string() if pa.types.is_time(kind) else kind


def is_in_nanoseconds(kind: pa.DataType) -> bool:
    return pa.types.is_timestamp(kind) and kind.unit == "ns"


def with_nanoseconds(part: pa.Table, names: list[str]) -> set[str]:
    """Those of these columns that microseconds cannot hold."""
    return {name for name in names if pc.max(pc.nanosecond(part[name])).as_py()}


def warn_of_nanoseconds(names: set[str]) -> None:
    if names:
        warn(
            "nanoseconds_dropped",
            f"The times in {listed(sorted(names))} are cut to microseconds, the finest that Spark reads. "
            "Arrow and CSV results keep every digit.",
        )
