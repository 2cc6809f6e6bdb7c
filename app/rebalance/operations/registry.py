"""Every operation by name, and the one way to run one."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from rebalance.core.runtime import Runtime, running
from rebalance.errors import unknown_method
from rebalance.fields import parse_values
from rebalance.operations.calibrate import CALIBRATE
from rebalance.operations.compare import COMPARE
from rebalance.operations.delivering import Answer, deliver
from rebalance.operations.diagnose import DIAGNOSE
from rebalance.operations.operation import Operation
from rebalance.operations.preview import PREVIEW
from rebalance.operations.report import REPORT
from rebalance.operations.resample import RESAMPLERS
from rebalance.operations.threshold import THRESHOLD

OPERATIONS: dict[str, Operation] = {
    operation.name: operation for operation in (*RESAMPLERS.values(), PREVIEW, DIAGNOSE, COMPARE, THRESHOLD, CALIBRATE)
}
# A report is drawn by a job too, but has no POST route of its own.
JOB_KINDS = OPERATIONS | {REPORT.name: REPORT}


def find_operation(name: str) -> Operation:
    if name not in JOB_KINDS:
        raise unknown_method(name.removeprefix("resample/"), RESAMPLERS)
    return JOB_KINDS[name]


def execute(
    name: str,
    values: Mapping[str, Any],
    source: Path,
    result: Path,
    runtime: Runtime,
    stamp: Callable[[], dict[str, Any]] = dict,
) -> Answer:
    """A failure leaves no result file. `stamp` gives further keys for the diagnostics that a table carries."""
    operation = JOB_KINDS[name]
    request = parse_values(operation.params, values)
    try:
        with running(runtime):
            return deliver(operation.run(source, request), request, result, stamp())
    except BaseException:
        result.unlink(missing_ok=True)
        raise
