"""Draws the report of a job that has succeeded, from its input, its request and its diagnostics."""

from pathlib import Path
from typing import Any

from rebalance.core.runtime import stage
from rebalance.evaluation.splitting import split_for_test
from rebalance.fields import Fields, parse_values
from rebalance.operations.operation import Answer, Operation
from rebalance.operations.preparing import prepare
from rebalance.operations.resample import RESAMPLERS, resample_operation, resample_table
from rebalance.report.changes import CHANGED, find_changes
from rebalance.report.distributions import distributions
from rebalance.report.page import Pictures, render
from rebalance.report.projection import project
from rebalance.tables.features.encoding import fit_features
from rebalance.tables.results.added_columns import NEIGHBOR_ROW, SOURCE_ROW, SYNTHETIC


class ReportRequest(Fields):
    operation: str
    fields: dict[str, Any]
    diagnostics: dict[str, Any]


def report_fields(operation: str, fields: dict[str, Any], diagnostics: dict[str, Any]) -> dict[str, Any]:
    return dict(ReportRequest(operation=operation, fields=fields, diagnostics=diagnostics))


def _report(source: Path, request: ReportRequest, result: Path) -> Answer:
    kind, _, method = request.operation.partition("/")
    pictures = _pictures(source, method, request) if kind == "resample" else Pictures()
    # A label from JSON can hold half of a surrogate pair, which UTF-8 cannot.
    result.write_bytes(render(request.operation, request.diagnostics, pictures).encode(errors="replace"))
    return Answer("text/html; charset=utf-8", "html", {})


def _pictures(source: Path, name: str, job: ReportRequest) -> Pictures:
    """Resamples again, this time noting where each row comes from. So a job that is never looked at pays nothing."""
    if not source.stat().st_size:
        return Pictures(note="The rows are not drawn, since the service keeps no copy of a source.")
    method = RESAMPLERS[name]
    tracing = job.fields | {"provenance": True, "output": "arrow", "effect": False}
    request: Any = parse_values(resample_operation(method).params, tracing)
    prepared = prepare(source, request)
    frame = prepared.frame
    if {SYNTHETIC, SOURCE_ROW, NEIGHBOR_ROW} & set(frame.table.names):
        return Pictures(note="The rows are not drawn, since the table has the provenance columns of an earlier run.")
    parts, _ = resample_table(method, prepared, request)

    with stage("draw", until=1):
        features = fit_features(frame, prepared.roles, "standard")
        if not features.names:
            return Pictures(note="The rows are not drawn, since every column but the target is ignored.")
        if request.test_size:
            trained = split_for_test(frame, prepared.roles, request, request.test_size, request.seed)[0]
            changes = find_changes(frame, parts["train"], trained)
        else:
            changes = find_changes(frame, parts["data"], None)
        by_column = [distributions(changes, features, frame.names, fate) for fate in CHANGED]
        return Pictures(project(changes, features, frame.names), tuple(filter(None, by_column)))


REPORT = Operation("report", "Draws a job's report.", ReportRequest, _report)
