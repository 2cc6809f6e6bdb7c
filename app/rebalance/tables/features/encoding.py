"""Turns a table's rows into points, by putting each kind of column's coordinates side by side."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, pairwise
from statistics import median
from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.core.plan import NewRows
from rebalance.core.points import Ints, Points
from rebalance.core.runtime import map_blocks
from rebalance.core.sparse import side_by_side
from rebalance.core.training_set import Loader, PointBlock, TrainingSet
from rebalance.tables.blocks import Block
from rebalance.tables.frame import Frame
from rebalance.tables.kinds import KINDS
from rebalance.tables.kinds.category import CategoryFeature
from rebalance.tables.kinds.kind import Encoder, Matrix, Role
from rebalance.tables.numbers.reading import NumericFeature, Scale
from rebalance.tables.parts import take_rows
from rebalance.tables.table import Table

# The points of so small a table are kept, and not made again for each pass: a tenth off SMOTE on adult.
KEPT_CELLS = 1 << 23


@dataclass(frozen=True)
class Features:
    encoders: dict[str, Encoder]  # by kind
    weight: float  # the difference that two unequal codes count as
    columns: dict[str, dict[str, Any]]  # for the diagnostics

    @property
    def numeric(self) -> Sequence[NumericFeature]:
        return self.encoders["numeric"].features if "numeric" in self.encoders else []

    @property
    def categories(self) -> Sequence[CategoryFeature]:
        return self.encoders["categorical"].features if "categorical" in self.encoders else []

    @cached_property
    def names(self) -> list[str]:
        return [feature.name for encoder in self.encoders.values() for feature in encoder.features]

    @cached_property
    def _first_codes(self) -> list[int]:
        """No code occurs in two columns."""
        return list(accumulate((size for encoder in self.encoders.values() for size in encoder.levels), initial=0))

    @property
    def point_bytes(self) -> int:
        return sum(each.point_bytes for each in self.encoders.values())

    def first(self, count: int) -> "Features":
        """So many columns of each kind."""
        encoders = {kind: replace(each, features=each.features[:count]) for kind, each in self.encoders.items()}
        return replace(self, encoders=encoders)

    def points(self, part: pa.Table) -> Points:
        axes = side_by_side([encoder.numbers(part) for encoder in self.encoders.values()], len(part))
        codes = np.empty((len(self._first_codes) - 1, len(part)), np.int32)
        own = (column for encoder in self.encoders.values() for column in encoder.codes(part))
        for out, column, first in zip(codes, own, self._first_codes, strict=False):
            np.add(column, first, out=out)
        return Points(axes, codes.T, self.weight)

    def for_models(self, numbers: Matrix, part: pa.Table) -> list[Matrix]:
        """The `numbers` of these rows' points, as each kind gives its own to a model."""
        edges = pairwise(accumulate((len(each.deviations) for each in self.encoders.values()), initial=0))
        forms = []
        for (kind, encoder), (first, stop) in zip(self.encoders.items(), edges, strict=True):
            own = numbers[:, first:stop]
            forms += encoder.for_models(own if kind == "sparse" or isinstance(own, np.ndarray) else own.toarray(), part)
        return forms

    def by_kind(self, rows: NewRows) -> Iterator[NewRows]:
        """For each encoder, the rows with its own share of their coordinates and donors."""
        axis = column = 0
        for encoder in self.encoders.values():
            numbers = None if rows.numbers is None else rows.numbers[:, axis : (axis := axis + len(encoder.deviations))]
            donors = None if rows.donors is None else rows.donors[:, column : (column := column + len(encoder.levels))]
            yield replace(rows, numbers=numbers, donors=donors)

    def training_set(self, frame: Frame, known: Iterable[Loader] = ()) -> TrainingSet:
        """The frame's labelled rows. `known` gives the points of their first blocks, where those are made already."""
        frame, loaders = frame.labelled(), list(known)
        table, width = frame.table, sum(len(each.deviations) + len(each.levels) for each in self.encoders.values())
        new = table.blocks[len(loaders) :]
        if (cells := sum(block.rows for block in new) * self.point_bytes // 8) <= KEPT_CELLS:
            made = map_blocks(lambda block: self._load(block, None), new, local=True, cells=cells)
            loaders += [points.at for points in made]
        else:
            loaders += [partial(self._load, block) for block in new]
        runs = zip(pairwise(table.starts), loaders, strict=True)
        blocks = [PointBlock(start, frame.labels[start:stop], load) for (start, stop), load in runs]
        return TrainingSet(frame.labels, frame.strata, blocks, width)

    def _load(self, block: Block, rows: Ints | None) -> Points:
        part = block.load()
        if rows is not None:
            part = take_rows(part.select(self.names) if self.names else part, rows)
        return self.points(part)


def fit_features(frame: Frame, roles: dict[str, Role], scale: Scale) -> Features:
    """To the frame's labelled rows."""
    frame, encoders = frame.labelled(), {}
    for kind in KINDS.values():
        if own := {name: role for name, role in roles.items() if role.kind == kind.name}:
            encoders[kind.name] = kind.fit(frame, own, scale)
    others = [name for name, role in roles.items() if not role.is_feature]
    nulls = np.sum(list(frame.table.map(partial(_null_counts, others), local=True)), axis=0).tolist()
    facts = {name: {"missing": count} for name, count in zip(others, nulls, strict=True)}
    facts |= {name: own for encoder in encoders.values() for name, own in encoder.described.items()}
    used = {feature.name for encoder in encoders.values() for feature in encoder.features}

    columns = {}
    for name, role in roles.items():
        if role.is_feature and name not in used:
            role = Role("ignored", "empty" if facts[name]["missing"] == len(frame.labels) else "constant")
        reason = {"reason": role.reason} if role.reason else {}
        columns[name] = {"role": role.kind, "type": str(frame.table.types[name]), **facts[name], **reason}
    spreads = [spread for encoder in encoders.values() for spread in encoder.spreads]
    return Features(encoders, (median(spreads) if spreads else 0) or 1.0, columns)


def counted_columns(table: Table, roles: dict[str, Role]) -> int:
    """The features, where work is capped by rows × columns."""
    counters = {name: KINDS[role.kind].counts_as for name, role in roles.items() if role.is_feature}
    return sum(count(table, name) if count else 1 for name, count in counters.items())


def encode(frame: Frame, roles: dict[str, Role], scale: Scale) -> TrainingSet:
    return fit_features(frame, roles, scale).training_set(frame)


def _null_counts(names: list[str], block: Block) -> list[int]:
    part = block.load()
    return [part.column(name).null_count for name in names]
