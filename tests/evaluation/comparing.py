"""What the tests of trials share."""

import numpy as np

from rebalance.core.folds import stratified_parts
from rebalance.models.answers import Comparison
from tests.support import run


def compare(data, methods=("smote",), model="logistic", **fields):
    result = run("compare", data, **{"target": "y"} | fields, methods=methods, model=model)
    assert Comparison.model_validate_json(result.content).results
    return result


def means(result, metric):
    return {entry["title"]: entry["scores"][metric]["mean"] for entry in result.diagnostics["results"]}


def folds_of(y, count):
    parts = stratified_parts(y, np.arange(len(y)), [1 / count] * count, np.random.default_rng(0))
    return [(np.flatnonzero(parts != part), np.flatnonzero(parts == part)) for part in range(count)]
