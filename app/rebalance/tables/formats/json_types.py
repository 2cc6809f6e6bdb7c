"""Gives parsed JSON values an Arrow type. Values that share none are kept as their text."""

from collections.abc import Iterable
from itertools import chain
from types import NoneType
from typing import Any

import pyarrow as pa

from rebalance.tables.cells.spelling import USUAL_MISSING
from rebalance.tables.formats.plain import json_bytes

MIXED = pa.json_()
# An object with more keys is a lookup table, and as a struct would take rows × keys.
MOST_KEYS, MOST_DEPTH = 256, 16
_PLAIN = {NoneType: pa.null(), bool: pa.bool_(), int: pa.int64(), float: pa.float64(), str: pa.string()}


def column_type(values: list[Any], markers: frozenset[str]) -> pa.DataType:
    """Among numbers, a string such as "NA" is a missing cell."""
    found = _type_of(values, 0)
    if found == pa.string():
        missing = USUAL_MISSING | markers
        if all(value.strip().lower() in missing for value in values if type(value) is str):
            others = _type_of([value for value in values if type(value) is not str], 0)
            return found if others == pa.null() else others
    return found


def common_type(kinds: Iterable[pa.DataType]) -> pa.DataType:
    distinct = list(dict.fromkeys(kinds))
    try:
        schemas = [pa.schema([("", kind)]) for kind in distinct or [pa.null()]]
        return pa.unify_schemas(schemas, promote_options="permissive").types[0]
    except pa.ArrowException:
        return MIXED if any(kind == MIXED or pa.types.is_nested(kind) for kind in distinct) else pa.string()


def _type_of(values: list[Any], depth: int) -> pa.DataType:
    kinds = set(map(type, values)) - {NoneType}
    if kinds <= _PLAIN.keys():
        whole = [value for value in values if type(value) is int] if int in kinds else [0]
        bits = 53 if float in kinds else 63
        is_exact = -(2**bits) <= min(whole) and max(whole) < 2**bits
        return common_type(_PLAIN[kind] for kind in kinds) if is_exact else pa.string()
    filled = [value for value in values if value is not None]
    if kinds == {list} and depth < MOST_DEPTH:
        inner = _inner_type(list(chain.from_iterable(filled)), depth)
        return MIXED if inner == MIXED else pa.list_(inner)
    if kinds == {dict} and depth < MOST_DEPTH and len(keys := dict.fromkeys(chain.from_iterable(filled))) <= MOST_KEYS:
        fields = {key: _inner_type([value.get(key) for value in filled], depth) for key in keys}
        return MIXED if MIXED in fields.values() else pa.struct(fields)
    return MIXED


def _inner_type(values: list[Any], depth: int) -> pa.DataType:
    """Only a whole column can be turned into text."""
    kind = _type_of(values, depth + 1)
    return MIXED if kind == pa.string() and set(map(type, values)) - {str, NoneType} else kind


def as_cells(values: list[Any], kind: pa.DataType) -> list[Any]:
    if kind == MIXED:
        return [None if value is None else json_bytes(value).decode() for value in values]
    if kind == pa.string():
        return [value if value is None or type(value) is str else json_bytes(value).decode() for value in values]
    return [None if type(value) is str else value for value in values]
