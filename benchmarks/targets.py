"""Numeric targets, several labels and subgroups: what the methods gain, and what they cost.

python -m benchmarks.targets labels FOLDER         MeanIR and macro F1, on CSV files with label_* columns
python -m benchmarks.targets amounts FOLDER        SERA, on CSV files whose first column is the target
python -m benchmarks.targets smogn FILE PYTHON     against the smogn package, which PYTHON must have
python -m benchmarks.targets million               time and memory as the rows grow
"""

import io
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from scipy.sparse import csr_array
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import KFold

from rebalance.core.runtime import Runtime
from rebalance.operations import execute
from tests.support import resample

FOLDS = KFold(5, shuffle=True, random_state=0)
PEER = """
import sys, time, pandas, smogn
table = pandas.read_csv(sys.argv[1])
wall, cpu = time.perf_counter(), time.process_time()
smogn.smoter(table, table.columns[0])
print(time.perf_counter() - wall, time.process_time() - cpu)
"""


def trained_on(method, train, **fields):
    """The rows to train on, and any weights."""
    if method != "none":
        fields |= {"weight_column": "_weight"} if method.endswith("weight") else {}
        train = resample(method, pa.Table.from_pandas(train, preserve_index=False), **fields).table.to_pandas()
    return train, train.pop("_weight") if "_weight" in train else None


def numbers(train, test, targets):
    both = pd.get_dummies(pd.concat([train, test]).drop(columns=targets), dtype=float).to_numpy(float)
    return both[: len(train)], both[len(train) :]


def macro_f1(method, table, labels):
    scores = []
    for fit, held in FOLDS.split(table):
        (train, weights), test = trained_on(method, table.iloc[fit], target=labels), table.iloc[held]
        x, asked = numbers(train, test, labels)
        x = csr_array(x) if np.mean(x == 0) > 0.9 else x
        said = [
            LogisticRegression().fit(x, y, weights).predict(asked) if y.any() else np.zeros(len(test), int)
            for y in train[labels].to_numpy().T
        ]
        scores.append(f1_score(test[labels], np.column_stack(said), average="macro", zero_division=0))
    return np.mean(scores)


def labels(folder, *methods):
    """With scikit-learn's default logistic regression for each label, on the columns as they are."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    print("| Table | Method | MeanIR | Macro F1 |\n|---|---|---|---|")
    for path in sorted(Path(folder).glob("*.csv*")):
        table = pd.read_csv(path)
        names = [name for name in table if name.startswith("label_")]
        for method in ("none", *(methods or ("random-over", "random-under", "mlsmote", "class-weight"))):
            counts = trained_on(method, table, target=names)[0][names].sum()
            print(f"| {path.name} | {method} | {(counts.max() / counts).mean():.2f} | ", end="")
            print(f"{macro_f1(method, table, names):.3f} |", flush=True)


def boxplot_relevance(values, fitted):
    first, median, third = np.quantile(fitted, [0.25, 0.5, 0.75])
    low, high = first - 1.5 * (third - first), third + 1.5 * (third - first)
    way = np.interp(values, [low, median, high], [fitted.min() < low, 0, fitted.max() > high])
    return way**2 * (3 - 2 * way)


def sera(method, table, **fields):
    target, total = table.columns[0], 0
    for fit, held in FOLDS.split(table):
        train, weights = trained_on(method, table.iloc[fit], target=target, task="regression", **fields)
        x, asked = numbers(train, test := table.iloc[held], [target])
        model = HistGradientBoostingRegressor(early_stopping=False).fit(x, train[target], weights)
        total += boxplot_relevance(test[target], table[target]) @ (model.predict(asked) - test[target]) ** 2
    return total


def amounts(folder, *methods):
    tables = {path.name: pd.read_csv(path) for path in sorted(Path(folder).glob("*.csv*"))}
    untouched = [sera("none", table) for table in tables.values()]
    print(f"| SERA ÷ untouched | {' | '.join(tables)} | Mean |\n|{'---|' * (len(tables) + 2)}")
    usual = "relevance-weight", "wercs", "random-over", "random-under", "smoter", "smogn", "gaussian-noise"
    for method in methods or usual:
        ratios = [sera(method, table) / base for table, base in zip(tables.values(), untouched, strict=True)]
        print(f"| {method} | {' | '.join(f'{ratio:.2f}' for ratio in [*ratios, np.mean(ratios)])} |", flush=True)


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def smogn(path, python):
    """Ours reads and writes CSV, and finds the table's rules. The peer is timed from data frame to data frame."""
    text = pd.read_csv(path).to_csv(index=False)
    fields = {"target": pd.read_csv(io.StringIO(text)).columns[0], "task": "regression"}
    runs = [timed(lambda: resample("smogn", text, **fields)) for _ in range(8)][1:]
    peer = subprocess.run([python, "-c", PEER, path], capture_output=True, text=True, check=True).stdout.split()[-2:]
    for name, ours, theirs in zip(("Wall", "CPU"), zip(*runs, strict=True), map(float, peer), strict=True):
        print(
            f"{name}: {statistics.median(ours):.3f} s against {theirs:.1f} s, {theirs / statistics.median(ours):.0f}×"
        )


