"""Figures, labels and settings as people read them, in the report and in the terminal."""

import json
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import inf
from typing import Any

from rebalance.core.metrics import LOWER_IS_BETTER

Found = dict[str, Any]

# Shown beside the metric that ranks, where a comparison has them.
COMPARED_METRICS = (
    *("g_mean", "roc_auc", "pr_auc", "f1"),
    *("sera", "rare_rmse", "rmse", "mae"),
    *("macro_f1", "micro_f1", "macro_pr_auc", "micro_pr_auc"),
)
LABEL_LETTERS, MOST_NAMED = 80, 10


def figure(value: float | str | None) -> str:
    """JSON spells an infinite value as text."""
    if not isinstance(value, int | float):
        return value or "–"
    if not 0.01 <= abs(value) < 1e9:
        return f"{value:.3g}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.1f}" if abs(value) >= 100 else f"{value:.3f}"


def distinct_figures(values: Sequence[float], within: float) -> list[str]:
    """With the fewest digits that put each so near to its value."""
    digits = next((n for n in range(1, 17) if all(abs(float(f"{v:.{n}g}") - v) <= within for v in values)), 17)
    if 1e-3 <= max(map(abs, values)) < 1e7:
        return [f"{float(f'{value:.{digits}g}'):,.15g}" for value in values]
    return [f"{value:.{digits - 1}e}".replace("e+0", "e+").replace("e-0", "e-") if value else "0" for value in values]


def end_figures(low: float, high: float) -> list[str]:
    """The ends of a range, with enough digits to tell them apart."""
    return [distinct_figures([end], min(high / 1000 - low / 1000 or inf, abs(end) / 1000))[0] for end in (low, high)]


def with_spread(score: dict[str, float]) -> str:
    mean, std = score["mean"], score["std"]
    return f"{mean:.3f} ± {std:.3f}" if not mean or 0.01 <= abs(mean) < 100 else f"{figure(mean)} ± {figure(std)}"


def compared_metrics(found: Found) -> list[str]:
    """Of a comparison. The one that ranks comes first."""
    scored = found["results"][0]["scores"]
    return list(dict.fromkeys([found["recommendation"]["metric"], *(n for n in COMPARED_METRICS if n in scored)]))


def score_changes(found: Found) -> list[tuple[str, str, str, str]]:
    """Each score without and with a method, a threshold or a correction, and which way it went."""
    scored = found.get("effect") or found
    before = scored.get("before") or scored.get("default_scores") or {}
    after = scored.get("after") or scored.get("scores") or {}

    def verdict(name: str) -> str:
        if figure(before[name]) == figure(after[name]):
            return "same"
        return "better" if (after[name] < before[name]) == (name in (*LOWER_IS_BETTER, "log_loss")) else "worse"

    return [
        (name, figure(before.get(name)), figure(score), verdict(name) if name in before else "")
        for name, score in after.items()
        if name != "mean"
    ]


def mean_scores(found: Found) -> list[tuple[str, str, str]]:
    """Of a correction: each class's mean probability, before and after."""
    before = (found["before"] or {}).get("mean", {})
    return [(label, figure(before.get(label)), figure(mean)) for label, mean in found["after"]["mean"].items()]


def gains_and_costs(changes: list[tuple[str, str, str, str]]) -> str:
    def went(way: str) -> str:
        return ", ".join(name for name, _, _, verdict in changes if verdict == way) or "none"

    return f"Gains: {went('better')}. Costs: {went('worse')}."


def bag_rule(found: Found) -> str:
    """How the models of a job's bags decide together."""
    start = f"Train a model on each of the {found['bags']:,} bags, and average their probabilities."
    match found.get("threshold"):
        case dict() as by_class:
            return f"{start} Predict the class with the greatest mean ÷ threshold: {settings(by_class)}."
        case float() as threshold:
            return f"{start} Predict the minority above {figure(threshold)}."
    return start


def columns_left_out(found: Found) -> list[tuple[str, str]]:
    """Each column that had no say in distances or in scores, and why."""
    columns = _columns(found)
    reasons = {name: each.get("reason") or "ignored" for name, each in columns.items() if each["role"] == "ignored"}
    if group := found.get("group"):
        reasons[group] = "the group: splits keep each one's rows together"
    for name in found.get("label_leaks", []):
        reasons[name] = "gives the label away"
    return list(reasons.items())


