"""The operations, run in this process with no server."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.calls.calls import Calls, OnProgress, Returned, given
from rebalance.calls.frames import Data, to_arrow
from rebalance.core.runtime import Runtime, running, stage
from rebalance.fields import parse_values
from rebalance.models.diagnostics import Report
from rebalance.operations.operation import Tables
from rebalance.operations.registry import find_operation
from rebalance.tables.formats.parquet_footer import with_true_footer
from rebalance.tables.parts import take_rows
from rebalance.tables.table import Table


class InProcess(Calls):
    def _call(self, operation: str, data: Data, fields: dict[str, Any], on_progress: OnProgress | None) -> Returned:
        """As `operations.execute`, but the result stays in memory."""
        found = find_operation(operation)
        request, tables = parse_values(found.params, given(fields)), {}
        with running(Runtime(on_progress=on_progress)) as runtime:
            made = found.run(Path(data) if isinstance(data, str | os.PathLike) else to_arrow(data), request)
            if isinstance(made, Tables):
                with stage("write", until=1):
                    tables = {name: _own_copy(table.without_records()) for name, table in made.by_name.items()}
                made = made.diagnostics
        assert isinstance(made, Report)
        made.timings = runtime.timings
        return tables, made


def _own_copy(table: Table) -> pa.Table:
    """Joining blocks copies them. A lone block may share memory with the caller's frame, which can yet be changed."""
    whole = table.to_arrow().replace_schema_metadata(with_true_footer(table.schema).metadata)
    return whole if len(table.blocks) > 1 or table.blocks[0].costly else take_rows(whole, np.arange(len(whole)))


_calls = InProcess()
resample, diagnose, compare = _calls.resample, _calls.diagnose, _calls.compare
threshold, calibrate = _calls.threshold, _calls.calibrate
