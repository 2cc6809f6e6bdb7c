"""Applies a plan to a table: the one place where rows are dropped and new rows are made."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.classes import check_result_rows
from rebalance.core.plan import NewRows, Offspring, Plan
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import map_blocks
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.features.encoding import Features
from rebalance.tables.formats.delimited.layout import Layout
from rebalance.tables.formats.delimited.splitting import written_cells
from rebalance.tables.formats.delimited.writing import as_cells, as_records
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.results.added_columns import NEIGHBOR_ROW, SOURCE_ROW, SYNTHETIC
from rebalance.tables.results.blending import Blender
from rebalance.tables.table import RECORD, Block, Table, block_rows, column_of, store, take_rows, take_values
from rebalance.tables.ticks import decoded

# So small a result is joined into one block, since threads would cost it more than they save.
FEW_CELLS = 100_000


def apply_plan(frame: Frame, features: Features, plan: Plan, all_digits: bool = False) -> Frame:
    """Kept rows first, in their order, then the new ones. The plan counts labelled rows only."""
    kept = frame
    if plan.keep is not None:
        keep = frame.labels == NO_LABEL
        keep[~keep] = plan.keep
        kept = frame.filter(keep)
    batches = [batch for batch in plan.new if len(batch)]
    if not batches:
        return kept
    check_result_rows(len(kept.labels) + sum(map(len, batches)))

    labelled = frame.labelled()
    used = np.zeros(len(labelled.labels), bool)
    for batch in batches:
        for rows in batch.sources():
            used[rows] = True
    sources = np.flatnonzero(used)
    maker = _RowMaker.of(labelled, sources, features, all_digits)
    places = np.zeros(len(used), np.min_scalar_type(-len(sources) - 1))
    places[sources] = np.arange(len(sources))
    batches = [batch.renumbered(lambda rows: places[rows].astype(np.int64)) for batch in batches]
    size = block_rows(len(frame.table.names))
    batches = _small_ones_joined(batches, size)
    runs = [
        (number, start, min(start + size, len(batch)))
        for number, batch in enumerate(batches)
        for start in range(0, len(batch), size)
    ]
    blocks, labels = zip(*map_blocks(partial(maker.block, batches), runs), strict=True)
    table = Table(frame.table.schema, [*kept.table.blocks, *blocks])
    if len(table) * len(table.schema) < FEW_CELLS:
        table = Table(table.schema, [store(table.to_arrow())])
    return replace(frame, table=table, labels=np.concatenate([kept.labels, *labels]))


def _small_ones_joined(batches: list[NewRows | Offspring], size: int) -> list[NewRows | Offspring]:
    """Each block has a cost for every column, which many small classes would each pay."""
    joined: list[NewRows | Offspring] = []
    for small, run in groupby(batches, lambda b: isinstance(b, Offspring) and b.longest_gap > 0 and len(b) < size):
        if small:
            parts = [batch.part(0, len(batch)) for batch in run]
            joined.append(
                NewRows(*map(np.concatenate, zip(*((p.parent, p.neighbor, p.gap) for p in parts), strict=True)))
            )
        else:
            joined += run
    return joined


@dataclass(frozen=True)
class _RowMaker:
    sources: pa.Table  # the rows that new ones are made from
    labels: Ints
    features: Features
    blenders: dict[str, tuple[int, Blender]]
    tracks_provenance: bool
    # For text: the sources' cells, ready to be written.
    layout: Layout | None
    source_cells: Sequence[pa.Array]

    @classmethod
    def of(cls, frame: Frame, rows: Ints, features: Features, all_digits: bool) -> "_RowMaker":
        sources, sample = frame.table.gather(rows), frame.table.glance
        blenders = {
            feature.name: (i, Blender.of(feature, sources, sample, all_digits))
            for i, feature in enumerate(features.numeric)
            if not feature.two_valued
        }
        layout = frame.layout
        cells = written_cells(column_of(sources, RECORD), layout) if layout else []
        # Provenance columns are added after the features are fitted; a table's own such columns are not ours.
        tracks = SYNTHETIC in sources.schema.names and SYNTHETIC not in features.columns
        return cls(sources, frame.labels[rows], features, blenders, tracks, layout, cells)

    def block(self, batches: Sequence[NewRows | Offspring], run: tuple[int, int, int]) -> tuple[Block, Ints]:
        number, start, stop = run
        rows = batches[number].part(start, stop)
        copies = rows.numbers is None and rows.donors is None and not rows.gap.any()
        part = take_rows(self.sources, rows.parent) if copies else self._blended(rows)
        if self.tracks_provenance:
            neighbors = take_rows(self.sources.select([SOURCE_ROW]), rows.neighbor).column(0)
            marks = {
                SYNTHETIC: pa.array(np.ones(len(rows), bool)),
                NEIGHBOR_ROW: pc.if_else(pa.array(rows.parent == rows.neighbor), None, neighbors),
            }
            for name, values in marks.items():
                part = part.set_column(part.schema.get_field_index(name), part.schema.field(name), values)
        return store(part), self.labels[rows.parent]

    def _blended(self, rows: NewRows) -> pa.Table:
        nearer = np.where(rows.gap > 0.5, rows.neighbor, rows.parent)
        from_parent, from_nearer = pa.array(rows.parent), pa.array(nearer)
        donors = dict.fromkeys((feature.name for feature in self.features.numeric), from_nearer)
        for i, feature in enumerate(self.features.categories):
            donors[feature.name] = (
                from_nearer if rows.donors is None else pa.array(np.ascontiguousarray(rows.donors[:, i]))
            )

        columns, cells = {}, []
        for place, name in enumerate(name for name in self.sources.schema.names if name != RECORD):
            donor = donors.get(name, from_parent)
            made, copied = None, None
            if name in self.blenders:
                i, blender = self.blenders[name]
                made, copied = blender.blend(rows, nearer, None if rows.numbers is None else rows.numbers[:, i])
            source = column_of(self.sources, name)
            try:
                columns[name] = _merged(self._stored_like(source, name, made), copied, source, donor)
            except pa.ArrowInvalid:
                raise InvalidInputError(
                    "invalid_role",
                    f"Column {shown(name)} is of type {source.type}, which has no room for new values. "
                    "Store it as plain numbers, or leave it out of numeric.",
                ) from None
            if self.layout and place < len(self.layout.names):
                spelling = self.layout.spellings[place]
                text = None
                if spelling and made is not None:
                    text = as_cells(spelling.format(made), self.layout, self.layout.quoted[place])
                cells.append(_merged(text, copied, self.source_cells[place], donor))
        if self.layout:
            columns[RECORD] = as_records(cells, self.layout)
        return pa.Table.from_arrays([columns[name] for name in self.sources.schema.names], schema=self.sources.schema)

    def _stored_like(self, source: pa.Array, name: str, made: pa.Array | None) -> pa.Array | None:
        """Numbers go back into a text or encoded column in that column's type."""
        if made is None or made.type == source.type:
            return made
        reader = self.blenders[name][1].feature.reader
        if reader and reader.spelling:
            made = reader.spelling.format(made).cast(decoded(source[:0]).type)
        if pa.types.is_run_end_encoded(source.type):
            return pc.run_end_encode(made, run_end_type=source.type.run_end_type)
        return (made.dictionary_encode() if pa.types.is_dictionary(source.type) else made).cast(source.type)


def _merged(made: pa.Array | None, copied: Mask | None, source: pa.Array, donor: pa.Array) -> pa.Array:
    """The made cells, with the donors' own where they are to be copied."""
    if made is None:
        return take_values(source, donor)
    if copied is None or not copied.any():
        return made
    places = np.arange(len(made))
    both = pa.concat_arrays([made, take_values(source, donor)])
    return take_values(both, pa.array(np.where(copied, places + len(made), places)))
