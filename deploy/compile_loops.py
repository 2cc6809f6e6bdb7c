"""Compiles every inner loop into numba's cache, by sending small tables of each kind. The image is built with it."""

import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from scipy.sparse import random_array

import rebalance
from rebalance.methods import METHODS
from rebalance.operations import warm_up

ROWS = 240


def compile_loops(folder: Path) -> None:
    warm_up()
    rng = np.random.default_rng(0)
    label = {"y": np.arange(ROWS) % 4 // 3}
    numbers = {"a": rng.normal(size=ROWS), "b": rng.gamma(2, size=ROWS).round(2), "c": rng.integers(40, size=ROWS)}
    categories = {name: rng.choice(list("pqrs"), ROWS) for name in ("d", "e")}
    words = np.array(["my", "card", "has", "not", "come", "and", "the", "app", "is", "slow"])
    text = {"note": [" ".join(line) for line in rng.choice(words, (ROWS, 8))]}
    vectors = {"vector": list(rng.normal(size=(ROWS, 24)).astype(np.float32))}
    sparse = {"counts": random_array((ROWS, 500), density=0.02, format="csr", rng=rng)}
    mixed = folder / "mixed.csv"
    pyarrow.csv.write_csv(pa.table(numbers | categories | label), mixed)

    for name, method in METHODS.items():
        if "classification" in method.tasks and name not in ("auto", "chain", "reweighing"):
            rebalance.resample(name, mixed, target="y")
    for columns in (numbers, categories, text, vectors, sparse):
        for name in ("smote", "enn", "kmeans-smote", "svm-smote"):
            rebalance.resample(name, columns | label, target="y", test_size=0.2)
        rebalance.resample("near-miss", columns | label, target="y", version=2)
        rebalance.diagnose(columns | label, target="y")
    # A row that lies far out takes the SVM and k-means from single to double precision.
    far_out = {"a": np.append(1e9, numbers["a"][1:])}
    for name in ("svm-smote", "cluster-centroids"):
        rebalance.resample(name, numbers | far_out | label, target="y", scale="none")
    rebalance.resample("smote-n", categories | {"y": np.arange(ROWS) % 7 // 3}, target="y")
    rebalance.resample("smogn", mixed, target="b", task="regression")
    labels = {"y": label["y"], "z": rng.integers(2, size=ROWS)}
    rebalance.resample("mlsmote", numbers | categories | labels, target=list(labels), test_size=0.2)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        compile_loops(Path(name))
