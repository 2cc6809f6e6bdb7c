"""Neither where the blocks are kept nor how the input is cut changes a row."""

import gc
import tracemalloc
from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from rebalance.core.kernels import selection
from rebalance.core.kernels.linear import linear_separability
from rebalance.core.neighbors import spans
from rebalance.core.points import Points
from rebalance.core.runtime import Runtime, map_blocks, running, warn, warnings_so_far
from rebalance.core.strata import Strata
from rebalance.core.training_set import PointBlock, TrainingSet
from rebalance.errors import TooLargeError
from rebalance.limits import Limits
from rebalance.operations import execute
from rebalance.tables.features import encoding
from tests.large.transfers import STREAMED, many_blocks, saved
from tests.support import Result, blobs, parquet_bytes, resample


@pytest.mark.parametrize("method", STREAMED)
def test_a_streamed_folder_gives_the_rows_of_one_file_in_memory(method, tmp_path):
    table, fields = many_blocks(), {"target": "y"} | STREAMED[method]
    for number, (start, stop) in enumerate([(0, 7), (7, 7), (7, 40_001), (40_001, len(table))]):
        saved(tmp_path / "parts" / f"{number}.parquet", table[start:stop], row_group_size=9_973)
    runtime = Runtime(Limits(spill_bytes=0), threads=1, scratch=tmp_path / "scratch")
    answer = execute(f"resample/{method}", fields, tmp_path / "parts", tmp_path / "result", runtime)
    streamed = Result((tmp_path / "result").read_bytes(), answer.diagnostics)
    assert len(list(runtime.scratch.iterdir())) >= 3
    assert streamed.table.equals(resample(method, parquet_bytes(table), **fields).table)
    assert not streamed.table.equals(table)


def test_blocks_that_go_whole_give_what_shared_ones_do(monkeypatch):
    content, methods = parquet_bytes(many_blocks()), ["kernel-undersample", "tomek"]
    shared = [resample(method, content, **STREAMED[method]).content for method in methods]
    monkeypatch.setattr(selection, "MANY_BLOCKS", 2)
    monkeypatch.setattr(spans, "SPAN_BYTES", 1 << 20)
    assert [resample(method, content, **STREAMED[method]).content for method in methods] == shared


def test_streaming_holds_a_small_part_of_the_table(tmp_path, monkeypatch):
    monkeypatch.setattr(encoding, "KEPT_CELLS", 100_000)
    table = pa.table(blobs(800_000, 800, columns=4))
    source, table_bytes, held = saved(tmp_path / "input", table, row_group_size=50_000), table.nbytes, []
    gc.collect()
    before = pa.total_allocated_bytes()

    def note_memory(*_):
        held.append(pa.total_allocated_bytes() - before)

    runtime = Runtime(Limits(spill_bytes=0), threads=1, scratch=tmp_path / "scratch", on_progress=note_memory)
    execute("resample/smote", {"target": "y", "output": "arrow"}, source, tmp_path / "result", runtime)
    assert 0 < max(held) < table_bytes / 2


def test_a_method_that_needs_the_whole_table_refuses_one_that_does_not_fit():
    table, limits = blobs(5000, 100), {"max_job_memory_bytes": 200_000}
    with pytest.raises(TooLargeError, match=r"near-miss holds the whole table.*random-under.*") as refused:
        resample("near-miss", table, limits=limits)
    assert all(name in refused.value.detail for name in STREAMED)
    assert resample("smote", table, limits=limits).counts == {"0": 5000, "1": 5000}
    steps = [{"method": "random-under", "ratio": 0.5}, {"method": "near-miss"}]
    assert resample("chain", table, limits=limits, steps=steps).counts == {"0": 100, "1": 100}


def test_warnings_from_blocks_come_in_the_blocks_order():
    def work(number):
        np.sort(np.random.default_rng(0).random(200_000 * (number % 2 == 0)))
        warn("seen", str(number))

    with running(Runtime(threads=3)):
        list(map_blocks(work, range(8)))
        assert [warning["message"] for warning in warnings_so_far()] == list("01234567")


def test_the_separability_holds_one_count_of_the_levels_and_not_one_for_each_block():
    levels, labels = 100_000, np.arange(8) % 2
    points = Points(np.zeros((8, 0)), np.arange(levels - 8, levels, dtype=np.int32)[:, None])
    blocks = [PointBlock(8 * number, labels, partial(points.at)) for number in range(100)]
    data = TrainingSet(np.tile(labels, 100), Strata(("a", "b"), np.array([400, 400])), blocks, 1)
    linear_separability(data, 1)
    tracemalloc.start()
    try:
        linear_separability(data, 1)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 16 * levels < peak < 10 * 16 * levels