LABELS = [f"label{i}" for i in range(20)]
REQUESTS = [
    *((name, {"target": "amount", "task": "regression"}) for name in ("smoter", "smogn", "wercs")),
    *((name, {"target": LABELS, "test_size": 0.2}) for name in ("random-over", "mlsmote")),
    ("mlsmote", {"target": "tags", "task": "multilabel"}),
    *((name, {"target": "class", "by": ["region"]}) for name in ("smote", "reweighing")),
]


def generated(rows, fields):
    """Six numbers, and the columns that the request names."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(6, rows))
    has = rng.random((20, rows)) < np.geomspace(0.5, 0.005, 20)[:, None]
    tags = [pa.array([f"tag{i}"]).take(pa.array(np.zeros(rows, int), mask=~own)) for i, own in enumerate(has)]
    columns = dict(zip(LABELS, has, strict=True)) | {
        "amount": np.exp(x[0] + rng.normal(size=rows) / 2),
        "tags": pa.compute.binary_join_element_wise("all", *tags, "|", null_handling="skip"),
        "class": x[0] + rng.normal(size=rows) > 2.3,
        "region": rng.integers(50, size=rows),
    }
    named = [*np.atleast_1d(fields["target"]).tolist(), *fields.get("by", [])]
    return pa.table({f"x{i}": own for i, own in enumerate(x)} | {name: columns[name] for name in named})


def alone(method, fields, folder):
    """In a process of its own, so that the peak is this request's. The small table loads the compiled loops."""
    for name in ("small", "large"):
        paths = Path(folder, name), Path(folder, "result")
        seconds = timed(lambda paths=paths: execute(f"resample/{method}", fields, *paths, Runtime()))
    return *seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def million(*sizes):
    print("| Request | Rows | Wall | CPU | Peak MiB |\n|---|---|---|---|---|")
    for method, fields in REQUESTS:
        for rows in map(int, sizes or (250_000, 1_000_000)):
            with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                pool.submit(int).result()  # Started before the table is made, whose memory it would inherit.
                pq.write_table(generated(5_000, fields), Path(folder, "small"))
                pq.write_table(generated(rows, fields), Path(folder, "large"))
                wall, cpu, peak = pool.submit(alone, method, fields, folder).result()
            kind = "20 yes/no columns" if fields["target"] is LABELS else fields["target"]
            print(f"| `{method}`, {kind} | {rows:,} | {wall:.1f} s | {cpu:.1f} s | {peak:,.0f} |", flush=True)


if __name__ == "__main__":
    {"labels": labels, "amounts": amounts, "smogn": smogn, "million": million}[sys.argv[1]](*sys.argv[2:])
