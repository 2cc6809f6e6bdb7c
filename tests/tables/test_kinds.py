"""A kind of column is one file: this one is registered, and nothing else knows of it."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest

import rebalance
from rebalance.tables.kinds import KINDS
from rebalance.tables.kinds.kind import Encoder, Kind


def axes_of(part):
    return np.array(part.column("place").to_pylist()).reshape(-1, 2).T.copy()


@dataclass(frozen=True)
class PairEncoder(Encoder):
    @property
    def deviations(self):
        return [1.0, 1.0]

    def numbers(self, part):
        return axes_of(part)

    def cell_maker(self, sources):
        axes = axes_of(sources.rows)

        def blended(rows):
            made = axes[:, rows.parent] * (1 - rows.gap) + axes[:, rows.neighbor] * rows.gap
            return {"place": pa.array(made.T.tolist(), pa.list_(pa.float64(), 2))}

        return blended


@pytest.fixture
def table(monkeypatch):
    pair = Kind(
        "pair",
        lambda table, name: pa.types.is_fixed_size_list(table.types[name]),
        lambda *_: PairEncoder([SimpleNamespace(name="place")], {"place": {"missing": 0}}),
    )
    monkeypatch.setitem(KINDS, "pair", pair)
    rng = np.random.default_rng(0)
    places = rng.normal(size=(120, 2)) + 100 * (np.arange(120) % 2)[:, None]
    places = pa.array(places.tolist(), pa.list_(pa.float64(), 2))
    return pa.table({"noise": rng.normal(size=120), "place": places, "y": [0] * 90 + [1] * 30})


def test_a_new_kind_counts_in_distances_and_makes_its_own_cells(table):
    made = axes_of(pa.table(rebalance.resample("smote", table, target="y").table).slice(120))
    assert made.shape == (2, 60)
    assert (np.minimum(abs(made), abs(made - 100)) < 5).all()  # No row lies between the two clumps.
    assert not np.isin(made, axes_of(table)).any()
