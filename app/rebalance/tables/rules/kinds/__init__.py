"""One file for each kind of rule: the rule, and the search for it. New rows are mended in the order of `FINDERS`."""

from collections.abc import Callable, Iterable

from rebalance.tables.rules.kinds import (
    bands,
    days,
    fixed,
    markers,
    order,
    packed,
    pairs,
    spans,
    steps,
    triples,
    values,
    weighted,
)
from rebalance.tables.rules.rule import Rule
from rebalance.tables.rules.sample import Sample

FINDERS: tuple[Callable[[Sample], Iterable[Rule]], ...] = (
    markers.find,
    steps.find,
    packed.find,
    days.find,
    values.find,
    triples.find,
    spans.find,
    weighted.find,
    fixed.find,
    pairs.find,
    bands.find,
    order.find,
)
