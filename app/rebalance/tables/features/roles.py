"""What each column is for: a number, a category, the target, or only carried along."""

import re
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.cells.column import Reader, TextColumn
from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.cells.spelling import USUAL_MISSING, matches
from rebalance.tables.cells.strays import LETTERED_CODE
from rebalance.tables.cells.typed import TextTable, type_columns
from rebalance.tables.frame import Frame
from rebalance.tables.kinds import KINDS
from rebalance.tables.kinds.kind import Role
from rebalance.tables.options import TableFields, find_column, folded, matching_columns
from rebalance.tables.pandas_index import index_columns
from rebalance.tables.parts import column_of
from rebalance.tables.table import SAMPLE_ROWS, Table
from rebalance.tables.ticks import decoded, is_bytes, is_number, is_text, to_ticks, value_type

NEARLY_ALL = 0.95
_PLAIN_NUMBER = re.compile(r"-?[0-9]+(?:[.][0-9]*)?(?:[eE][-+]?[0-9]+)?")
_LIKE_A_NUMBER = re.compile("[-+]?(?:0|[1-9][0-9,]*)?(?:[.,][0-9]+)?(?:[eE][-+]?[0-9]+)?")
_WEIGHTS_NAME = re.compile(r"(?i)\W*(?:(?:sampl(?:e|ing)|class|row|instance|survey)[-_ .]?|_)(?:weights?|wg?t)\W*")
_ID_NAME = re.compile(
    r"(?i:(?:^|[^a-z])(?:id|uid|uuid|guid|key|idx|rowid|userid)$|^id[^a-z]|^index$|[^a-z](?:no|nr|number)[.]?$)|[a-z](?:ID|Id|No)$"
)


FOUND_GROUP = Role("ignored", "group")


def group_of(roles: dict[str, Role]) -> str | None:
    return next((name for name, role in roles.items() if role.reason == "group"), None)


def name_words(name: str) -> list[str]:
    """patient_id, PatientID and `Patient Id` are the same two words."""
    return [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name)]


def infer_roles(frame: Frame, fields: TableFields) -> dict[str, Role]:
    """Constant and empty columns are found later, when the features are fitted."""
    table = frame.labelled().table
    stated = _stated_roles(table, frame.outcome.columns, fields)
    indexes = index_columns(table)
    roles = {
        name: stated.get(name) or (Role("ignored", "index") if name in indexes else _by_content(name, table))
        for name in table.names
    }
    if not any(role.is_feature for role in roles.values()):
        # Consecutive numbers are data after all, if the table has nothing else.
        roles |= {name: Role("numeric") for name, role in roles.items() if role.reason == "row counter"}
    if fields.missing or fields.missing_in:
        roles = {name: replace(role, placeholders=placeholders(fields, name)) for name, role in roles.items()}
    if weights := [name for name, role in roles.items() if role.reason == "row weights"]:
        warn(
            "ignored_weights",
            f"Taken for row weights, and so no feature: {listed(weights)}. New rows copy their parent's. "
            "Name it in sample_weight to have it count in weights and scores, or in numeric to make it a feature.",
        )
    if identifiers := [name for name, role in roles.items() if role.reason in ("identifier", "row counter")]:
        warn(
            "ignored_identifiers",
            f"Taken for identifiers, and left out of distances: {listed(identifiers)}. New rows copy their "
            "parent's, unless new_ids=empty is sent. Name a column in numeric or categorical to use it.",
        )
    return roles


def placeholders(fields: TableFields, name: str) -> tuple[float, ...]:
    return tuple(sorted(map(float, filter(_PLAIN_NUMBER.fullmatch, fields.markers(name)))))


def _stated_roles(table: Table, targets: tuple[str, ...], fields: TableFields) -> dict[str, Role]:
    ungrouped = fields.group and folded(fields.group) == "none" and not matching_columns(table.names, fields.group)
    asked = {
        "sample_weight": [fields.sample_weight] if fields.sample_weight else [],
        "group": [fields.group] if fields.group and not ungrouped else [],
        "time_column": [fields.time_column] if fields.time_column else [],
        "ignore": fields.ignore or [],
        "categorical": fields.categorical or [],
        "numeric": fields.numeric or [],
        "text": fields.text or [],
    }
    roles, named_in = dict.fromkeys(targets, Role("target")), dict.fromkeys(targets, "target")
    for field, wanted in asked.items():
        for name in (find_column(table.names, each, field) for each in wanted):
            earlier = named_in.setdefault(name, field)
            if earlier != field and (earlier == "target" or field in KINDS):
                raise InvalidInputError(
                    "conflicting_roles", f"Column {shown(name)} is named in both {earlier} and {field}."
                )
            kind = value_type(table.types[name])
            if field != "ignore" and not _is_flat(kind, field):
                raise InvalidInputError(
                    "invalid_role", f"Column {shown(name)} is of type {kind}, so {field} cannot name it."
                )
            if field == "numeric":
                roles[name] = Role(
                    "numeric", stated=True, reader=text_reader(table, name, fields) if is_text(kind) else None
                )
            else:
                roles[name] = Role(field, stated=True) if field in KINDS else Role("ignored", earlier, True)
    for name in (find_column(table.names, each, "by") for each in fields.by or []):
        if name in targets:
            raise InvalidInputError("conflicting_roles", f"Column {shown(name)} is named in both target and by.")
        roles.setdefault(name, Role("categorical", stated=True))
    return roles


