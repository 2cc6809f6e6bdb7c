"""Approximate against exact search, and sparse SMOTE against imbalanced-learn's. The tables are made up.

python -m benchmarks.searching [--quick] [enn] [finish] [sparse] [--methods NAME ...]

--quick takes smaller tables. With it, and always at a million rows, the exact side of enn is ESTIMATED:
our exact search judges a sample of the rows, and its time is scaled up to all of them.
"""

import argparse
import subprocess
import sys
import time

import numpy as np
import psutil
import pyarrow as pa

import rebalance
from benchmarks.contenders import Contender
from rebalance.core.neighbors import neighborhoods
from rebalance.core.points import Points
from rebalance.core.runtime import Runtime, running
from rebalance.core.training_set import TrainingSet
from rebalance.methods import METHODS
from rebalance.methods.searching import SearchParams

MINORITY, TOPICS, LATENT = 0.1, 200, 24
SAMPLES = (2_000, 10_000)


def embeddings(rows, columns=256, minority=MINORITY):
    """Unit vectors around topics, on few latent axes. Each has its own share of the minority, so classes overlap."""
    rng = np.random.default_rng(0)
    topic = rng.integers(TOPICS, size=rows)
    latent = (rng.normal(size=(TOPICS, LATENT))[topic] + 0.7 * rng.normal(size=(rows, LATENT))).astype(np.float32)
    x = latent @ rng.normal(size=(LATENT, columns)).astype(np.float32)
    x += rng.standard_normal(x.shape, np.float32)
    x /= np.linalg.norm(x, axis=1, keepdims=True)
    shares = rng.beta(0.5, 4, TOPICS)
    return x, (rng.random(rows) < (shares * minority / shares.mean())[topic]).astype(np.int8)


def as_table(x, y):
    return pa.table({f"x{i}": column for i, column in enumerate(x.T)} | {"y": y})


def timed(work):
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def kept_by_enn(table, search):
    result = rebalance.resample("enn", table, target="y", search=search, provenance=True, scale="none")
    kept = np.zeros(len(table), bool)
    kept[result.table["_source_row"].to_numpy()] = True
    return kept, result.diagnostics.details


def exact_on_a_sample(x, y):
    """Some majority rows, their verdicts, and the time for all: from two samples, which tells the fixed cost apart."""
    data, majority = TrainingSet.of(Points.numeric(x), y, ["0", "1"]), np.flatnonzero(y == 0)
    usual, neighborhoods.WORTH_PROVING, seconds = neighborhoods.WORTH_PROVING, 0, []
    for size in SAMPLES:
        rows = np.sort(np.random.default_rng(1).choice(majority, size, replace=False))
        with running(Runtime()):
            around, took = timed(lambda: neighborhoods.Neighborhoods.of(data, rows, 3, 0))  # noqa: B023
        seconds.append(took)
    neighborhoods.WORTH_PROVING = usual
    whole = seconds[0] + (seconds[1] - seconds[0]) * (len(majority) - SAMPLES[0]) / (SAMPLES[1] - SAMPLES[0])
    # Where most rows need the full search, it measures each pair once for both ends. So this errs on the short side.
    return rows, ~around.classes().any(axis=1), whole / 2


def enn(quick):
    for search in ("exact", "approximate"):
        kept_by_enn(as_table(*embeddings(25_000, 128, 0.02)), search)
    for rows in [200_000] if quick else [200_000, 1_000_000]:
        x, y = embeddings(rows)
        table, estimated = as_table(x, y), quick or rows > 200_000
        (kept, details), approximate = timed(lambda: kept_by_enn(table, "approximate"))  # noqa: B023
        if estimated:
            judged, truth, exact = exact_on_a_sample(x, y)
        else:
            (truth, _), exact = timed(lambda: kept_by_enn(table, "exact"))  # noqa: B023
            judged, truth = y == 0, truth[y == 0]
        print(
            f"enn {rows:,} × 256: approximate {approximate:.1f} s, exact {exact:.1f} s"
            f"{' (estimated from a sample, and halved)' * estimated}, {exact / approximate:.1f}×; "
            f"recall {details['search']['recall']:.3f}; same verdict on {(kept[judged] == truth).mean():.2%} of "
            f"{len(truth):,} majority rows",
            flush=True,
        )


def finish(quick, methods):
    rows, rng = 20_000 if quick else 2_000_000, np.random.default_rng(0)
    y = (rng.random(rows) < 0.05).astype(np.int8)
    table = as_table(rng.normal(size=(rows, 10)) + 0.7 * y[:, None], y)
    for name in methods:
        start, outcome = time.perf_counter(), "done"
        try:
            rebalance.resample(name, table, target="y", search="approximate")
        except rebalance.TooLargeError as error:
            outcome = error.code
        print(f"{name} {rows:,} × 10: {outcome} in {time.perf_counter() - start:.1f} s", flush=True)


def sparse_side(side, minority):
    """In a process of its own, so that the peak is its own. The matrix has 50 entries a row."""
    from imblearn.over_sampling import SMOTE
    from scipy.sparse import random_array

    rng = np.random.default_rng(0)
    x = random_array((100_000, 100_000), density=5e-4, format="csr", rng=rng)
    y = (rng.random(x.shape[0]) < minority).astype(np.int64)
    sampler = rebalance.Sampler("smote") if side == "rebalance" else SMOTE(random_state=0)
    sampler.fit_resample(x[:2000], y[:2000])
    before = psutil.Process().memory_info().rss / 2**20
    seconds = min(timed(lambda: sampler.fit_resample(x, y)[0].nnz)[1] for _ in range(3))
    peak = Contender(None, [psutil.Process()]).peak_bytes() / 2**20  # getrusage would count the parent's too.
    memory = f"peak {peak:,.0f} MB, which is {peak - before:,.0f} MB above the loaded libraries and X"
    print(f"sparse smote, minority {minority:.0%}, {side}: {seconds:.2f} s, {memory}", flush=True)


def sparse(quick):
    for minority in [0.1] if quick else [0.01, 0.05, 0.1]:
        for side in ("rebalance", "imbalanced-learn"):
            subprocess.run([sys.executable, "-m", "benchmarks.searching", "--side", side, str(minority)], check=True)


if __name__ == "__main__":
    parts = {"enn": enn, "finish": lambda quick: finish(quick, asked.methods), "sparse": sparse}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(parts))
    parser.add_argument("--quick", action="store_true")
    searching = [name for name, method in METHODS.items() if issubclass(method.params, SearchParams)]
    for_classes = [name for name in searching if name != "chain" and "classification" in METHODS[name].tasks]
    parser.add_argument("--methods", nargs="+", default=for_classes, help="for finish")
    parser.add_argument("--side", nargs=2, help=argparse.SUPPRESS)
    asked = parser.parse_args()
    if asked.side:
        sparse_side(asked.side[0], float(asked.side[1]))
    for part in [] if asked.side else asked.parts:
        parts[part](asked.quick)
