"""The first steps of every operation on a labelled table: read it, label its rows, and give each column a role."""

from dataclasses import dataclass, replace
from typing import Any

from rebalance.core.runtime import stage, warn
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.operations.delivering import OutputFields
from rebalance.operations.operation import Source, describe_job
from rebalance.tables.features.entities import find_entity
from rebalance.tables.features.leaks import find_leaks
from rebalance.tables.features.notices import warn_of_columns
from rebalance.tables.features.roles import FOUND_GROUP, group_of, infer_roles
from rebalance.tables.formats.reading import Origin, read_table
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields, find_column
from rebalance.tables.targets.reading import read_target
from rebalance.tables.targets.views import as_classes, as_two_classes


@dataclass(frozen=True)
class Prepared:
    frame: Frame
    roles: dict[str, Role]
    origin: Origin

    def described(self) -> dict[str, Any]:
        """The fields of every `LabelledReport`."""
        leaks = [name for name, role in self.roles.items() if role.leaks]
        own = {"task": self.frame.task, "group": group_of(self.roles), "label_leaks": leaks}
        return own | describe_job(self.origin)


def prepare(source: Source, fields: TableFields) -> Prepared:
    with stage("read", until=0.3):
        frame, origin = _labelled(source, fields)
        return Prepared(frame, checked_roles(frame, fields), origin)


def _labelled(source: Source, fields: TableFields) -> tuple[Frame, Origin]:
    table, origin = read_table(source, fields)
    if not (isinstance(fields, OutputFields) and origin.keeps_records(fields.output)):
        table = table.without_records()
    try:
        return read_target(table, fields, origin.spellings), origin
    except InvalidInputError as error:
        if error.code != "single_class" or not fields.missing:
            raise
    # Reading has already taken a class for missing, as missing=0 does to a label of 0. So it spares the target.
    others = set(table.names) - {find_column(table.names, name, "target") for name in fields.targets}
    by_column = [*(fields.missing_in or []), *(f"{name}={marker}" for name in others for marker in fields.missing)]
    hidden = table.schema.names != table.names
    table, origin = read_table(source, fields.model_copy(update={"missing": None, "missing_in": by_column}))
    return read_target(table if hidden else table.without_records(), fields, origin.spellings), origin


def checked_roles(frame: Frame, fields: TableFields) -> dict[str, Role]:
    """With what would make a score too good to be true: a repeated entity, and columns that give the label away."""
    roles = infer_roles(frame, fields)
    warn_of_columns(frame.table, roles)
    entity = None if group_of(roles) else find_entity(as_two_classes(frame), roles)
    has_others = any(role.is_feature for name, role in roles.items() if name != entity)
    if entity and has_others and not fields.group:
        roles[entity] = FOUND_GROUP
        split = "The split goes by time alone" if fields.time_column else "Splits keep each one's rows together"
        warn(
            "group_found",
            f"Column {shown(entity)} seems to name a repeated entity, so it is taken for group and is no feature. "
            f"{split}, and new rows have their parent's. If it is an ordinary column, send group=none.",
        )
    cleared = {entity, *(find_column(frame.table.names, name, "trust") for name in fields.trust or [])}
    doubted = {name: role for name, role in roles.items() if name not in cleared}
    leaks = {name: how for view in as_classes(frame) for name, how in find_leaks(view, doubted).items()}
    if leaks:
        first, *more = leaks
        warn(
            "label_leak",
            f"Column {shown(first)} gives the label away {leaks[first]}{f', as do {listed(more)}' if more else ''}. "
            "Scores and advice leave such a column out. Drop it before you train, unless it is known before the "
            "label is; then name it in trust.",
            first=True,
        )
    return roles | {name: replace(roles[name], leaks=True) for name in leaks}
