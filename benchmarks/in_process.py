"""The process in which a Python call is timed. A Parquet file stands for a pandas frame, and is read beforehand."""

import time
import warnings
from functools import lru_cache, partial

import pandas as pd

TARGET = "class"


def serve(side, connection):
    warnings.simplefilter("ignore")
    call, frame_of = _ours() if side == "ours" else _peer(), lru_cache(maxsize=1)(pd.read_parquet)
    while True:
        method, fields, source = connection.recv()
        data = frame_of(source) if source.suffix == ".parquet" else source
        connection.send("ready")
        started = time.perf_counter()
        try:
            call(method, data, fields)
            connection.send(time.perf_counter() - started)
        except Exception as error:
            connection.send(str(error))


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
