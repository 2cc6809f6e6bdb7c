"""What `auto` tries on a table."""

from typing import Any

from rebalance.core.boosting import has_booster
from rebalance.core.strata import Strata
from rebalance.evaluation.trials.candidates import NONE, Spec

# Past these, a method that runs once in every trial would take most of the search's time.
MOST_GROWN_CELLS = 8_000_000
MOST_SEARCHED_ROWS, MOST_SEARCHED_CELLS = 20_000, 1_000_000
# Bags that are nearer to even than this rank the rows worse, and a bag with more of the majority is like the next.
BAG_RATIO, MOST_KEPT = 0.2, 0.7


def amount_space(rows: int, columns: int) -> list[Spec]:
    """For a numeric target. Trees gain most from losing usual rows, and linear models from a true reweighting."""
    can_grow = 3 * rows * columns <= MOST_GROWN_CELLS
    by_relevance = [(0.5, 0.7), (0, 0.5), (0, 0.7), (0.5, 0.5), (2, 0.7), (0.5, 0.85), (0, 0.3), (2, 0.5)]
    specs: list[Spec] = [{"method": "wercs", "over": o, "under": u} for o, u in by_relevance if o < 1 or can_grow]
    blends = [{"method": name, "keep_usual": 0.5} for name in ("smoter", "smogn", "gaussian-noise")]
    return [*specs[:4], *(blends if can_grow else []), *specs[4:], "random-under", *["random-over"] * can_grow]


def label_space(rows: int, columns: int) -> list[Spec]:
    """For several labels."""
    specs: list[Spec | None] = [
        "random-over" if 2 * rows * columns <= MOST_GROWN_CELLS else None,
        {"method": "random-over", "budget": 0.3},
        "random-under",
        "mlsmote" if rows <= MOST_SEARCHED_ROWS else None,
        {"method": "random-over", "budget": 3} if 4 * rows * columns <= MOST_GROWN_CELLS else None,
    ]
    return [spec for spec in specs if spec]


def search_space(classes: Strata, columns: int) -> list[Spec]:
    """The likeliest to help come first, since a small budget cuts the list short."""
    counts, balance = classes.counts[classes.present()], _balance(classes)
    smallest = int(classes.counts[classes.smallest(warn_of_strays=False)])

    def grown(ratio: float) -> float:
        """The rows left by undersampling to this ratio, and then raising every class to the largest."""
        return min(smallest / ratio, int(counts.max())) * len(counts)

    def can_grow(ratio: float = balance) -> bool:
        return grown(ratio) * columns <= MOST_GROWN_CELLS

    def can_search(ratio: float = balance) -> bool:
        return grown(ratio) <= MOST_SEARCHED_ROWS and grown(ratio) * columns <= MOST_SEARCHED_CELLS

    def under(ratio: float, then: str | None = None, affordable: bool = True) -> Spec | None:
        if ratio <= balance or not affordable:
            return None
        step: dict[str, Any] = {"method": "random-under", "ratio": ratio}
        return {"method": "chain", "steps": [step, {"method": then}]} if then else step

    options: list[Spec | None] = [
        NONE,
        "random-under",
        under(0.5, "smote", can_grow(0.5)),
        "smote" if can_grow() else None,
        under(0.25, "smote-enn", can_search(0.25)),
        under(0.5),
        under(0.5, "enn", can_search(0.5)),
        under(0.25, "smote", can_grow(0.25)),
        _by_importance(0.25 if balance < 0.25 else 1),
        under(0.1, "smote", can_grow(0.1)),
        "smote-enn" if can_search() else None,
        under(0.75, "random-over"),
        under(0.1),
        "random-over" if can_grow() else None,
        {"method": "kernel-undersample", "epsilon": 0.5, "kernel_grid": [{"name": "linear"}]},
        "enn" if can_search() else None,
        {"method": "smote", "ratio": 0.5} if balance < 0.5 and can_grow() else None,
        under(0.02),
        under(0.25),
        *(name if can_search() else None for name in ("borderline-smote", "adasyn", "prowsyn", "rose", "tomek")),
    ]
    return [spec for spec in options if spec]


def usual_bags(classes: Strata) -> dict[str, Any]:
    """Those that suit most tables."""
    return _bags_at(max(BAG_RATIO, _balance(classes) / MOST_KEPT))


def bag_space(classes: Strata, columns: int) -> list[Spec]:
    """For an ensemble, whose cut gives the recall. So its bags need not be even."""
    balance, usual = _balance(classes), usual_bags(classes)
    gentlest = balance / MOST_KEPT
    grown = classes.counts.max() * balance / usual["ratio"] * len(classes.present())
    options: list[Spec | None] = [
        usual,
        _bags_at(max(BAG_RATIO / 2.5, gentlest)),
        {"method": "chain", "steps": [usual, {"method": "smote"}]} if grown * columns <= MOST_GROWN_CELLS else None,
        _by_importance(_bags_at(max(BAG_RATIO / 2, gentlest))["ratio"]),
        _bags_at(max(0.5, gentlest)),
        _bags_at(max(BAG_RATIO / 8, gentlest)),
        _bags_at(1),
        _bags_at(gentlest),
        {"method": "self-paced", "ratio": usual["ratio"]} if has_booster() else None,
    ]
    return [spec for place, spec in enumerate(options) if spec and spec not in options[:place]]


def _balance(classes: Strata) -> float:
    return int(classes.counts[classes.smallest(warn_of_strays=False)]) / int(classes.counts.max())


def _bags_at(ratio: float) -> dict[str, Any]:
    return {"method": "random-under", "ratio": min(1.0, float(f"{ratio:.2g}"))}


def _by_importance(ratio: float) -> Spec | None:
    return {"method": "importance-under", "ratio": ratio} if has_booster() else None
