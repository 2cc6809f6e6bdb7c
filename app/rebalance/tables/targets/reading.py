"""Makes a frame of a table: its kind of target, its subgroups and its rows' weights, as the request names them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from rebalance.core.points import Floats
from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.cells.spelling import Spelling
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.options import TableFields, find_column
from rebalance.tables.table import Table
from rebalance.tables.targets.classes import label_rows
from rebalance.tables.targets.numbers import number_role, read_numbers
from rebalance.tables.targets.ranges import range_rows
from rebalance.tables.targets.several import label_set_rows
from rebalance.tables.targets.subgroups import subgroups_of
from rebalance.tables.targets.tags import holds_lists, tag_column
from rebalance.tables.targets.yes_no import yes_no_columns


def read_target(table: Table, fields: TableFields, spellings: Mapping[str, Spelling | None]) -> Frame:
    frame = _labelled(table, fields, spellings)
    if frame.task != "classification" and frame.unlabelled:
        warn("unlabelled_rows", f"{frame.unlabelled:,} rows have an empty target. They are passed through untouched.")
    if fields.by:
        frame = replace(frame, subgroups=subgroups_of(frame, _columns(table, fields.by, "by")))
    if fields.sample_weight:
        frame = replace(frame, weights=_weights(frame, fields.sample_weight, fields))
    return frame


def _columns(table: Table, wanted: list[str], field: str) -> list[str]:
    return list(dict.fromkeys(find_column(table.names, name, field) for name in wanted))


def _labelled(table: Table, fields: TableFields, spellings: Mapping[str, Spelling | None]) -> Frame:
    first, *others = columns = _columns(table, fields.targets, "target")
    if others:
        return label_set_rows(table, yes_no_columns(table, columns, fields), fields)
    if fields.task == "regression":
        return range_rows(table, first, fields)
    if fields.has_tags or (not fields.task and holds_lists(table.types[first])):
        return label_set_rows(table, tag_column(table, first, fields), fields)
    return label_rows(table, first, fields, spellings)


def _weights(frame: Frame, wanted: str, fields: TableFields) -> Floats:
    name, labelled = find_column(frame.table.names, wanted, "sample_weight"), frame.labels != NO_LABEL
    weights = read_numbers(frame.table, name, number_role(frame.table, name, fields, "sample_weight"))
    if (unfit := labelled & ~(np.isfinite(weights) & (weights >= 0))).any():
        row = int(unfit.argmax())
        found = f"is {'empty' if np.isnan(weights[row]) else f'{weights[row]:g}'} in row {row + 1:,}"
    elif not weights[labelled].any():
        found = "is 0 in every row"
    else:
        return np.where(labelled, weights, 1.0)
    raise InvalidInputError(
        "invalid_weights", f"sample_weight {shown(name)} {found}. Each labelled row needs a weight of 0 or more."
    )
