"""The rules that are in force, and which of them work a column out from others."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from rebalance.tables.rules.columns import Column, distinct_columns
from rebalance.tables.rules.kinds.fixed import Fixed
from rebalance.tables.rules.kinds.formula import Formula
from rebalance.tables.rules.rule import ColumnRule, Rule

# For each derived column, the columns that it is worked out from.
Inputs = dict[Column, tuple[Column, ...]]


@dataclass(frozen=True)
class Entry:
    rule: Rule
    label: int | None = None  # of the one class that it holds in
    given: str | None = None  # the user's text
    derives: bool = False  # Its first column is worked out from the others.


@dataclass(frozen=True)
class Rulebook:
    entries: Sequence[Entry] = ()

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return distinct_columns(column for entry in self.entries for column in entry.rule.columns)

    def of_class(self, label: int) -> dict[int, Entry]:
        """By their numbers."""
        return {number: entry for number, entry in enumerate(self.entries) if entry.label in (None, label)}


def inputs_of(entries: Iterable[Entry]) -> Inputs:
    return {entry.rule.columns[0]: entry.rule.columns[1:] for entry in entries if entry.derives}


def with_ancestors(columns: Iterable[Column], inputs: Inputs) -> list[Column]:
    found = list(columns)
    for column in found:
        found += [each for each in inputs.get(column, ()) if each not in found]
    return found


def settled(candidates: Sequence[Entry], earlier: Sequence[Entry] = ()) -> list[Entry]:
    """The candidates that add to the earlier rules, with each column derived at most once and never from itself."""
    known = {entry.rule.id: entry.rule for entry in earlier}
    candidates = [e for e in candidates if e.rule.id not in known or e.rule.adds_to(known[e.rule.id])]
    inputs = inputs_of(earlier)

    def derived(entry: Entry) -> Entry:
        result, *others = entry.rule.columns
        if result.carried or result in inputs or result in with_ancestors(others, inputs):
            return entry
        inputs[result] = tuple(others)
        return replace(entry, derives=True)

    # One relation comes in several forms, such as c = a + b and a = c - b. The best that can be used is kept.
    stated = {frozenset(entry.rule.columns) for entry in earlier if isinstance(entry.rule, Formula)}
    formulas: dict[object, Entry] = {}
    forms = [(entry, entry.rule) for entry in candidates if isinstance(entry.rule, Formula)]
    for entry, formula in sorted(forms, key=lambda form: (not form[0].given, not form[1].exact)):
        relation = frozenset(formula.columns)
        if entry.given:
            formulas[entry.given] = derived(entry)
            stated.add(relation)
        elif relation not in stated and not (relation in formulas and formulas[relation].derives):
            entry = derived(entry)
            if entry.derives or relation not in formulas:
                formulas[relation] = entry

    computed = {e.rule.columns[0] for e in [*earlier, *formulas.values()] if e.derives and isinstance(e.rule, Formula)}
    kept = list(formulas.values())
    for entry in candidates:
        rule, first = entry.rule, entry.rule.columns[0]
        if isinstance(rule, Fixed):
            one, other = (set(with_ancestors([column], inputs)) for column in rule.columns)
            if not (computed & set(rule.columns) and one & other):
                kept.append(derived(entry))
        elif isinstance(rule, ColumnRule) and not entry.given:
            if not first.carried and (first not in computed or rule.binds_results):
                kept.append(entry)
        elif not isinstance(rule, Formula):
            kept.append(entry)
    return kept