def class_weights(found: Found) -> dict[str, float]:
    """To train with: those that diagnose advises, or that class-weight gives."""
    details = found.get("details", {})
    return found.get("class_weights") or details.get("class_weights") or details.get("label_weights") or {}


def other_kinds(found: Found) -> str:
    """The columns that count in distances but are neither numbers nor categories."""
    plain = ("numeric", "categorical", "ignored", "target")
    others = [
        f"{name} ({each['role']}{', {:,} wide'.format(each['width']) if each.get('width') else ''})"
        for name, each in _columns(found).items()
        if each["role"] not in plain
    ]
    return first_names(others)


def first_names(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMED]) + (f" and {len(names) - MOST_NAMED:,} more" if names[MOST_NAMED:] else "")


def _columns(found: Found) -> dict[str, Found]:
    """A preview's are a list, and describe no run."""
    return found["columns"] if isinstance(found.get("columns"), dict) else {}


def settings(values: Found) -> str:
    return ", ".join(f"{name}={_setting(value)}" for name, value in values.items() if value is not None)


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return _cut(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 200)


def _cut(text: str, limit: int = LABEL_LETTERS) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def shortened(label: str, peers: Iterable[str]) -> str:
    """A long label loses its end, unless it would then look like one of its peers."""
    short = _cut(label)
    return label if short == label or any(peer != label and _cut(peer) == short for peer in peers) else short


def outer_classes(counts: dict[str, int], most: int) -> list[str]:
    """By size. Where there are too many to list, the largest and the smallest."""
    labels = sorted(counts, key=lambda label: -counts[label])
    return labels if len(labels) <= most else labels[: most // 2] + labels[-most // 2 :]


def outer_subgroups(found: Found, most: int) -> list[Found]:
    by_name = {group["name"]: group for group in found["subgroups"]["groups"]}
    shown = set(outer_classes({name: group["before"]["rows"] for name, group in by_name.items()}, most))
    return [group for name, group in by_name.items() if name in shown]


def rarest_classes(found: Found, most: int) -> list[str]:
    """Of two classes one is enough, since its share gives the other's."""
    counts = found["class_counts"]["before"]
    return sorted(counts, key=counts.get)[: 1 if len(counts) == 2 and task_of(found) != "multilabel" else most]


def task_of(found: Found) -> str:
    """A job that an earlier version stored does not say."""
    return found.get("task") or "classification"


def stratum_noun(found: Found) -> str:
    return {"classification": "class", "regression": "range", "multilabel": "label"}[task_of(found)]


def range_spans(found: Found) -> dict[str, str]:
    """By each range of a numeric target, its least and greatest value."""
    ranges = (found.get("relevance") or {}).get("ranges", [])
    ends = sorted({each[end] for each in ranges for end in ("low", "high")})
    nearest = min((b / 4 - a / 4 for a, b in pairwise(ends)), default=0)
    texts = {end: distinct_figures([end], min(nearest, abs(end) / 1000))[0] for end in ends}
    return {each["name"]: " to ".join(dict.fromkeys([texts[each["low"]], texts[each["high"]]])) for each in ranges}


def search_facts(found: Found) -> list[tuple[str, str]]:
    """Of an approximate search. With several, the lowest recall."""
    details = found.get("details", {})
    recalls = [each["search"]["recall"] for each in (details, *details.get("steps", [])) if "search" in each]
    return [("Neighbours that the search found", f"{min(recalls):.1%}")] if recalls else []


def imbalance_facts(found: Found) -> list[tuple[str, str]]:
    """The figures that suit the kind of target, with what they became."""
    if labels := found.get("labels"):
        titles = {"mean_ir": "MeanIR", "scumble": "SCUMBLE", "cardinality": "Labels in a row"}
        stages = [labels[when] for when in ("before", "after") if labels.get(when)]
        return [(title, " → ".join(figure(each[name]) for each in stages)) for name, title in titles.items()]
    if relevance := found.get("relevance"):
        rare = [each["name"] for each in relevance["ranges"] if each["rare"]]
        stages = [counts for counts in found["class_counts"].values() if counts]
        shares = [sum(counts.get(name, 0) for name in rare) / sum(counts.values()) for counts in stages]
        return [("Rows in the rare range", " → ".join(f"{share:.1%}" for share in shares))]
    mus = [figure(found[name]) for name in ("mu", "mu_after") if name in found]
    return [("Separability μ", " → ".join(mus))] if mus else []
