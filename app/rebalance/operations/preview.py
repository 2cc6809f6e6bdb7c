"""The preview operation: what a table holds, before a target is known."""

import re
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import Field

from rebalance.core.runtime import collecting_warnings, stage, warn
from rebalance.errors import RebalanceError
from rebalance.fields import parse_values
from rebalance.models.answers import Preview
from rebalance.operations.operation import Operation, Source, describe_job
from rebalance.operations.preparing import checked_roles
from rebalance.report.wording import end_figures
from rebalance.tables.formats.plain import as_text
from rebalance.tables.formats.reading import Origin, read_table
from rebalance.tables.options import ReadFields, TableFields, matching_columns
from rebalance.tables.parts import column_of, take_values
from rebalance.tables.table import Table
from rebalance.tables.targets.classes import label_rows
from rebalance.tables.targets.reading import read_target
from rebalance.tables.targets.tags import SEPARATORS, holds_lists
from rebalance.tables.ticks import decoded, is_text

SAMPLE_CELLS, FEWEST_SAMPLE_ROWS = 4_000_000, 200
# Counting classes costs a pass over the sample, so in a wide table only the outer columns get it.
OUTER_COLUMNS = 150
MOST_CLASSES, EXAMPLES, EXAMPLE_LETTERS = 100, 3, 40
BINS = 30
# Splitting cells is slow, so these rows must look like tags before the rest are split.
GLANCED_ROWS = 300
TARGET_NAME = re.compile(r"(?i)(class|labels?|tags|target|y|outcome|churn(ed)?|(is_?)?fraud|default|status)")
FORWARDED_WARNINGS = ("label_leak", "group_found", "ignored_columns", "missing_vectors")


class PreviewRequest(ReadFields):
    target: list[str] | None = Field(None, description="The target, if known. It helps to find the header.")
    categorical: list[str] | None = Field(None, description="Columns to treat as categories, whatever they hold.")
    ignore: list[str] | None = Field(None, description="Columns to carry along, whatever they hold.")
    numeric: list[str] | None = Field(None, description="Columns to treat as numbers, even if stored as text.")
    text: list[str] | None = Field(None, description="Columns to treat as free text.")

    def key_column(self) -> str | None:
        return self.target[0] if self.target else None

    def free_columns(self) -> list[str]:
        return [name for names in (self.target, self.categorical, self.ignore, self.text) for name in names or []]

    def numeric_columns(self) -> list[str]:
        return self.numeric or []


