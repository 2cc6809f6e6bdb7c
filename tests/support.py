"""Runs operations in this process, from files to files, as a worker does."""

import io
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from rebalance.core.runtime import Runtime
from rebalance.limits import Limits
from rebalance.operations import execute

SAMPLE = Path(__file__).parent.parent / "examples" / "churn.csv"


@dataclass
class Result:
    content: bytes
    diagnostics: dict

    @property
    def table(self):
        if self.content.startswith(b"PAR1"):
            return pq.ParquetFile(pa.BufferReader(self.content)).read()
        return pa.ipc.open_file(self.content).read_all()

    @property
    def counts(self):
        return self.diagnostics["class_counts"]["after"]

    @property
    def warnings(self):
        return {warning["code"]: warning["message"] for warning in self.diagnostics["warnings"]}

    def column(self, name):
        return self.table[name].to_numpy()

    def new(self, name):
        """A column's values in the added rows."""
        return self.column(name)[self.diagnostics["rows"]["output"] - self.diagnostics["rows"]["added"] :]


def arrow_bytes(table):
    sink = io.BytesIO()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def parquet_bytes(table, **options):
    sink = io.BytesIO()
    pq.write_table(table, sink, **options)
    return sink.getvalue()


def run(operation, data, /, *, threads=2, limits=None, **fields):
    """`data` is a file's bytes or text, or a table (or dict of columns) to send as Arrow."""
    if isinstance(data, dict | pa.Table):
        data = arrow_bytes(pa.table(data))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "input").write_bytes(data.encode() if isinstance(data, str) else data)
        runtime = Runtime(Limits(**limits or {}), threads, scratch=folder / "scratch")
        answer = execute(operation, fields, folder / "input", folder / "result", runtime)
        return Result((folder / "result").read_bytes(), answer.diagnostics)


def resample(method, data, target="y", **fields):
    return run(f"resample/{method}", data, target=target, **fields)


def blobs(*sizes, columns=3, apart=1.0, seed=0):
    """Shuffled Gaussian classes 0, 1, ... in columns x0, x1, ... and y."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    x = rng.normal(size=(len(y), columns)) + apart * y[:, None]
    return {f"x{i}": x[:, i] for i in range(columns)} | {"y": y}


def matrix(columns):
    names = columns.column_names if isinstance(columns, pa.Table) else columns
    return np.column_stack([np.asarray(columns[name]) for name in names if name.startswith("x")])
