"""Times ten bags against ten calls, from a CSV file to a Parquet one, each in a process of its own.

    python -m benchmarks.bags TABLE [METHOD ...]

The label column is `class`. Memory is the process's peak, and the result's size is its size in memory.
"""

import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.quality import print_table
from rebalance.core.runtime import Runtime
from rebalance.operations import execute


def measure(method, source, requests):
    """Seconds after one call to warm up, and mebibytes of the peak and of the last result."""
    with tempfile.TemporaryDirectory() as folder:
        result, stamps = Path(folder, "result"), []
        for fields in (requests[0], *requests):
            execute(f"resample/{method}", {"target": "class", "output": "parquet"} | fields, source, result, Runtime())
            stamps.append(time.perf_counter())
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        return stamps[-1] - stamps[0], peak, pq.read_table(result).nbytes / 2**20


if __name__ == "__main__":
    rows = []
    for method in sys.argv[2:] or ["random-under", "importance-under", "smote"]:
        with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
            calls, bags = (
                pool.submit(measure, method, Path(sys.argv[1]), requests).result()
                for requests in ([{"seed": seed} for seed in range(10)], [{"bags": 10}])
            )
        rows.append([method, calls[0], bags[0], calls[0] / bags[0], *map(round, (calls[1], bags[1], bags[2]))])
    header = ["Method", "Ten calls, s", "Ten bags, s", "Ratio", "One call, MiB", "Ten bags, MiB", "Their result, MiB"]
    print_table(Path(sys.argv[1]).name, header, rows)
