"""Applies a plan to a table: the one place where rows are dropped and new rows are made."""

from collections.abc import Iterator, Sequence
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
from rebalance.tables.blocks import Block, store
from rebalance.tables.features.encoding import Features
from rebalance.tables.features.numbers import NumericFeature, feature_stacks
from rebalance.tables.frame import NO_LABEL, Frame
from rebalance.tables.parts import column_of, take_rows, take_values
from rebalance.tables.results.added_columns import NEIGHBOR_ROW, SOURCE_ROW, SYNTHETIC
from rebalance.tables.results.blending import Blender, Placed, stored_like
from rebalance.tables.results.mending import Mender
from rebalance.tables.rules.rulebook import Rulebook
from rebalance.tables.table import GLANCE_ROWS, Table, block_rows, marked_edited

Batches = Sequence[NewRows | Offspring]
# The rows of one block, as pieces of batches: each a batch's number, and a start and a stop in it.
Run = list[tuple[int, int, int]]
_NOT_BLENDED = (None, None, None)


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
    blended = any(any(batch.form) for batch in batches)
    maker = _RowMaker.of(labelled, sources, features, min(added, size) if blended else 0, synthesis)
    runs, cells = list(_runs(batches, size)), added * len(frame.table.names)
    blocks, labels, changes = zip(*map_blocks(partial(maker.block, batches), runs, cells=cells), strict=True)
    table = Table(frame.table.schema, [*kept.table.blocks, *blocks])
    return replace(frame, table=table, labels=np.concatenate([kept.labels, *labels])), np.sum(changes, axis=0)


def _nullable(names: Sequence[str], part: pa.Table, _start: int) -> pa.Table:
    fields = [field.with_nullable(True) if field.name in names else field for field in part.schema]
    return pa.Table.from_arrays(part.columns, schema=pa.schema(fields, part.schema.metadata))


def _runs(batches: Batches, size: int) -> Iterator[Run]:
    """Batches of one form share blocks, since a block has a cost for every column that each class would pay."""
    for _, alike in groupby(enumerate(batches), lambda numbered: numbered[1].form):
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
    blenders: list[tuple[list[int], Blender]]  # each with its columns' places among the numeric features
    tracks_provenance: bool
    mender: Mender
    emptied: Sequence[str]

    @classmethod
    def of(cls, frame: Frame, rows: Ints, features: Features, blended_rows: int, synthesis: Synthesis) -> "_RowMaker":
        """`blended_rows` is the most that a block will have, and 0 if all are copies."""
        sources, blenders = frame.table.gather(rows), []
        varied = [place for place, feature in enumerate(features.numeric) if not feature.two_valued and blended_rows]
        longest = max(len(rows), blended_rows, GLANCE_ROWS // 4)
        for places, reading, names in feature_stacks([features.numeric[place] for place in varied], longest):
            blender = Blender.of(reading, names, sources, frame.table.glance, synthesis.all_digits)
            blenders.append(([varied[place] for place in places], blender))
        # Provenance columns are added after the features are fitted; a table's own such columns are not ours.
        tracks = SYNTHETIC in sources.schema.names and SYNTHETIC not in features.columns
        mender = Mender.of(synthesis.rulebook, sources, features)
        return cls(sources, frame.labels[rows], features, blenders, tracks, mender, synthesis.emptied)

    def block(self, batches: Batches, run: Run) -> tuple[Block, Ints, Ints]:
        rows = NewRows.concatenate([batches[number].part(start, stop) for number, start, stop in run])
        labels, changes = self.labels[rows.parent], np.zeros(len(self.mender.rulebook.entries), np.int64)
        if any(rows.form):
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
        return store(marked_edited(part) if any(rows.form) or self.emptied else part), labels, changes

    def _blended(self, rows: NewRows) -> pa.Table:
        from_parent, from_nearer = pa.array(rows.parent), pa.array(rows.nearer)
        donors = dict.fromkeys((feature.name for feature in self.features.numeric), from_nearer)
        for i, category in enumerate(self.features.categories):
            donors[category.name] = (
                from_nearer if rows.donors is None else pa.array(np.ascontiguousarray(rows.donors[:, i]))
            )

        blended, schema, columns = self._numbers(rows), self.sources.schema, {}
        for name, kind in zip(schema.names, schema.types, strict=True):
            feature, made, copied = blended.get(name, _NOT_BLENDED)
            if made is not None and copied is None and made.type == kind:
                columns[name] = made
            else:
                source = column_of(self.sources, name)
                stored = feature and stored_like(source, feature, made)
                columns[name] = _merged(stored, copied, source, donors.get(name, from_parent))
        return pa.Table.from_arrays([columns[name] for name in schema.names], schema=schema)

    def _numbers(self, rows: NewRows) -> dict[str, tuple[NumericFeature, pa.Array, Mask | None]]:
        found, numeric = {}, self.features.numeric
        for places, blender in self.blenders:
            placed = None
            if rows.numbers is not None:
                _, centers, scales = self.features.scaling[places].T[:, :, None]
                bounds = np.array([(numeric[place].least, numeric[place].most) for place in places])
                with np.errstate(over="ignore"):
                    placed = Placed(rows.numbers.T[places] * scales + centers, bounds)
            for place, (made, copied) in zip(places, blender.blend(rows, placed), strict=True):
                found[numeric[place].name] = numeric[place], made, copied
        return found


def _merged(made: pa.Array | None, copied: Mask | None, source: pa.Array, donor: pa.Array) -> pa.Array:
    """The made cells, with the donors' own where they are to be copied."""
    if made is None:
        return take_values(source, donor)
    if copied is None or not copied.any():
        return made
    places = np.arange(len(made))
    both = pa.concat_arrays([made, take_values(source, donor)])
    return take_values(both, pa.array(np.where(copied, places + len(made), places)))
