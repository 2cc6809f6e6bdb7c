"""The preview operation: what a table holds, before a target is known."""

import re
from contextlib import suppress
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from rebalance.core.runtime import collecting_warnings, stage, warn
from rebalance.errors import RebalanceError
from rebalance.models.answers import Preview
from rebalance.operations.operation import Operation, Source, describe_job
from rebalance.operations.preparing import checked_roles
from rebalance.tables.formats.plain import as_text
from rebalance.tables.formats.reading import Origin, read_table
from rebalance.tables.options import ReadFields, TableFields, matching_columns
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.table import Table
from rebalance.tables.targets.classes import label_rows
from rebalance.tables.ticks import decoded

SAMPLE_CELLS, FEWEST_SAMPLE_ROWS = 4_000_000, 200
# Counting classes costs a pass over the sample, so in a wide table only the outer columns get it.
OUTER_COLUMNS = 150
MOST_CLASSES, EXAMPLES, EXAMPLE_LETTERS = 100, 3, 40
TARGET_NAME = re.compile(r"(?i)(class|label|target|y|outcome|churn(ed)?|(is_?)?fraud|default|status)")


class PreviewRequest(ReadFields):
    target: str | None = Field(None, description="The label column, if known. It helps to find the header.")
    categorical: list[str] | None = Field(None, description="Columns to treat as categories, whatever they hold.")
    ignore: list[str] | None = Field(None, description="Columns to carry along, whatever they hold.")
    numeric: list[str] | None = Field(None, description="Columns to treat as numbers, even if stored as text.")
    text: list[str] | None = Field(None, description="Columns to treat as free text.")

    def key_column(self) -> str | None:
        return self.target

    def free_columns(self) -> list[str]:
        free = [*(self.categorical or []), *(self.ignore or []), *(self.text or [])]
        return [self.target, *free] if self.target else free

    def numeric_columns(self) -> list[str]:
        return self.numeric or []


def _preview(source: Source, request: PreviewRequest) -> Preview:
    with stage("read", until=0.8):
        table, origin = read_table(source, request)
    with stage("preview", until=1):
        names = table.names
        sample = table.sample(max(SAMPLE_CELLS // len(names), FEWEST_SAMPLE_ROWS), names)
        named = matching_columns(names, request.target) if request.target else []
        counted = {*names[:OUTER_COLUMNS], *names[-OUTER_COLUMNS:], *named}
        columns = [
            _described(name, column_of(sample, name))
            | {"classes": _classes(sample.select([name]), origin, request, name in named) if name in counted else None}
            for name in names
        ]
        if named:
            _warn_of_leaks(Table.of(sample), named[0], origin, request)
    target = named[0] if named else _likely_target(columns)
    return Preview(
        rows=len(table), counted_rows=len(sample), columns=columns, likely_target=target, **describe_job(origin)
    )


def _warn_of_leaks(sample: Table, target: str, origin: Origin, request: PreviewRequest) -> None:
    """And of a repeated entity. What would stop a job is for that job to say."""
    fields = TableFields.model_validate(request.model_dump(exclude_none=True) | {"target": target})
    with suppress(RebalanceError), collecting_warnings() as found:
        checked_roles(label_rows(sample, target, fields, origin.spellings), fields)
    for warning in found:
        if warning["code"] in ("label_leak", "group_found"):
            warn(warning["code"], warning["message"])


def _described(name: str, values: pa.Array) -> dict[str, Any]:
    # From all over the table, since it may be sorted.
    spaced = take_values(values, pa.array(range(0, len(values), len(values) // 20 + 1)))
    texts = dict.fromkeys(filter(None, as_text(spaced).to_pylist()))
    examples = [text[:EXAMPLE_LETTERS] for text in texts][:EXAMPLES]
    return {"name": name, "type": str(values.type), "missing": values.null_count, "examples": examples}


def _classes(column: pa.Table, origin: Origin, fields: ReadFields, is_named: bool) -> dict[str, int] | None:
    """Spelled as a request must spell them."""
    try:
        if not is_named and pc.count_distinct(decoded(column_of(column, 0))).as_py() > MOST_CLASSES:
            return None
        if fields.label_case == "refuse":  # That is for the job to say, once this column is its target.
            fields = fields.model_copy(update={"label_case": "keep"})
        with collecting_warnings():
            return label_rows(Table.of(column), column.column_names[0], fields, origin.spellings).strata.by_name()
    except (RebalanceError, pa.ArrowNotImplementedError):
        return None


def _likely_target(columns: list[dict[str, Any]]) -> str | None:
    """One that is named like a target, or else the last that could be one."""
    possible: list[str] = [column["name"] for column in columns if column["classes"]]
    named = [name for name in possible if TARGET_NAME.fullmatch(name.strip())]
    return (named or possible)[-1] if possible else None


PREVIEW = Operation(
    "preview",
    "Lists a table's columns, and the classes of each that could be the target.",
    PreviewRequest,
    _preview,
    response=Preview,
)
