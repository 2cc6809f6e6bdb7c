"""The charts that are drawn from a job's diagnostics alone. Each is None where the job has nothing for it."""

from dataclasses import dataclass
from math import inf

from rebalance.report.axes import SHARES, UNBOUNDED, Axis, bounds_of
from rebalance.report.wording import Found, settings


@dataclass(frozen=True)
class KernelStrips:
    families: dict[str, list[float]]  # each kernel's μ, by family; polynomials by their degree
    chosen: str
    axis: Axis


def kernel_strips(found: Found) -> KernelStrips | None:
    tried = [each for each in (found.get("separability") or {}).get("candidates", []) if isinstance(each["mu"], float)]
    if len(tried) < 2:
        return None
    families: dict[str, list[float]] = {}
    for kernel in tried:
        degree = f", degree {kernel['degree']}" if kernel.get("degree") else ""
        families.setdefault(kernel["name"] + degree, []).append(kernel["mu"])
    parameters = {name: value for name, value in found["kernel"].items() if name not in ("name", "normalizer")}
    chosen = " with ".join(filter(None, [found["kernel"]["name"], settings(parameters)]))
    return KernelStrips(families, chosen, Axis.around([kernel["mu"] for kernel in tried], (0, inf)))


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
                Curve("ε", title, xy, chosen, whole, Axis.around([y for _, y in xy], SHARES))
                for title, xy in lines.items()
            ]
    return []


def threshold_curve(found: Found) -> Curve | None:
    points = sorted((point["threshold"], point["value"]) for point in found.get("curve", []))
    if not points:
        return None
    chosen = found["threshold"][found["positive"]] if isinstance(found["threshold"], dict) else found["threshold"]
    scores = [chosen, *(x for x, _ in points)]
    x = Axis.around(scores, SHARES if all(0 <= score <= 1 for score in scores) else UNBOUNDED)
    y = Axis.around([y for _, y in points], bounds_of(found["chosen_by"]))
    return Curve("threshold", found["chosen_by"], points, chosen, x, y)
