"""How time and memory grow with the input, and what a refusal costs: python -m benchmarks.growth"""

import gzip
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from benchmarks.contenders import FailedError, our_server
from benchmarks.race import afresh
from benchmarks.workloads import Workload, generated
from tests.support import parquet_bytes

SIZES = [
    Workload("50,000 × 20, CSV", "class-weight", partial(generated, (45_000, 5_000), 15, 5, decimals=3), ".csv"),
    Workload("ten times the rows", "class-weight", partial(generated, (450_000, 50_000), 15, 5, decimals=3), ".csv"),
    Workload("ten times the columns", "class-weight", partial(generated, (45_000, 5_000), 150, 50, decimals=3), ".csv"),
    *(
        Workload(f"40,000 rows, {levels:,} levels", "smote", partial(generated, (30_000, 10_000), 4, 1, levels))
        for levels in (3, 60, 600, 6_000)
    ),
]


def past_a_limit():
    rows = b"1,0\n2,1\n" * (8 << 20)
    yield "gzip that unpacks to 17 GiB", gzip.compress(b"x,class\n") + gzip.compress(rows) * 272, {}
    yield (
        "zstd that unpacks to 17 GiB",
        b"".join(pa.compress(d, "zstd", asbytes=True) * n for d, n in ((b"x,class\n", 1), (rows, 272))),
        {},
    )
    zeros = pa.chunked_array([pa.array(np.zeros(1 << 20, np.int8)).cast(pa.decimal256(70))] * 300)
    yield "Parquet that unpacks to 19 GiB", parquet_bytes(pa.table({"x": zeros, "class": zeros})), {}
    yield "100,000 columns", b"".join(b"x%d," % i for i in range(100_000)) + b"class\n" + b"1," * 100_000 + b"1\n", {}
    yield "100,000 classes", b"x,class\n" + b"".join(b"1,c%d\n" % (i // 3) for i in range(300_000)), {}
    yield "a result of 10 billion rows", b"x,class\n" + b"1,0\n2,0\n3,1\n4,1\n5,0\n" * 5, {"n": 1e9}
    yield "one line of 100 MB", b"x,class\n1,0\n" + b"1" * 10**8, {}


if __name__ == "__main__":
    print("| Request | Time | Peak MiB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for workload in SIZES:
            found = afresh(our_server, workload, workload.save(Path(folder)), 300)
            print(f"| `{workload.method}`, {workload.name} | {found.warm:.3g} s | {found.mebibytes} |")
        for name, content, fields in past_a_limit():
            (source := Path(folder, "past")).write_bytes(content)
            with our_server() as server:
                started, outcome = time.perf_counter(), "Refusing"
                with suppress(FailedError):
                    server.call(Workload(name, "smote", None, fields=fields), source, 300)
                    outcome = "ACCEPTING"
                seconds = time.perf_counter() - started
                print(f"| {outcome} {name} | {seconds:.2g} s | {server.peak_bytes() / 2**20:,.0f} |", flush=True)
