"""Answers with JSON, where an operation has no table to give."""

from pathlib import Path
from typing import Any

from rebalance.core.runtime import current, warnings_so_far
from rebalance.operations.operation import Answer
from rebalance.tables.formats.plain import json_bytes
from rebalance.tables.formats.reading import Origin


def answer_json(report: dict[str, Any], origin: Origin, result: Path) -> Answer:
    report = report | {"input": origin.described(), "warnings": warnings_so_far(), "timings": current().timings}
    result.write_bytes(json_bytes(report))
    return Answer("application/json", "json", report)
