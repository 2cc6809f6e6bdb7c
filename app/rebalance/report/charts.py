"""The charts that are drawn from a job's diagnostics alone. Each is None where the job has nothing for it."""

from dataclasses import dataclass
from math import ceil, floor, log10
from typing import Any

from rebalance.report.wording import COMPARED_METRICS, figure, outer_classes, settings

MOST_CLASSES, MOST_ENTRIES = 30, 50

Found = dict[str, Any]


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    step: float

    @classmethod
    def around(cls, values: list[float]) -> "Axis":
        """From a round number to a round number, in about five steps."""
        low, high = min(values), max(values)
        rough = (high - low or 0.1) / 5
        step = next(step for times in (1, 2, 5, 10) if (step := times * 10.0 ** floor(log10(rough))) >= rough)
        first = floor(low / step)
        return cls(first * step, max(ceil(high / step), first + 1) * step, step)

    def share(self, value: float) -> float:
        return (value - self.low) / (self.high - self.low)

    def ticks(self) -> list[float]:
        return [self.low + steps * self.step for steps in range(round((self.high - self.low) / self.step) + 1)]


@dataclass(frozen=True)
class ClassBars:
    rows: list[tuple[str, int, int | None]]  # a label, and its rows before and after
    largest: int
    left_out: int  # classes of middling size


def class_bars(found: Found) -> ClassBars | None:
    if "class_counts" not in found:
        return None
    before, after = found["class_counts"]["before"], found["class_counts"].get("after")
    rows = [(name, before[name], after.get(name, 0) if after else None) for name in outer_classes(before, MOST_CLASSES)]
    return ClassBars(rows, max([*before.values(), *(after or {}).values()]), len(before) - len(rows))


@dataclass(frozen=True)
class KernelStrips:
    families: dict[str, list[float]]  # each kernel's μ, by family; polynomials by their degree
    chosen: str
    axis: Axis


def kernel_strips(found: Found) -> KernelStrips | None:
    tried = [each for each in found.get("separability", {}).get("candidates", []) if isinstance(each["mu"], float)]
    if len(tried) < 2:
        return None
    families: dict[str, list[float]] = {}
    for kernel in tried:
        degree = f", degree {kernel['degree']}" if kernel.get("degree") else ""
        families.setdefault(kernel["name"] + degree, []).append(kernel["mu"])
    parameters = {name: value for name, value in found["kernel"].items() if name not in ("name", "normalizer")}
    chosen = " with ".join(filter(None, [found["kernel"]["name"], settings(parameters)]))
    return KernelStrips(families, chosen, Axis.around([kernel["mu"] for kernel in tried]))


@dataclass(frozen=True)
class Curve:
    x_name: str
    y_name: str
    points: list[tuple[float, float]]
    chosen: float
    x: Axis
    y: Axis


def epsilon_curves(found: Found) -> list[Curve]:
    details = found.get("details", {})
    steps = [details | {"params": found.get("params")}, *details.get("steps", [])]
    for step in steps:
        if trials := step.get("epsilon_curve"):
            chosen, whole = step["params"]["epsilon"], Axis.around([0, 1])
            titles = {
                name: title for name, title in (("g_mean", "G-mean"), ("roc_auc", "ROC AUC")) if name in trials[0]
            }
            lines = {title: [(trial["epsilon"], trial[name]) for trial in trials] for name, title in titles.items()}
            return [
                Curve("ε", title, xy, chosen, whole, Axis.around([y for _, y in xy])) for title, xy in lines.items()
            ]
    return []


def threshold_curve(found: Found) -> Curve | None:
    points = sorted((point["threshold"], point["value"]) for point in found.get("curve", []))
    if not points:
        return None
    chosen = found["threshold"][found["positive"]] if isinstance(found["threshold"], dict) else found["threshold"]
    x, y = Axis.around([chosen, *(x for x, _ in points)]), Axis.around([y for _, y in points])
    return Curve("threshold", found["chosen_by"], points, chosen, x, y)


@dataclass(frozen=True)
class ChartEntry:
    title: str
    score: dict[str, float]
    others: list[str]
    is_chosen: bool


@dataclass(frozen=True)
class Leaderboard:
    metric: str
    other_names: list[str]
    entries: list[ChartEntry]
    axis: Axis


def standings(found: Found) -> Leaderboard | None:
    """Of compare, or of the search that auto made."""
    if "recommendation" in found:
        metric, chosen = found["recommendation"]["metric"], found["recommendation"]["title"]
        names = [name for name in COMPARED_METRICS if name != metric]
        rows = [
            (each["title"], each["scores"][metric], [figure(each["scores"][name]["mean"]) for name in names])
            for each in found["results"]
        ]
    elif board := found.get("details", {}).get("leaderboard"):
        metric, chosen, names = found["params"]["metric"], found["details"]["winner"]["title"], ["folds"]
        rows = [(each["title"], each["score"], [str(each["folds"])]) for each in board]
    else:
        return None
    entries = [ChartEntry(title, score, others, title == chosen) for title, score, others in rows[:MOST_ENTRIES]]
    ends = [each.score["mean"] + side * each.score["std"] for each in entries for side in (-1, 1)]
    return Leaderboard(metric, names, entries, Axis.around(ends))
