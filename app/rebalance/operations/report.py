"""The job that draws another job's report."""

from pathlib import Path
from typing import Any

from rebalance.fields import Fields
from rebalance.operations.operation import Operation


class ReportRequest(Fields):
    operation: str
    fields: dict[str, Any]
    diagnostics: dict[str, Any]
    filename: str | None = None


def report_fields(
    operation: str, fields: dict[str, Any], diagnostics: dict[str, Any], filename: str | None = None
) -> dict[str, Any]:
    return dict(ReportRequest(operation=operation, fields=fields, diagnostics=diagnostics, filename=filename))


def _report(source: Path, job: ReportRequest) -> str:
    # Imported here, so that a command or a worker that draws no report loads none of it.
    from rebalance.operations.drawing import draw_report

    return draw_report(source, job)


REPORT = Operation("report", "Draws a job's report.", ReportRequest, _report)
