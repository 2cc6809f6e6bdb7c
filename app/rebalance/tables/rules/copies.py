"""How many new rows equal a real one."""

from functools import partial

import numpy as np
import pyarrow as pa

from rebalance.core.hashing import row_hashes
from rebalance.core.points import Ints, Mask
from rebalance.core.runtime import map_blocks
from rebalance.tables.blocks import Block
from rebalance.tables.features.encoding import Features
from rebalance.tables.frame import Frame
from rebalance.tables.numbers.reading import unscaled_numbers
from rebalance.tables.parts import take_rows

SAMPLE_CELLS, FEWEST_SAMPLED, MOST_SAMPLED = 1 << 18, 256, 4096


def copy_share(real: Frame, result: Frame, added: int, features: Features) -> float:
    """Of the result's last `added` rows, or of a sample of many. Rows are compared by their class and features."""
    names = features.names
    if not names:
        return 1.0
    width = max(len(names), features.point_bytes // 8)  # A vector or a sparse row is many cells.
    size = min(added, MOST_SAMPLED, max(SAMPLE_CELLS // width, FEWEST_SAMPLED))
    rows = len(result.labels) - added + np.arange(size) * added // size
    labels = result.labels[rows]
    new = np.sort(_hashes(result.table.gather(rows, names), labels, features))
    grown = np.bincount(labels, minlength=len(real.names) + 1) > 0  # The last entry is for rows with no label.
    cells = int(real.strata.counts[grown[:-1]].sum()) * len(names)
    found = map_blocks(partial(_among, new, grown, features, names), labelled_blocks(real), cells=cells)
    return float(np.any(list(found), axis=0).mean())


def labelled_blocks(frame: Frame) -> list[tuple[Block, Ints]]:
    return list(zip(frame.table.blocks, np.split(frame.labels, frame.table.starts[1:]), strict=False))


def _among(new: Ints, grown: Mask, features: Features, names: list[str], labelled: tuple[Block, Ints]) -> Mask:
    block, labels = labelled
    if not len(rows := np.flatnonzero(grown[labels])):
        return np.zeros(len(new), bool)
    return are_among(new, np.sort(_hashes(take_rows(block.load().select(names), rows), labels[rows], features)))


def _hashes(part: pa.Table, labels: Ints, features: Features) -> Ints:
    codes = [feature.codes(part) for feature in features.categories]
    codes += [each for encoder in features.encoders.values() for each in encoder.fingerprints(part)]
    return row_hashes(np.vstack([labels, *codes, unscaled_numbers(part, features.numeric)], dtype=np.float64))


def are_among(hashes: Ints, ascending: Ints) -> Mask:
    found: Mask = ascending.take(ascending.searchsorted(hashes), mode="clip") == hashes
    return found
