"""What a method decides: which rows stay, and how each new row is made. It never touches a cell."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rebalance.core.kernels.selection import Selection
from rebalance.core.label_sets import LabelSets
from rebalance.core.points import Floats, Ints, Mask


class Recipe(NamedTuple):
    """What new rows need beyond a copy of their parent."""

    interpolated: bool
    has_coordinates: bool
    has_donors: bool


@dataclass(frozen=True)
class NewRows:
    """Each lies `gap` (0 to 1) of the way from its parent to its neighbour, and has its parent's class."""

    parent: Ints
    neighbor: Ints
    gap: Floats
    # rows × numeric columns, in scaled units: where the row lies, for one that is off that line.
    numbers: Floats | None = None
    # rows × category columns: whose cell to take, in place of the nearer parent's.
    donors: Ints | None = None

    @classmethod
    def concatenate(cls, parts: Sequence["NewRows"]) -> "NewRows":
        """Of parts with one `recipe`."""
        if len(parts) == 1:
            return parts[0]
        fields = zip(*((p.parent, p.neighbor, p.gap, p.numbers, p.donors) for p in parts), strict=True)
        joined: list[Any] = [None if arrays[0] is None else np.concatenate(arrays) for arrays in fields]
        return cls(*joined)

    def __len__(self) -> int:
        return len(self.parent)

    @property
    def recipe(self) -> Recipe:
        return Recipe(bool(self.gap.any()), self.numbers is not None, self.donors is not None)

    @property
    def nearer(self) -> Ints:
        return np.where(self.gap > 0.5, self.neighbor, self.parent)

    @property
    def farther(self) -> Ints:
        return np.where(self.gap > 0.5, self.parent, self.neighbor)

    def sources(self) -> list[Ints]:
        return [self.parent, self.neighbor, *([] if self.donors is None else [self.donors])]

    def renumbered(self, number: Callable[[Ints], Ints]) -> "NewRows":
        donors = None if self.donors is None else number(self.donors)
        return replace(self, parent=number(self.parent), neighbor=number(self.neighbor), donors=donors)

    def part(self, start: int, stop: int) -> "NewRows":
        run = slice(start, stop)
        numbers = None if self.numbers is None else self.numbers[run]
        donors = None if self.donors is None else self.donors[run]
        return NewRows(self.parent[run], self.neighbor[run], self.gap[run], numbers, donors)


@dataclass(frozen=True)
class Offspring:
    """New rows that are drawn only when needed, so a plan for millions stays the size of its parents.

    Each parent has `children` of them, each towards a random one of its `neighbors`.
    """

    parents: Ints
    children: Ints
    neighbors: Ints  # parents × k
    seed: int
    longest_gap: float = 1.0

    @classmethod
    def copies(cls, rows: Ints, children: Ints) -> "Offspring":
        parents = rows[children > 0]
        return cls(parents, children[children > 0], parents[:, None], seed=0, longest_gap=0.0)

    @cached_property
    def _ends(self) -> Ints:
        return np.cumsum(self.children)

    def __len__(self) -> int:
        return int(self._ends[-1]) if len(self.parents) else 0

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.longest_gap > 0, has_coordinates=False, has_donors=False)

    def sources(self) -> list[Ints]:
        return [self.parents, self.neighbors]

    def renumbered(self, number: Callable[[Ints], Ints]) -> "Offspring":
        return replace(self, parents=number(self.parents), neighbors=number(self.neighbors))

    def part(self, start: int, stop: int) -> NewRows:
        # Skipping ahead in the stream gives a row the same draws however the rows are cut up.
        draws = np.random.Generator(np.random.PCG64(self.seed).advance(2 * start)).random((stop - start, 2))
        first, last = self._ends.searchsorted([start, stop - 1], side="right")
        sizes = np.diff(np.minimum(self._ends[first : last + 1], stop), prepend=start)
        family = np.repeat(np.arange(first, last + 1), sizes)
        towards = (draws[:, 0] * self.neighbors.shape[1]).astype(np.int64)
        return NewRows(self.parents[family], self.neighbors[family, towards], draws[:, 1] * self.longest_gap)


@dataclass(frozen=True)
class Plan:
    keep: Mask | None = None  # None keeps every row.
    new: Sequence[NewRows | Offspring] = ()
    # The method's own findings, and the values of parameters that it chose itself.
    details: dict[str, Any] = field(default_factory=dict)
    chosen: dict[str, Any] = field(default_factory=dict)
    selection: Selection | None = None  # where the method chose a kernel
    weights: Floats | None = None  # for each row, where the method gives weights to train with
    weight_column: str | None = None  # where the table is to hold each row's weight
    new_labels: LabelSets | None = None  # of the new rows, where those are not their parents'


def spread(total: int, parents: int, rng: np.random.Generator) -> Ints:
    """Children for each parent, differing by at most one."""
    children = np.full(parents, total // parents)
    children[rng.choice(parents, total % parents, replace=False)] += 1
    return children


def rounded_by_lot(shares: Floats, total: int, rng: np.random.Generator) -> Ints:
    """Whole numbers in these proportions, with this sum. Each, and each run of them, is within one of its share."""
    ends = np.cumsum(shares)
    return np.diff(np.minimum(np.floor(ends / ends[-1] * total + rng.random()), total), prepend=0).astype(np.int64)


def class_rng(seed: int, label: int) -> np.random.Generator:
    """A stream for each class, so that what is asked of one does not change another's rows."""
    return np.random.default_rng([seed, label])
