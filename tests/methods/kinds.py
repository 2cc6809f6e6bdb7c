"""Small tables with each kind of target."""

import io
import zipfile

import numpy as np

from tests.support import Result, resample

LABELS = ["a", "b", "c", "d", "e"]
REGRESSION = {"task": "regression"}


def skewed(rows=400, seed=0):
    """y has a long upper tail."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(3, rows))
    return {f"x{i}": own for i, own in enumerate(x)} | {"y": np.exp(x[0] / 2 + rng.normal(size=rows) * 0.7)}


def label_matrix(rows=400, seed=0):
    rng = np.random.default_rng(seed)
    has = rng.random((rows, 5)) < [0.6, 0.4, 0.3, 0.08, 0.05]
    has[:, 2] |= has[:, 4] & (rng.random(rows) < 0.4)
    return has


def yes_no(rows=400, seed=0):
    x = np.random.default_rng(seed + 1).normal(size=(3, rows))
    return {f"x{i}": own for i, own in enumerate(x)} | dict(zip(LABELS, label_matrix(rows, seed).T, strict=True))


def labels_of(table):
    return np.column_stack([np.asarray(table[name]) for name in LABELS])


def split(method, data, **fields):
    result = resample(method, data, **{"test_size": 0.25, "provenance": True} | fields)
    with zipfile.ZipFile(io.BytesIO(result.content)) as archive:
        return [Result(archive.read(f"{name}.arrow"), result.diagnostics) for name in ("train", "test")]
