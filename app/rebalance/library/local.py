"""The operations, run in this process with no server."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.core.runtime import Runtime, running, stage
from rebalance.errors import unknown_method
from rebalance.fields import parse_values
from rebalance.library.frames import Data, as_file, temporary_folder, to_arrow
from rebalance.library.results import Calibrated, OnProgress, Result, asking_for_arrow, given, read_tables
from rebalance.operations import OPERATIONS, Operation, execute
from rebalance.operations.compare import Comparison
from rebalance.operations.diagnose import Diagnosis
from rebalance.operations.preparing import prepare
from rebalance.operations.resample import RESAMPLERS, resample_table
from rebalance.operations.threshold import ThresholdReport
from rebalance.tables.formats.parquet_footer import with_true_footer
from rebalance.tables.parts import take_rows
from rebalance.tables.table import Table


def resample(method: str, data: Data, *, on_progress: OnProgress | None = None, **fields: Any) -> Result:
    """Rebalance a file or a data frame, in memory. `fields` are those of POST /v1/resample/{method}."""
    request: Any = parse_values(method_operation(method).params, asking_for_arrow(given(fields)))
    with running(Runtime(on_progress=on_progress)) as runtime:
        source = Path(data) if isinstance(data, str | os.PathLike) else to_arrow(data)
        parts, diagnostics = resample_table(RESAMPLERS[method], prepare(source, request), request)
        with stage("write", until=1):
            tables = {name: _own_copy(part) for name, part in parts.items()}
    return Result.of(tables, diagnostics | {"timings": runtime.timings})


def diagnose(data: Data, *, on_progress: OnProgress | None = None, **fields: Any) -> Diagnosis:
    """Say how imbalanced and how separable a table is, and what to try."""
    return Diagnosis.model_validate(_run("diagnose", data, fields, on_progress)[1])


def compare(data: Data, *, on_progress: OnProgress | None = None, **fields: Any) -> Comparison:
    """Score methods against not resampling, inside cross-validation."""
    return Comparison.model_validate(_run("compare", data, fields, on_progress)[1])


def threshold(data: Data, *, on_progress: OnProgress | None = None, **fields: Any) -> ThresholdReport:
    """Find the decision threshold for a table of scores."""
    return ThresholdReport.model_validate(_run("threshold", data, fields, on_progress)[1])


def calibrate(data: Data, *, on_progress: OnProgress | None = None, **fields: Any) -> Calibrated:
    """Correct a table of scores to the true class priors."""
    return Calibrated.of(*_run("calibrate", data, asking_for_arrow(fields), on_progress))


def method_operation(method: str) -> Operation:
    if method not in RESAMPLERS:
        raise unknown_method(method, RESAMPLERS)
    return OPERATIONS[f"resample/{method}"]


def _own_copy(table: Table) -> pa.Table:
    """Joining blocks copies them. A lone block may share memory with the caller's frame, which can yet be changed."""
    whole = table.to_arrow().replace_schema_metadata(with_true_footer(table.schema).metadata)
    return whole if len(table.blocks) > 1 or table.blocks[0].costly else take_rows(whole, np.arange(len(whole)))


def _run(
    name: str, data: Data, fields: Mapping[str, Any], on_progress: OnProgress | None
) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    """An operation's tables, if it makes any, and its diagnostics."""
    with temporary_folder() as folder:
        result = folder / "result"
        answer = execute(name, given(fields), as_file(data, folder), result, Runtime(on_progress=on_progress))
        return {} if OPERATIONS[name].response else read_tables(result), answer.diagnostics
