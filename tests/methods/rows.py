"""Reads from a result which rows a method kept or made."""

import numpy as np

from rebalance.methods import METHODS
from tests.support import matrix, resample


def unscaled(method, data, **fields):
    """In the columns' own units and digits, and with no rules, as imbalanced-learn works."""
    if "rules" in METHODS[method].params.model_fields:
        fields = {"rules": "none"} | fields
    return resample(method, data, scale="none", provenance=True, **fields)


def kept(method, data, **fields):
    result = unscaled(method, data, **fields)
    return result.column("_source_row")[~result.column("_synthetic")].tolist()


def kept_by(sampler, data):
    sampler.fit_resample(matrix(data), data["y"])
    return sorted(sampler.sample_indices_.tolist())


def made(result):
    return matrix(result.table)[result.column("_synthetic")]


def made_by(sampler, data):
    return sampler.fit_resample(matrix(data), data["y"])[0][len(data["y"]) :]


def parents_and_neighbors(result):
    return result.new("_source_row"), result.new("_neighbor_row").astype(int)


def distances(a, b):
    return np.sqrt(((a[:, None] - b[None]) ** 2).sum(axis=2))


def nearest_others(x, k):
    """Brute force, for rows without ties."""
    between = distances(x, x)
    np.fill_diagonal(between, np.inf)
    return np.argsort(between, axis=1, kind="stable")[:, :k]
