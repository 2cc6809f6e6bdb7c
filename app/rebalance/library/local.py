"""The operations, run in this process with no server."""

import os
from pathlib import Path
from typing import Any

import pyarrow as pa

from rebalance.calls.calls import Calls, OnProgress, Returned, given
from rebalance.calls.frames import Data, to_arrow
from rebalance.core.runtime import Runtime, running, stage
from rebalance.fields import parse_values
from rebalance.models.diagnostics import Report
from rebalance.operations.operation import Tables
from rebalance.operations.registry import find_operation
from rebalance.tables.blocks import Block
from rebalance.tables.formats.parquet_footer import with_true_footer
from rebalance.tables.parts import in_one_piece
from rebalance.tables.table import Table


class InProcess(Calls):
    def _call(self, operation: str, data: Data, fields: dict[str, Any], on_progress: OnProgress | None) -> Returned:
        """As `operations.execute`, but the result stays in memory."""
        found = find_operation(operation)
        request, tables = parse_values(found.params, given(fields)), {}
        with running(Runtime(on_progress=on_progress)) as runtime:
            source = Path(data) if isinstance(data, str | os.PathLike) else to_arrow(data)
            made = found.run(source, request)
            if isinstance(made, Tables):
                with stage("write", until=1):
                    is_lent = not isinstance(source, Path)
                    tables = {name: _as_arrow(table.without_records(), is_lent) for name, table in made.by_name.items()}
                made = made.diagnostics
        assert isinstance(made, Report)
        made.timings = runtime.timings
        return tables, made


def _as_arrow(table: Table, is_lent: bool) -> pa.Table:
    """In chunks. Rows that share memory with the caller's frame are copied, since that can yet be changed."""

    def own_rows(block: Block) -> pa.Table:
        part = block.load()
        is_shared = is_lent and not (block.costly or block.is_new)
        return in_one_piece([part[:1], part[1:]]) if is_shared else part  # Joining copies.

    parts = list(table.map(own_rows, local=True)) or [table.schema.empty_table()]
    return pa.concat_tables(parts).replace_schema_metadata(with_true_footer(table.schema).metadata)


_calls = InProcess()
resample, diagnose, compare = _calls.resample, _calls.diagnose, _calls.compare
threshold, calibrate = _calls.threshold, _calls.calibrate
