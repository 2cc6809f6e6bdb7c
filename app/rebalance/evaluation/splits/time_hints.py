"""Notices a table that seems to be in time order, where a random split would let a model see the future."""

import re

import numpy as np
import pyarrow as pa

from rebalance.core.runtime import warn
from rebalance.errors import shown
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.parts import column_of
from rebalance.tables.ticks import decoded, is_number, is_text, to_ticks

_TIME_NAME = re.compile(r"time|date|(?:^|[^a-z])(?:year|quarter|month|week|day|period|epoch|step|ts)(?:[^a-z]|$)|_at$")
_YEAR_FIRST = re.compile(r"[12][0-9]{3}[-/][QW]?[0-9]")


def warn_if_in_time_order(frame: Frame, roles: dict[str, Role]) -> None:
    glance = frame.table.glance
    for name, role in roles.items():
        if role.kind == "target" or role.reason in ("nested", "binary"):
            continue
        values = decoded(column_of(glance, name)).drop_null()
        if len(values) >= 20 and _may_be_time(name, values) and _runs_one_way(values):
            warn(
                "looks_ordered_in_time",
                f"The rows are in the order of {shown(name)}, which looks like a time. A random split lets a model "
                f"learn from the future. If it will predict later rows, send time_column={name}.",
            )
            return


def _may_be_time(name: str, values: pa.Array) -> bool:
    if is_text(values.type):
        return all(_YEAR_FIRST.match(text) for text in values[:20].to_pylist())
    is_moment = pa.types.is_timestamp(values.type) or pa.types.is_date(values.type)
    return is_moment or (is_number(values.type) and bool(_TIME_NAME.search(name.lower())))


def _runs_one_way(values: pa.Array) -> bool:
    ranks = np.unique(values.to_pylist() if is_text(values.type) else to_ticks(values)[0], return_inverse=True)[1]
    return bool(ranks.any() and abs(np.corrcoef(ranks, np.arange(len(ranks)))[0, 1]) > 0.85)
