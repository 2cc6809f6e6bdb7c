"""Finds rules in samples of the table and of each class that grows, and then tests them on all rows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from rebalance.core.points import Ints
from rebalance.core.runtime import current, map_blocks, warn
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.tables.blocks import Block
from rebalance.tables.features.encoding import Features
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.parts import take_rows
from rebalance.tables.rules.between_columns import bands, fixed, formula_search, order, pairs
from rebalance.tables.rules.between_columns.formula import Formula
from rebalance.tables.rules.columns import Cells, by_name, distinct_columns, read_values, rule_columns, with_units
from rebalance.tables.rules.copies import labelled_blocks
from rebalance.tables.rules.one_column import bounds, days, markers, packed, steps, values
from rebalance.tables.rules.parsing import parse_rule
from rebalance.tables.rules.rule import BlendedRows, Rule, in_words
from rebalance.tables.rules.rulebook import Rulebook, RuleInForce
from rebalance.tables.rules.sample import Sample

NONE = "none"
# Each has a `find`. New rows are mended in this order.
SEARCHES = (markers, steps, packed, days, values, formula_search, fixed, pairs, bands, order)
SAMPLE_CELLS, FEWEST_SAMPLED, MOST_SAMPLED = 1 << 19, 256, 4096
# A smaller class has too little evidence for rules of its own.
FEWEST_IN_CLASS, MOST_CLASSES = 12, 32


def learn_rules(
    frame: Frame, features: Features, growing: Sequence[int], placed: bool, asked: Sequence[str], skipped: Sequence[str]
) -> Rulebook:
    """The rules for new rows of the `growing` classes, some of which are `placed` off their parents' line."""
    texts = [text for text in asked if text.strip().lower() != NONE]
    searching = len(texts) == len(asked) and bool(growing)
    if not (texts or searching):
        return Rulebook()
    real = frame.labelled()
    columns = rule_columns(real.table, features)
    scopes = _scopes(real, growing if searching else [], len(columns))
    whole = len(scopes[None]) == len(real.labels)
    rows = scopes[None] if whole else np.unique(np.concatenate(list(scopes.values())))
    part = real.table.to_arrow() if whole else real.table.gather(rows)
    sampled = read_values(part, columns) + 0.0  # Adding zero turns -0.0 into 0.0.

    with np.errstate(all="ignore"):
        columns = with_units(columns, sampled)
        given = [
            RuleInForce(rule, given=text) for text in texts for rule in parse_rule(text, columns, features.columns)
        ]
        _check(given, frame)
        found: list[RuleInForce] = []
        doubtful = []
        for label, own in scopes.items() if searching and columns else ():
            current().check_in()
            share = len(own) / (len(real.labels) if label is None else int(real.strata.counts[label]))
            sample = Sample.of(columns, sampled.take(rows.searchsorted(own), axis=1), share, len(scopes))
            for rule in (rule for search in SEARCHES for rule in search.find(sample)):
                if share < 1 and rule.refutable:
                    doubtful.append(len(found))
                found.append(RuleInForce(rule, label))
        verdicts = dict(zip(doubtful, _verified([found[place] for place in doubtful], real), strict=True))

    held = [verdict for place, entry in enumerate(found) if (verdict := verdicts.get(place, entry))]
    rulebook = Rulebook.of([*given, *_without(skipped, held)], growing)
    # A blend stays within its column's range. A placed row, or the result of a formula, may not.
    unbounded = columns if placed else [e.rule.result for e in rulebook.entries if isinstance(e.rule, Formula)]
    limits = [RuleInForce(rule) for rule in bounds.of_columns(distinct_columns(unbounded))] if searching else []
    _warn_of_unknown(skipped, [*limits, *held])
    return Rulebook.of([*given, *_without(skipped, [*limits, *held])], growing) if limits else rulebook


