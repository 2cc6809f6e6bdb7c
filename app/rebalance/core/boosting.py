"""LightGBM, set up to repeat exactly."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rebalance.core.points import Floats, Ints
from rebalance.errors import InvalidInputError

COLUMNS_PER_TREE = 300
SETTINGS: dict[str, Any] = {
    # A leaf of a rare class has almost no curvature, and without a penalty its step is huge.
    "lambda_l2": 1.0,
    "num_threads": 1,
    "deterministic": True,
    "force_col_wise": True,
    "verbosity": -1,
}


def load_booster() -> Any:
    try:
        import lightgbm
    except OSError as error:
        raise InvalidInputError(
            "model_unavailable",
            f"Boosted trees need the system's OpenMP library ({error}). Install it (libgomp1 on Debian and Ubuntu), "
            "or give another model.",
        ) from None
    return lightgbm


def has_booster() -> bool:
    try:
        return bool(load_booster())
    except InvalidInputError:
        return False


def boosted_classifier(
    rows: Floats, categories: int, labels: Ints, weights: Floats | None, seed: int, rounds: int = 100, **own: Any
) -> Callable[[Floats], Floats]:
    """Gives other rows' probabilities. The last columns are `categories`, and the labels count up from 0."""
    lightgbm, classes, width = load_booster(), int(labels.max()) + 1, rows.shape[1]
    settings = SETTINGS | {"objective": "binary", "seed": seed % 2**31} | own
    settings["feature_fraction"] = min(1, COLUMNS_PER_TREE / width)
    if classes > 2:
        # A round grows a tree for each class, so fewer and longer steps keep the cost about the same.
        rounds = max(10, rounds * 6 // 5 // classes)
        settings |= {"objective": "multiclass", "num_class": classes, "learning_rate": min(0.3, 10 / rounds)}
    known = lightgbm.Dataset(rows, labels, weight=weights, categorical_feature=list(range(width - categories, width)))
    trees = lightgbm.train(settings, known, rounds)

    def probabilities(asked: Floats) -> Floats:
        found = np.asarray(trees.predict(asked, num_threads=1))
        return found if classes > 2 else np.column_stack([1 - found, found])

    return probabilities
