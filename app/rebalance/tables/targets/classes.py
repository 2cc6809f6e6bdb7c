"""A column of class labels, each of which is a stratum."""

import re
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from itertools import pairwise

import numpy as np
import pyarrow as pa

from rebalance.core.points import Ints
from rebalance.core.runtime import current, warn
from rebalance.core.strata import canonical_label
from rebalance.errors import InvalidInputError, TooLargeError, listed, shown
from rebalance.tables.blocks import Block
from rebalance.tables.cells.spelling import MISSING_LABELS, Booleans, Spelling
from rebalance.tables.formats.plain import as_text
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.options import ReadFields, find_column
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table
from rebalance.tables.targets.target import Target
from rebalance.tables.ticks import as_levels, decoded, value_type

# Past this many values, a target of numbers may be an amount.
FEW_CLASSES = 20


def label_rows(table: Table, target: str, fields: ReadFields, spellings: Mapping[str, Spelling | None]) -> Frame:
    target = find_column(table.names, target, "target")
    kind = value_type(table.types[target])
    if fields.task not in (None, "classification"):
        raise InvalidInputError("invalid_field", f"This works on classes only, so it cannot take task={fields.task}.")
    if pa.types.is_nested(kind) or pa.types.is_interval(kind) or isinstance(kind, pa.BaseExtensionType):
        raise InvalidInputError(
            "invalid_target", f"The target {shown(target)} is of type {kind}, which cannot hold labels."
        )
    spelling = spellings.get(target)
    markers = {"", *(canonical_label(marker).lower() for marker in fields.markers(target))}
    found: dict[str, int] = {}
    counts: defaultdict[int, int] = defaultdict(int)
    labels = np.empty(len(table), np.int16)
    read = partial(_block_labels, target, spelling if isinstance(spelling, Booleans) else None)
    for start, (texts, codes, sizes) in zip(table.starts, table.map(read), strict=False):
        numbers = [found.setdefault(text, len(found)) for text in texts]
        _check_class_count(target, [text for text in found if text.lower() not in markers], len(table), fields)
        labels[start : start + len(codes)] = np.array(numbers, np.int16).take(codes)
        for number, count in zip(numbers, sizes, strict=True):
            counts[number] += count

    sizes_of = {text: counts[number] for text, number in found.items()}
    labelled = _without_missing(sizes_of, markers, fields.own_markers(target), fields.blank_label)
    if not fields.task:
        _check_not_amounts(target, labelled)
    named = settle_case(target, labelled, fields.label_case)
    if "" in named:
        named[""] = canonical_label(fields.blank_label or "")
    names = in_order(set(named.values()))
    blank = (
        " If an empty label means a class, such as normal, name it in blank_label."
        if "" in sizes_of and "" not in named
        else ""
    )
    if len(names) < 2:
        held = f"only the class {shown(names[0])}" if names else "no label"
        raise InvalidInputError(
            "single_class", f"The target {shown(target)} holds {held}. It needs two classes or more.{blank}"
        )
    if unlabelled := len(table) - sum(labelled.values()):
        warn("unlabelled_rows", f"{unlabelled:,} rows have no label. They are passed through untouched.{blank}")
    if doubtful := [name for name in names if name.lower() in MISSING_LABELS]:
        warn(
            "label_looks_missing", f"{listed(doubtful)} is taken for a class. If it means no label, name it in missing."
        )
    place = {name: i for i, name in enumerate(names)}
    renumbered = np.array([place[named[text]] if text in named else NO_LABEL for text in found], np.int16)
    for start, stop in pairwise(table.starts):
        labels[start:stop] = renumbered.take(labels[start:stop])
    return Frame(table, Target((target,)), labels, tuple(names), fields.label_case == "keep")


