"""LightGBM, set up to repeat exactly."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from rebalance.core.points import Floats, Ints, Mask
from rebalance.errors import InvalidInputError

COLUMNS_PER_TREE, LABEL_BINS = 300, 63
# Up to this, histograms are built by row, up to a fifth quicker. Left to itself, LightGBM would choose by the clock.
MOST_CELLS_BY_ROW = 300_000
SETTINGS: dict[str, Any] = {
    # A leaf of a rare class has almost no curvature, and without a penalty its step is huge.
    "lambda_l2": 1.0,
    "num_threads": 1,
    "deterministic": True,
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
    classes, settings = int(labels.max()) + 1, {"objective": "binary", "num_iterations": rounds} | own
    if classes > 2:
        settings |= {"objective": "multiclass", "num_class": classes} | _shared_rounds(rounds, classes)
    [predict] = _boosted(rows, categories, [labels], weights, seed, settings)

    def probabilities(asked: Floats) -> Floats:
        found = predict(asked)
        return found if classes > 2 else np.column_stack([1 - found, found])

    return probabilities


def boosted_regressor(rows: Floats, values: Floats, weights: Floats, seed: int) -> Callable[[Floats], Floats]:
    return _boosted(rows, 0, [values], weights, seed, {"objective": "regression"})[0]


def boosted_labeller(rows: Floats, has_label: Mask, weights: Floats, seed: int) -> Callable[[Floats], Floats]:
    """Gives each label's probability, by trees of its own. `has_label` is rows × labels."""
    settings = {"objective": "binary", "max_bin": LABEL_BINS} | _shared_rounds(100, max(has_label.shape[1], 2))
    models = _boosted(rows, 0, list(has_label.T.astype(float)), weights, seed, settings)
    return lambda asked: np.column_stack([predict(asked) for predict in models])


def _shared_rounds(rounds: int, outputs: int) -> dict[str, Any]:
    """A round grows a tree for each class or label, so fewer and longer steps keep the cost about the same."""
    rounds = max(10, rounds * 6 // 5 // outputs)
    return {"num_iterations": rounds, "learning_rate": min(0.3, 10 / rounds)}


def _boosted(
    rows: Floats, categories: int, targets: list[Any], weights: Floats | None, seed: int, own: dict[str, Any]
) -> list[Callable[[Floats], Floats]]:
    """A model of each target. The rows are binned once."""
    lightgbm, width = load_booster(), rows.shape[1]
    settings = SETTINGS | {"seed": seed % 2**31, "feature_fraction": min(1, COLUMNS_PER_TREE / width)} | own
    is_narrow = width <= COLUMNS_PER_TREE
    settings["force_row_wise" if is_narrow and rows.size <= MOST_CELLS_BY_ROW else "force_col_wise"] = True
    known = lightgbm.Dataset(rows, weight=weights, categorical_feature=list(range(width - categories, width)))
    # Or else a model is written as text and read back, a tenth of a small fit. That frees its histograms, though.
    is_light = is_narrow and len(targets) == 1
    models = (lightgbm.train(settings, known.set_label(each), keep_training_booster=is_light) for each in targets)
    return [partial(model.predict, num_threads=1) for model in models]
