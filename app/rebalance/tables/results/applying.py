"""Applies a plan to a table: the one place where rows are dropped and new rows are made."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from rebalance.core.plan import NewRows, Offspring, Plan
from rebalance.core.points import Ints
from rebalance.core.runtime import map_blocks
from rebalance.core.strata import check_result_rows
from rebalance.tables.blocks import Block, store
from rebalance.tables.features.encoding import Features
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.kinds.kind import CellMaker, Sources
from rebalance.tables.parts import column_of, take_rows, take_values
from rebalance.tables.results.added_columns import NEIGHBOR_ROW, SOURCE_ROW, SYNTHETIC
from rebalance.tables.results.mending import Mender
from rebalance.tables.rules.rulebook import Rulebook
from rebalance.tables.table import Table, block_rows, marked_edited
from rebalance.tables.targets.several import SeveralLabels
from rebalance.tables.ticks import from_ticks

Batches = Sequence[NewRows | Offspring]
# The rows of one block, as pieces of batches: each a batch's number, and a start and a stop in it.
Run = list[tuple[int, int, int]]


@dataclass(frozen=True)
class Synthesis:
    """How the cells of new rows are made."""

    rulebook: Rulebook
    all_digits: bool
    emptied: Sequence[str]  # columns that new rows leave empty


def apply_plan(frame: Frame, features: Features, plan: Plan, synthesis: Synthesis) -> tuple[Frame, Ints]:
    """Kept rows first, in their order, then the new ones; and how many cells each rule changed.

    The plan counts labelled rows only.
    """
    if synthesis.emptied:
        frame = replace(frame, table=frame.table.transform(partial(_nullable, synthesis.emptied)))
    kept = frame
    if plan.keep is not None:
        keep = frame.labels == NO_LABEL
        keep[~keep] = plan.keep
        kept = frame.filter(keep)
    batches = [batch for batch in plan.new if len(batch)]
    if not batches:
        return kept, np.zeros(len(synthesis.rulebook.entries), np.int64)
    check_result_rows(len(kept.labels) + sum(map(len, batches)))

    labelled = frame.labelled()
    used = np.zeros(len(labelled.labels), bool)
    for batch in batches:
        for rows in batch.sources():
            used[rows] = True
    sources = np.flatnonzero(used)
    places = np.zeros(len(used), np.min_scalar_type(-len(sources) - 1))
    places[sources] = np.arange(len(sources))
    batches = [batch.renumbered(lambda rows: places[rows].astype(np.int64)) for batch in batches]

    added, size = sum(map(len, batches)), block_rows(len(frame.table.names))
    maker = _RowMaker.of(labelled, sources, features, any(any(batch.recipe) for batch in batches), synthesis)
    runs, cells = list(_runs(batches, size)), added * len(frame.table.names)
    blocks, labels, changes = zip(*map_blocks(partial(maker.block, batches), runs, cells=cells), strict=True)
    if plan.new_labels is not None:
        assert isinstance(frame.outcome, SeveralLabels)
        blocks = frame.outcome.written(blocks, plan.new_labels)
    table = Table(frame.table.schema, [*kept.table.blocks, *blocks])

    def inherited(own: NDArray[Any], parents: NDArray[Any]) -> NDArray[Any]:
        parents = parents[sources]
        return np.concatenate([own, *(parents[batch.part(0, len(batch)).parent] for batch in batches)])

    result = replace(frame, table=table, labels=np.concatenate([kept.labels, *labels]))
    if kept.weights is not None and labelled.weights is not None:
        result = replace(result, weights=inherited(kept.weights, labelled.weights))
    if kept.subgroups and labelled.subgroups:
        of_row = inherited(kept.subgroups.of_row, labelled.subgroups.of_row)
        result = replace(result, subgroups=replace(kept.subgroups, of_row=of_row))
    return result, np.sum(changes, axis=0)


def _nullable(names: Sequence[str], part: pa.Table, _start: int) -> pa.Table:
    fields = [field.with_nullable(True) if field.name in names else field for field in part.schema]
    return pa.Table.from_arrays(part.columns, schema=pa.schema(fields, part.schema.metadata))


def _runs(batches: Batches, size: int) -> Iterator[Run]:
    """Batches of one recipe share blocks, since each block has a fixed cost: a sixth off SMOTE on 50 classes."""
    for _, alike in groupby(enumerate(batches), lambda numbered: numbered[1].recipe):
        run: Run = []
        room = size
        for number, batch in alike:
            start = 0
            while start < len(batch):
                stop = min(start + room, len(batch))
                run.append((number, start, stop))
                room, start = room - (stop - start), stop
                if not room:
                    yield run
                    run, room = [], size
        if run:
            yield run


@dataclass(frozen=True)
class _RowMaker:
    sources: pa.Table  # the rows that new ones are made from
    labels: Ints
    features: Features
    cell_makers: list[CellMaker]  # one for each kind of column
    tracks_provenance: bool
    mender: Mender
    emptied: Sequence[str]

    @classmethod
    def of(cls, frame: Frame, rows: Ints, features: Features, blends: bool, synthesis: Synthesis) -> "_RowMaker":
        sources = frame.table.gather(rows)
        blending = Sources(sources, frame.table.glance, synthesis.all_digits)
        makers = [encoder.cell_maker(blending) for encoder in features.encoders.values() if blends]
        # Provenance columns are added after the features are fitted; a table's own such columns are not ours.
        tracks = SYNTHETIC in sources.schema.names and SYNTHETIC not in features.columns
        mender = Mender.of(synthesis.rulebook, sources, features)
        return cls(sources, frame.labels[rows], features, makers, tracks, mender, synthesis.emptied)

    def block(self, batches: Batches, run: Run) -> tuple[Block, Ints, Ints]:
        rows = NewRows.concatenate([batches[number].part(start, stop) for number, start, stop in run])
        labels = self.labels[rows.parent]
        changes: Ints = np.zeros(len(self.mender.rulebook.entries), np.int64)
        if any(rows.recipe):
            part, changes = self.mender.mended(self._blended(rows), rows, labels)
        else:
            part = take_rows(self.sources, rows.parent)
        marks = {name: pa.nulls(len(rows), part.schema.field(name).type) for name in self.emptied}
        if self.tracks_provenance:
            neighbors = take_rows(self.sources.select([SOURCE_ROW]), rows.neighbor).column(0)
            marks |= {
                SYNTHETIC: pa.array(np.ones(len(rows), bool)),
                NEIGHBOR_ROW: pc.if_else(pa.array(rows.parent == rows.neighbor), None, neighbors),
            }
        for name, values in marks.items():
            part = part.set_column(part.schema.get_field_index(name), part.schema.field(name), values)
        return store(marked_edited(part) if any(rows.recipe) or self.emptied else part, is_new=True), labels, changes

    def _blended(self, rows: NewRows) -> pa.Table:
        cells: dict[str, pa.Array] = {}
        for make, own in zip(self.cell_makers, self.features.by_kind(rows), strict=True):
            cells |= make(own)
        schema, parents = self.sources.schema, from_ticks(rows.parent, pa.int64())
        columns = [
            cells[name] if name in cells else take_values(column_of(self.sources, name), parents)
            for name in schema.names
        ]
        return pa.Table.from_arrays(columns, schema=schema)