def _block_labels(target: str, booleans: Booleans | None, block: Block) -> tuple[list[str], Ints, list[int]]:
    """The block's distinct labels, with an empty one for a missing label; each row's place among them; their counts."""
    values = decoded(column_of(block.load(), target))
    floats = pa.types.is_floating(values.type)
    encoded = as_levels(values)
    distinct = encoded.dictionary
    if pa.types.is_binary(distinct.type) or pa.types.is_large_binary(distinct.type):
        texts = [value and value.decode(errors="backslashreplace") for value in distinct.to_pylist()]
    elif pa.types.is_decimal(distinct.type):
        texts = [value if value is None else f"{value:f}" for value in distinct.to_pylist()]
    else:
        texts = (booleans.format(distinct) if booleans else as_text(distinct)).to_pylist()
    texts = ["" if floats and text == "NaN" else canonical_label(text or "") for text in texts]
    codes = encoded.indices.to_numpy().astype(np.intp)
    return ["0" if text == "-0" else text for text in texts], codes, np.bincount(codes).tolist()


def _without_missing(sizes: dict[str, int], markers: set[str], own: list[str], blank: str | None) -> dict[str, int]:
    """A marker that is meant for every column holds here too, unless that would leave one class."""
    labelled = {text: size for text, size in sizes.items() if text.lower() not in markers or (blank and not text)}
    certain = {"", *(canonical_label(marker).lower() for marker in own)}
    spared = sorted(
        (text for text in sizes.keys() - labelled if text.lower() not in certain), key=lambda text: (-sizes[text], text)
    )
    return labelled | {text: sizes[text] for text in spared[: max(2 - len(labelled), 0)]}


def _as_number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if number == number else None


def in_order(names: set[str]) -> list[str]:
    numbers = {name: _as_number(name) for name in names}
    return sorted(names, key=lambda name: (numbers[name] is None, numbers[name] or 0, name))


def _continuous(target: str, names: list[str], rows: int) -> InvalidInputError:
    return InvalidInputError(
        "continuous_target",
        f"The target {shown(target)} has at least {len(names):,} different values in {rows:,} rows, such as "
        f"{listed(names[:3])}. It looks continuous, or like an id. Send task=regression if it is an amount to "
        "predict, or task=classification if these are classes.",
    )


def _check_not_amounts(target: str, sizes: dict[str, int]) -> None:
    """Whole numbers are amounts, and not class ids, if many occur once or twice or if they keep to a round step."""
    if len(sizes) <= FEW_CLASSES or not all(re.fullmatch("-?[1-9][0-9]{0,17}|0", text) for text in sizes):
        return
    values = np.array(list(map(int, sizes)))
    thin = np.mean(np.array(list(sizes.values())) <= 2)
    scattered = np.ptp(values) > 3 * len(values)
    if thin >= (0.25 if scattered else 0.5) or (len(values) > 100 and np.gcd.reduce(values) >= 5):
        raise _continuous(target, list(sizes), sum(sizes.values()))


def _check_class_count(target: str, names: list[str], rows: int, fields: ReadFields) -> None:
    """After each block, so that a continuous target is refused at once."""
    limit = current().limits.max_classes
    numbers = [_as_number(name) for name in names[: limit + 1]]
    fractions = None not in numbers and any(number % 1 for number in numbers if number)
    # More numbers than the limit, and far apart.
    scattered = len(names) > limit and None not in numbers and np.ptp(np.array(numbers)) > 3 * len(names)
    many = len(names) > FEW_CLASSES and (fractions or scattered or len(names) > 0.9 * rows)
    if not fields.task and (many or (fractions and len(names) > max(rows / 2, 3))):
        raise _continuous(target, names, rows)
    if len(names) > limit:
        raise TooLargeError(
            "too_many_classes",
            f"The target {shown(target)} has more than the limit of {limit:,} classes. If it is an amount, send "
            "task=regression. If its cells list several tags, send task=multilabel.",
        )


def settle_case(target: str, counts: dict[str, int], label_case: str) -> dict[str, str]:
    """The class of each spelling. A merged class takes its commonest one."""
    spellings = defaultdict(list)
    for text in sorted(counts, key=lambda text: (-counts[text], text)):
        spellings[text if label_case == "keep" else text.casefold()].append(text)
    clash = next((texts for texts in spellings.values() if len(texts) > 1), None)
    if clash and label_case == "refuse":
        raise InvalidInputError(
            "label_case",
            f"The labels {listed(clash)} of {shown(target)} differ only in letter case. "
            "Send label_case=merge if they are one class, or label_case=keep if not.",
        )
    return {text: texts[0] for texts in spellings.values() for text in texts}