def _scopes(frame: Frame, growing: Sequence[int], columns: int) -> dict[int | None, Ints]:
    """The sampled rows of the table, under None, and of each class that is searched."""
    size, counts = min(max(SAMPLE_CELLS // max(columns, 1), FEWEST_SAMPLED), MOST_SAMPLED), frame.strata.counts

    def drawn(rows: int, most: int) -> Ints:
        # At random, since evenly spaced rows would see only one phase of a table that is laid out in cycles.
        return np.arange(rows) if rows <= most else np.sort(np.random.default_rng(0).choice(rows, most, replace=False))

    scopes: dict[int | None, Ints] = {None: drawn(len(frame.labels), size)}
    labels = sorted((label for label in growing if counts[label] >= FEWEST_IN_CLASS), key=lambda label: -counts[label])
    for label in sorted(labels[:MOST_CLASSES]):
        rows = np.flatnonzero(frame.labels == label)
        scopes[label] = rows[drawn(len(rows), max(size // len(labels), FEWEST_SAMPLED))]
    return scopes


def _key(rule_id: str) -> tuple[str, frozenset[str]]:
    """An id's columns may be in any order, so that a formula is switched off in all its forms."""
    kind, _, names = rule_id.strip().partition(":")
    return kind, frozenset(name.strip() for name in names.split(","))


def _without(skipped: Sequence[str], entries: list[RuleInForce]) -> list[RuleInForce]:
    off = set(map(_key, skipped))
    return [entry for entry in entries if not off or _key(entry.rule.id) not in off]


def _warn_of_unknown(skipped: Sequence[str], entries: list[RuleInForce]) -> None:
    known = {_key(entry.rule.id) for entry in entries if skipped}
    if unknown := [text for text in skipped if _key(text) not in known]:
        warn(
            "unknown_rule",
            f"skip_rules names {listed(unknown)}, but no such rule was found. Give a rule's id from the diagnostics.",
        )


def _verified(entries: list[RuleInForce], frame: Frame) -> list[RuleInForce | None]:
    """Each rule as all rows leave it: as it was, widened, or disproved."""
    rules: list[Rule | None] = [entry.rule for entry in entries]
    for _, place, _, cells in _breaches(entries, frame):
        if (rule := rules[place]) and (broken := rule.broken(BlendedRows.real(cells))).any():
            rules[place] = rule.widened(BlendedRows.real({name: own[broken] for name, own in cells.items()}))
    return [replace(entry, rule=rule) if rule else None for entry, rule in zip(entries, rules, strict=True)]


def _check(given: list[RuleInForce], frame: Frame) -> None:
    """Refuses a user's rule that a real row breaks."""
    for start, place, rows, cells in _breaches(given, frame.labelled()):
        row, columns = np.flatnonzero(frame.labels != NO_LABEL)[start + rows[0]] + 1, given[place].rule.columns
        held = in_words(f"{column} is {column.shown(cells[column.name][0])}" for column in columns)
        raise InvalidInputError(
            "rule_broken",
            f"Row {row:,} breaks the rule {shown(given[place].given, 200)}: {held}. "
            "New rows are made from real ones, so correct the row or the rule.",
        )


def _breaches(entries: list[RuleInForce], frame: Frame) -> Iterable[tuple[int, int, Ints, Cells]]:
    """For each rule that a block breaks: the block's start, the rule's place, and those rows and their cells."""
    if not entries:
        return
    judged = map_blocks(partial(_judge, entries), labelled_blocks(frame), cells=len(frame.table) * len(entries))
    for start, found in zip(frame.table.starts, judged, strict=False):
        yield from ((start, *each) for each in found)


def _judge(entries: list[RuleInForce], labelled: tuple[Block, Ints]) -> list[tuple[int, Ints, Cells]]:
    block, labels = labelled
    part = block.load()
    found: list[tuple[int, Ints, Cells]] = []
    for label in dict.fromkeys(entry.label for entry in entries):
        own = {place: entry.rule for place, entry in enumerate(entries) if entry.label == label}
        columns = distinct_columns(column for rule in own.values() for column in rule.columns)
        rows = part.select([column.name for column in columns])
        rows = rows if label is None else take_rows(rows, np.flatnonzero(labels == label))
        real = BlendedRows.real(by_name(columns, read_values(rows, columns)))
        for place, rule in own.items():
            with np.errstate(all="ignore"):
                broken = np.flatnonzero(rule.broken(real))
            if len(broken):
                found.append((place, broken, {column.name: real[column][broken] for column in rule.columns}))
    return found