def _preview(source: Source, request: PreviewRequest) -> Preview:
    with stage("read", until=0.8):
        table, origin = read_table(source, request)
    with stage("preview", until=1):
        names = table.names
        sample = table.sample(max(SAMPLE_CELLS // len(names), FEWEST_SAMPLE_ROWS), names)
        named = [name for wanted in request.target or [] for name in matching_columns(names, wanted)[:1]]
        counted = {*names[:OUTER_COLUMNS], *names[-OUTER_COLUMNS:], *named}
        columns = [_described(name, column_of(sample, name)) for name in names]
        for column in columns:
            if (name := column["name"]) in counted:
                column |= _as_target(sample.select([name]), origin, request, name in named)
        likely = named[0] if named else _likely_target(columns)
        if likely:
            has_tags = any(each["name"] == likely and "labels" in each for each in columns)
            task = request.task or ("multilabel" if has_tags else None)
            roles = _roles(Table.of(sample), origin, request, target=named or likely, task=task)
            columns = [column | roles.get(column["name"], {}) for column in columns]
    return Preview(
        rows=len(table), counted_rows=len(sample), columns=columns, likely_target=likely, **describe_job(origin)
    )


def _roles(sample: Table, origin: Origin, request: PreviewRequest, **target: Any) -> dict[str, dict[str, Any]]:
    """Those that a job with this target would find. What would stop the job is for it to say."""
    roles = {}
    with suppress(RebalanceError), collecting_warnings() as found:
        fields = parse_values(TableFields, request.model_dump(exclude_none=True) | target)
        roles = checked_roles(read_target(sample, fields, origin.spellings), fields)
    for warning in found:
        if warning["code"] in FORWARDED_WARNINGS:
            warn(warning["code"], warning["message"])
    return {name: {"role": role.kind, "reason": role.reason} for name, role in roles.items() if not role.stated}


def _described(name: str, values: pa.Array) -> dict[str, Any]:
    # From all over the table, since it may be sorted.
    spaced = take_values(values, pa.array(range(0, len(values), len(values) // 20 + 1)))
    texts = dict.fromkeys(filter(None, as_text(spaced).to_pylist()))
    examples = [text[:EXAMPLE_LETTERS] for text in texts][:EXAMPLES]
    return {"name": name, "type": str(values.type), "missing": values.null_count, "examples": examples, "classes": None}


def _as_target(column: pa.Table, origin: Origin, fields: ReadFields, is_named: bool) -> dict[str, Any]:
    """Its classes, its tags and the spread of its numbers. Labels are spelled as a request must spell them."""
    # Whether labels differ only in case is for the job to say, once this column is its target.
    case = "keep" if fields.label_case == "refuse" else fields.label_case
    values = fields.model_dump(include=set(ReadFields.model_fields), exclude_none=True)
    task = "classification" if fields.task == "classification" and is_named else None
    own = TableFields.model_validate(values | {"target": "_", "label_case": case, "task": task})
    with collecting_warnings():
        found = {"labels": _tags(column, own), "histogram": _histogram(decoded(column_of(column, 0)))}
        return {"classes": _classes(column, origin, own, is_named)} | {key: each for key, each in found.items() if each}


def _likely_target(columns: list[dict[str, Any]]) -> str | None:
    """One that is named like a target, or else the last with classes, or else with tags."""
    possible: list[str] = [column["name"] for key in ("labels", "classes") for column in columns if column.get(key)]
    named = [name for name in possible if TARGET_NAME.fullmatch(name.strip())]
    return (named or possible)[-1] if possible else None


def _classes(column: pa.Table, origin: Origin, fields: TableFields, is_named: bool) -> dict[str, int] | None:
    try:
        if not is_named and pc.count_distinct(decoded(column_of(column, 0))).as_py() > MOST_CLASSES:
            return None
        return label_rows(Table.of(column), column.column_names[0], fields, origin.spellings).strata.by_name()
    except (RebalanceError, pa.ArrowNotImplementedError):
        return None


def _tags(column: pa.Table, fields: TableFields) -> dict[str, int] | None:
    """Of lists, or of text that has fewer distinct tags than distinct cells."""
    glance = decoded(column_of(column.slice(0, GLANCED_ROWS), 0))
    if holds_lists(glance.type) and not pa.types.is_floating(glance.type.value_type):
        most = MOST_CLASSES
    elif is_text(glance.type) and pc.any(pc.match_substring_regex(glance, f"[{SEPARATORS}]")).as_py():
        most = pc.count_distinct(glance).as_py() - 1
    else:
        return None
    fields = fields.model_copy(update={"task": "multilabel"})

    def counts(part: pa.Table) -> dict[str, int]:
        return read_target(Table.of(part.rename_columns(["_"])), fields, {}).label_sets.by_name()

    try:
        return counts(column) if len(counts(column.slice(0, GLANCED_ROWS))) <= most else None
    except RebalanceError:
        return None


def _histogram(values: pa.Array) -> dict[str, Any] | None:
    if not any(test(values.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal)):
        return None
    numbers = values.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
    halves = numbers[np.isfinite(numbers)] / 2  # Or the distance between the ends could overflow.
    if not len(halves) or (low := float(halves.min())) == (high := float(halves.max())):
        return None
    counts = np.histogram((halves - low) / (high - low), BINS, (0, 1))[0].tolist()
    return dict(zip(("low", "high"), end_figures(2 * low, 2 * high), strict=True)) | {"counts": counts}


PREVIEW = Operation(
    "preview",
    "Lists a table's columns, and the classes of each that could be the target.",
    PreviewRequest,
    _preview,
    response=Preview,
)
