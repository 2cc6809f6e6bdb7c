"""Time and peak memory of each streamed method on large files, through a real server.

    python -m benchmarks.large FOLDER [--rows 2000000 20000000] [--methods smote ...] [--format csv]

The files are made once and left in FOLDER. A run needs free disk there of about five times the largest.
"""

import argparse
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from rebalance.methods import METHODS
from tests.service.servers import running_server

COLUMNS, MINORITY_SHARE, CHUNK_ROWS = 30, 0.002, 250_000
STREAMED = [name for name, method in METHODS.items() if method.streams and method.plan]
USUAL = ["smote", "random-under", "kernel-undersample"]


def generated(folder: Path, rows: int, kind: str = "parquet") -> Path:
    """Gaussian floats, with the minority shifted by half a deviation in each."""
    path = folder / f"rows-{rows}.{kind}"
    if path.exists():
        return path
    rng, draft = np.random.default_rng(0), path.with_suffix(".draft")
    schema = pa.schema([*((f"x{i}", pa.float64()) for i in range(COLUMNS)), ("y", pa.int8())])
    folder.mkdir(parents=True, exist_ok=True)
    with (pq.ParquetWriter if kind == "parquet" else pyarrow.csv.CSVWriter)(draft, schema) as writer:
        for start in range(0, rows, CHUNK_ROWS):
            labels = (rng.random(min(CHUNK_ROWS, rows - start)) < MINORITY_SHARE).astype(np.int8)
            numbers = rng.normal(size=(COLUMNS, len(labels))) + labels / 2
            writer.write_table(pa.Table.from_arrays([*numbers, labels], schema=schema))
    return draft.rename(path)


def timed_job(client: httpx.Client, method: str, source: Path, destination: Path, **fields: object) -> float:
    """Seconds from the request to the answer."""
    fields |= {"target": "y", "source": str(source), "destination": str(destination)}
    started = time.perf_counter()
    answer = client.post(f"/v1/resample/{method}", data=fields, timeout=None)
    if not answer.is_success:
        raise SystemExit(answer.text)
    return time.perf_counter() - started


@contextmanager
def peak_memory(pid: int) -> Iterator[list[int]]:
    """Gathers the largest resident size of a process and of each of its children, mapped files included."""
    sizes, done = [0], threading.Event()
    processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]

    def watch() -> None:
        while not done.wait(0.01):
            with suppress(psutil.Error):
                sizes[0] = max(sizes[0], *(process.memory_info().rss for process in processes))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield sizes
    finally:
        done.set()
        watcher.join()


def measure(method: str, source: Path) -> tuple[float, int]:
    """On a new server, so that no earlier job's memory counts."""
    with tempfile.TemporaryDirectory(dir=source.parent) as name:
        folder = Path(name)
        settings = {"allowed_sources": source, "allowed_destinations": folder, "max_decompressed_bytes": 1 << 40}
        with running_server(folder, **settings) as server, peak_memory(server.process.pid) as peak:
            seconds = timed_job(server.client, method, source, folder / f"result{source.suffix}")
    return seconds, peak[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs="+", default=[2_000_000, 20_000_000])
    parser.add_argument("--methods", nargs="+", choices=STREAMED, default=USUAL)
    parser.add_argument("--format", choices=["parquet", "csv"], default="parquet")
    options = parser.parse_args()
    print("| Method | Rows | Seconds | µs a row | Peak MiB of any process |\n|---|--:|--:|--:|--:|")
    for method in options.methods:
        for rows in options.rows:
            seconds, peak = measure(method, generated(options.folder.resolve(), rows, options.format))
            print(f"| `{method}` | {rows:,} | {seconds:.1f} | {seconds / rows * 1e6:.2f} | {peak >> 20} |", flush=True)


if __name__ == "__main__":
    main()
