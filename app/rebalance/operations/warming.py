"""Loads the compiled loops and the libraries that a first request would otherwise wait for."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa

from rebalance.core.neighbors import neighbors_within
from rebalance.core.points import Points
from rebalance.core.runtime import Runtime, running
from rebalance.operations.registry import execute


def warm_up() -> None:
    pa.enable_signal_handlers(False)  # Or it would start a thread to watch for Ctrl-C around every CSV block.
    rng = np.random.default_rng(0)
    # A column of each kind that has loops of its own. The third is often exactly zero, and grade is fixed by kind.
    lines = [
        f"{rng.normal():.3f},{rng.integers(4)},{max(rng.normal(), 0):.2f},"
        f"{'abc'[i % 3]},{'125'[i % 3]},{'xy'[i % 2]},{int(i % 4 == 0)}\n"
        for i in range(240)
    ]
    with tempfile.TemporaryDirectory() as folder:
        text, typed, result = (Path(folder, name) for name in ("text", "typed", "result"))
        text.write_text("x,count,amount,kind,grade,side,y\n" + "".join(lines))
        execute("resample/smote", {"target": "y"}, text, result, Runtime())
        execute("resample/smote", {"target": "y", "output": "parquet"}, text, typed, Runtime())
        grid = [{"name": "rbf"}, {"name": "poly", "degree": [2]}]
        for family in grid:
            values = {"target": "y", "epsilon": 0.5, "kernel_grid": [family]}
            execute("resample/kernel-undersample", values, typed, result, Runtime())
    with running(Runtime(threads=1)):
        neighbors_within(Points.numeric(rng.integers(60, size=(4000, 2)).astype(float)), 5)
