"""A run of a table's rows: in memory, in the job's folder, or made when it is needed."""

import uuid
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from rebalance.core.runtime import Runtime, current


@dataclass(frozen=True, eq=False)
class Block:
    rows: int
    load: Callable[[], pa.Table]
    costly: bool = False  # Loading it copies rows.
    is_new: bool = False  # Its rows were made by the job, and share no memory with its input.


def store(table: pa.Table, is_new: bool = False) -> Block:
    """Hold a block in memory while the job's allowance lasts, and after that in its folder."""
    runtime = current()
    size = 0 if runtime.scratch is None else table.get_total_buffer_size()
    if runtime.scratch is None or runtime.held_bytes + size <= runtime.limits.spill_bytes:
        block = Block(table.num_rows, lambda: table, is_new=is_new)
        runtime.held_bytes += size
        weakref.finalize(block, _release, runtime, size)
        return block
    runtime.check_in()
    runtime.scratch.mkdir(mode=0o700, exist_ok=True)
    path = runtime.scratch / f"{uuid.uuid4().hex}.arrow"
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return Block(table.num_rows, partial(_load_spilled, path))


def expect_bytes(size: int) -> None:
    """Of a table that cannot all stay in memory, hold none: a part would cost memory and save no time."""
    runtime = current()
    if size > runtime.limits.spill_bytes:
        runtime.spill_everything()


def _release(runtime: Runtime, size: int) -> None:
    runtime.held_bytes -= size


def _load_spilled(path: Path) -> pa.Table:
    # Mapped, so only the columns that are touched are read, and only while the block is in hand.
    with pa.memory_map(str(path)) as source:
        return pa.ipc.open_stream(source).read_all()
