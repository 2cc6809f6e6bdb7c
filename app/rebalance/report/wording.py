"""Figures and settings as people read them, in the report and in the terminal."""

import json
from typing import Any

from rebalance.core.metrics import LOWER_IS_BETTER

COMPARED_METRICS = ("g_mean", "roc_auc", "pr_auc", "f1")


def figure(value: float | str | None) -> str:
    """JSON spells an infinite value as text."""
    if not isinstance(value, int | float):
        return value or "–"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3f}" if abs(value) >= 0.001 else f"{value:.2g}"


def with_spread(score: dict[str, float]) -> str:
    return f"{score['mean']:.3f} ± {score['std']:.3f}"


def effect_rows(effect: dict[str, Any]) -> list[tuple[str, str, str, str]]:
    """Each metric, before and after, and which way it went."""
    rows = []
    for name, before in effect["before"].items():
        after = effect["after"][name]
        verdict = "better" if (after < before) == (name in LOWER_IS_BETTER) else "worse"
        rows.append((name, figure(before), figure(after), "same" if figure(before) == figure(after) else verdict))
    return rows


def settings(values: dict[str, Any]) -> str:
    return ", ".join(f"{name}={_setting(value)}" for name, value in values.items() if value is not None)


def _setting(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    return cut(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False), 200)


def cut(text: str, limit: int = 60) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"


def outer_classes(counts: dict[str, int], most: int) -> list[str]:
    """By size. Where there are too many to list, the largest and the smallest."""
    labels = sorted(counts, key=lambda label: -counts[label])
    return labels if len(labels) <= most else labels[: most // 2] + labels[-most // 2 :]
