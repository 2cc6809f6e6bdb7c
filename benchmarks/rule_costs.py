"""Times SMOTE from Parquet to Parquet with and without rules, on wide and long tables that are full of them:

python -m benchmarks.rule_costs [--rows 20000000] [--columns 5000]
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rebalance.core.runtime import Runtime
from rebalance.operations import execute

WIDE_ROWS, PART_ROWS = 2000, 1_000_000
WIDE = {
    "measures": lambda rng: rng.normal(size=WIDE_ROWS).round(4),
    "counts": lambda rng: rng.poisson(3, WIDE_ROWS),
    "mostly zeros": lambda rng: (rng.exponential(9, WIDE_ROWS) * (rng.random(WIDE_ROWS) < 0.2)).round(2),
}


def claims(rows, rng):
    (net, tax), vehicles = rng.integers(1, 9000, (2, rows)), rng.integers(1, 5, rows)
    ruled = {
        "net": net,
        "tax": tax,
        "total": net + tax,
        "deductible": rng.choice([500, 1000, 2000], rows),
        "vehicles": vehicles,
        "crash": pa.array(["single", "multi"]).take((vehicles > 1).astype(int)),
    }
    free = {f"x{i}": rng.normal(size=rows).round(4) for i in range(6)}
    return pa.table(free | ruled | {"y": rng.random(rows) < 0.01})


def report(name, source, repeats):
    best = {}
    for rules in [None, "none"] * repeats:
        with tempfile.TemporaryDirectory() as folder:
            fields, started = {"target": "y", "rules": rules}, time.perf_counter()
            execute("resample/smote", fields, source, Path(folder) / "result", Runtime(scratch=Path(folder) / "blocks"))
            best[rules] = min(best.get(rules, np.inf), time.perf_counter() - started)
    print(f"| {name} | {best['none']:.2f} s | {best[None]:.2f} s | {best[None] / best['none']:.2f} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=20_000_000)
    parser.add_argument("--columns", type=int, default=5000)
    asked, rng = parser.parse_args(), np.random.default_rng(0)
    print("| Table | `rules=none` | With rules | Ratio |\n" + "|---" * 4 + "|")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.parquet"
        for name, column in WIDE.items():
            columns = {f"x{i}": column(rng) for i in range(asked.columns - 1)}
            pq.write_table(pa.table(columns | {"y": rng.random(WIDE_ROWS) < 0.1}), path)
            report(f"{asked.columns:,} columns of {name}", path, 3)
        with pq.ParquetWriter(path, claims(1, rng).schema) as writer:
            for start in range(0, asked.rows, PART_ROWS):
                writer.write_table(claims(min(PART_ROWS, asked.rows - start), rng))
        report(f"{asked.rows:,} claims", path, 1)
