"""What a job can be: a table and fields in, and out come diagnostics, with or without tables."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from rebalance.core.runtime import warnings_so_far
from rebalance.fields import Fields
from rebalance.models.diagnostics import Report
from rebalance.tables.formats.reading import Origin
from rebalance.tables.options import TASKS, Task
from rebalance.tables.table import Table

Source = Path | pa.Table


@dataclass(frozen=True)
class Tables:
    """Tables that are yet to be written, by their names in a zip."""

    by_name: dict[str, Table]
    origin: Origin
    diagnostics: Report


@dataclass(frozen=True)
class Operation:
    name: str  # Its route is POST /v1/<name>.
    summary: str
    params: type[Fields]
    # Called inside `core.runtime.running`. Text is an HTML page.
    run: Callable[[Any, Any], Tables | Report | str]
    # The model of its JSON answer, or None where it answers with a table.
    response: type[Report] | None = None
    # Takes seconds even on a small file.
    slow: bool = False
    # Set for the resampling methods.
    family: str | None = None
    tasks: tuple[Task, ...] = TASKS  # the kinds of target that a method suits


def describe_job(origin: Origin) -> dict[str, Any]:
    """The fields of every `Report`."""
    return {"input": origin.described(), "warnings": warnings_so_far()}
