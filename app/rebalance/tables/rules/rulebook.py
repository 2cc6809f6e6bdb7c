"""The rules that are in force in each class, and which of them work a column out from others."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from rebalance.tables.rules.between_columns.fixed import Fixed
from rebalance.tables.rules.between_columns.formula import Formula
from rebalance.tables.rules.columns import RuleColumn, distinct_columns
from rebalance.tables.rules.rule import ColumnRule, Rule

# For each derived column, the columns that it is worked out from.
Inputs = dict[RuleColumn, tuple[RuleColumn, ...]]


@dataclass(frozen=True, eq=False)
class RuleInForce:
    rule: Rule
    label: int | None = None  # of the one class that it holds in
    given: str | None = None  # the user's text


# The rules for one class's rows, each with whether its first column is worked out from its others.
InForce = dict[RuleInForce, bool]


@dataclass(frozen=True)
class Rulebook:
    by_class: Mapping[int, InForce] = field(default_factory=dict)

    @classmethod
    def of(cls, entries: Sequence[RuleInForce], labels: Iterable[int]) -> "Rulebook":
        general = [entry for entry in entries if entry.label is None]
        known = {(entry.rule.kind, entry.rule.columns): entry.rule for entry in general}
        own: dict[int | None, list[RuleInForce]] = {}
        for entry in entries:
            alike = known.get((entry.rule.kind, entry.rule.columns))
            if entry.label is not None and (alike is None or entry.rule.adds_to(alike)):
                own.setdefault(entry.label, []).append(entry)
        shared = _settled(general)
        return cls({label: _settled(general + own[label]) if label in own else shared for label in labels})

    @cached_property
    def entries(self) -> list[RuleInForce]:
        return list(dict.fromkeys(entry for in_force in self.by_class.values() for entry in in_force))

    @cached_property
    def columns(self) -> tuple[RuleColumn, ...]:
        return distinct_columns(column for entry in self.entries for column in entry.rule.columns)


def with_ancestors(columns: Iterable[RuleColumn], inputs: Inputs) -> list[RuleColumn]:
    found = list(columns)
    for column in found:
        found += [each for each in inputs.get(column, ()) if each not in found]
    return found


def _settled(candidates: Sequence[RuleInForce]) -> InForce:
    """Each column is derived at most once, and never from itself."""
    inputs: Inputs = {}

    def derives(rule: Rule) -> bool:
        result, *others = rule.columns
        if result.carried or result in inputs or result in with_ancestors(others, inputs):
            return False
        inputs[result] = tuple(others)
        return True

    # One relation comes in several forms, such as c = a + b and a = c - b. The best that can be used is kept.
    formulas: dict[frozenset[RuleColumn], tuple[RuleInForce, bool]] = {}
    kept: InForce = {}
    forms = [(entry, entry.rule) for entry in candidates if isinstance(entry.rule, Formula)]
    for entry, formula in sorted(forms, key=lambda form: (not form[0].given, form[1].doubts)):
        earlier, usable = formulas.get(relation := frozenset(formula.columns), (None, False))
        if entry.given:
            kept[entry] = derives(formula)
            formulas[relation] = entry, kept[entry]
        elif not (usable or (earlier and earlier.given)) and ((usable := derives(formula)) or not earlier):
            formulas[relation] = entry, usable
    kept |= dict(formulas.values())

    computed = set(inputs)
    for entry in candidates:
        rule, first = entry.rule, entry.rule.columns[0]
        if isinstance(rule, Fixed):
            one, other = (set(with_ancestors([column], inputs)) for column in rule.columns)
            if not (computed & set(rule.columns) and one & other):  # or a formula explains it
                kept[entry] = derives(rule)
        elif isinstance(rule, ColumnRule) and not entry.given:
            if not first.carried and (first not in computed or rule.binds_results):
                kept[entry] = False
        elif not isinstance(rule, Formula):
            kept[entry] = False
    return kept
