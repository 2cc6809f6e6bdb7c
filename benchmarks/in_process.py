"""The process in which a Python call is timed: python -m benchmarks.in_process ours|peer

For each line of [method, fields, file] it prints "ready", and then the seconds or the error. A Parquet file stands for
a pandas frame, and is read before the clock starts.
"""

import json
import sys
import time
import warnings
from functools import lru_cache, partial
from pathlib import Path

import pandas as pd

from benchmarks.workloads import TARGET


def serve(call):
    warnings.simplefilter("ignore")
    frame_of = lru_cache(maxsize=1)(pd.read_parquet)
    for method, fields, source in map(json.loads, sys.stdin):
        data = frame_of(source) if source.endswith(".parquet") else Path(source)
        print("ready", flush=True)
        started = time.perf_counter()
        try:
            call(method, data, fields)
            answer = time.perf_counter() - started
        except Exception as error:
            answer = str(error)
        print(json.dumps(answer), flush=True)


def _ours():
    from rebalance.library import local

    def call(method, data, fields):
        operation = getattr(local, method, None) or partial(local.resample, method)
        operation(data, target=TARGET, **fields)

    return call


def _peer():
    from benchmarks import peer

    return lambda method, data, _: peer.resample(
        method, data if isinstance(data, pd.DataFrame) else peer.read(data, data.suffix)
    )


if __name__ == "__main__":
    serve(_ours() if sys.argv[1] == "ours" else _peer())
