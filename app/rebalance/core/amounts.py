"""A numeric target as methods and scores see it."""

from dataclasses import dataclass, replace
from functools import cached_property

from rebalance.core.points import Floats, Ints
from rebalance.core.relevance import Relevance


@dataclass(frozen=True)
class Amounts:
    values: Floats  # for each row
    phi: Relevance
    rare: tuple[bool, ...]  # for each stratum, which is a range of values

    @cached_property
    def relevance(self) -> Floats:
        return self.phi(self.values)

    def at(self, rows: Ints) -> "Amounts":
        return replace(self, values=self.values[rows])