def _is_flat(kind: pa.DataType, field: str) -> bool:
    is_key = is_bytes(kind) and field in ("categorical", "group")
    return is_number(kind) or is_text(kind) or pa.types.is_boolean(kind) or is_key


def text_reader(table: Table, name: str, fields: TableFields) -> Reader:
    """Reads a text column of a typed file as the numbers or dates that it spells."""

    def split(part: pa.Table) -> list[pa.Array]:
        return [decoded(column_of(part, name)).cast(pa.string())]

    column = TextColumn(name, fields, "number", fields.decimal)
    column.learn(split(table.sample(64, [name]))[0].drop_null().to_pylist())
    text = TextTable(table.blocks, split, lambda block, row: f"row {table.starts[block] + row + 1:,}")
    spelling = type_columns(text, [column])[1][0]
    return Reader(spelling or Numbers(), column.extra_missing)


def _by_content(name: str, table: Table) -> Role:
    if _WEIGHTS_NAME.fullmatch(name) and is_number(table.types[name]):
        return Role("ignored", "row weights")
    kind, stored = next((kind for kind in KINDS.values() if kind.recognises(table, name)), None), table.types[name]
    if kind is None:
        is_nested = pa.types.is_nested(value_type(stored)) or isinstance(stored, pa.JsonType)
        reason: str | None = "empty" if pa.types.is_null(stored) else "nested" if is_nested else "binary"
        return Role("ignored", reason)
    is_plain = pa.types.is_dictionary(stored) or (pa.types.is_floating(stored) and not _ID_NAME.search(name))
    reason = _as_identifier(name, table) if kind.is_scalar and not is_plain else None
    return Role("ignored", reason) if reason else Role(kind.name)


def _as_identifier(name: str, table: Table) -> str | None:
    """What sort of identifier a column is, if it is one."""
    values = decoded(column_of(table.glance, name))
    if is_text(values.type):
        identifier = _nearly_distinct(name, table, values)
        if _looks_numeric(values) and (identifier or len(values.unique()) > 20):
            warn(
                "text_looks_numeric",
                f"Column {shown(name)} is text that looks like numbers, and is "
                f"{'ignored' if identifier else 'read as categories'}. If they are quantities, name it in numeric.",
            )
        return "identifier" if identifier else None
    if _ID_NAME.search(name) and is_whole(values) and _nearly_distinct(name, table, values):
        return "identifier"
    counts_rows = pa.types.is_integer(values.type) and _spans_the_rows(values, len(table))
    return "row counter" if counts_rows and _nearly_distinct(name, table, values) else None


def is_whole(values: pa.Array) -> bool:
    if pa.types.is_floating(values.type):
        numbers = to_ticks(values)[0]
        return bool((numbers == np.rint(numbers))[np.isfinite(numbers)].all()) and values.type != pa.float16()
    return pa.types.is_integer(values.type) or (
        pa.types.is_decimal(values.type) and values.type.scale == 0 and values.type.bit_width > 64
    )


def _spans_the_rows(values: pa.Array, rows: int) -> bool:
    """Numbered one by one in any order, or rising row by row with gaps where rows were dropped."""
    if values.null_count or len(values) < 10:
        return False
    ticks = to_ticks(values)[0]
    span = int(ticks.max()) - int(ticks.min()) + 1
    return 0.9 * rows <= span <= 1.1 * rows or (
        rows <= span <= 2 * rows and rows >= 50 and bool((ticks[1:] > ticks[:-1]).all())
    )


def _nearly_distinct(name: str, table: Table, glanced: pa.Array) -> bool:
    def holds(values: pa.Array) -> bool:
        filled = len(values) - values.null_count
        return filled >= 5 and pc.count_distinct(values).as_py() >= NEARLY_ALL * filled

    return holds(glanced) and (
        len(table) == len(glanced) or holds(decoded(column_of(table.sample(SAMPLE_ROWS, [name]), 0)))
    )


def _looks_numeric(text: pa.Array) -> bool:
    filled = text.drop_null()
    cells = (cell.strip() for cell in filled[:: len(filled) // 48 + 1].to_pylist())
    fits = [bool(_LIKE_A_NUMBER.fullmatch(cell)) for cell in cells if cell.lower() not in USUAL_MISSING]
    # 428 beside V57 is a code too.
    return sum(fits) > 0.8 * len(fits) and not matches(filled, LETTERED_CODE).true_count
