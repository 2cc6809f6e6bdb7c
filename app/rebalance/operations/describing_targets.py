"""What the diagnostics say of a numeric target, of several labels and of subgroups, before and after."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from rebalance.core.label_sets import LabelSets
from rebalance.core.points import Floats
from rebalance.methods.subgroups import lacks_class
from rebalance.tables.frame import Frame
from rebalance.tables.targets.ranges import Ranges

HISTOGRAM_BINS = 30


def total_counts(frames: Sequence[Frame]) -> dict[str, int]:
    total = Counter[str]()
    for frame in frames:
        total.update(frame.counts())
    return {name: total[name] for name in frames[0].names if name in total}


def describe_target(frame: Frame, results: Sequence[Frame] = ()) -> dict[str, Any]:
    """The fields of a `TableReport` that only some requests have. `results` are the bags, of a resampling."""
    stages = {"before": [frame]} | ({"after": list(results)} if results else {})
    described: dict[str, Any] = {}
    if isinstance(frame.outcome, Ranges):
        described["relevance"] = _relevance(frame, frame.outcome, stages)
    if frame.task == "multilabel":
        described["labels"] = {
            stage: _balance(LabelSets.joined([each.label_sets for each in own])) for stage, own in stages.items()
        }
    if frame.subgroups:
        described["subgroups"] = _subgroups(frame.labelled(), stages)
    return described


def _relevance(frame: Frame, target: Ranges, stages: dict[str, list[Frame]]) -> dict[str, Any]:
    low, high = target.bounds[0][0], target.bounds[-1][1]
    edges = np.unique(np.linspace(low, high, HISTOGRAM_BINS + 1))
    heights = {
        stage: np.sum([np.histogram(each.amounts.values.clip(low, high), edges)[0] for each in own], axis=0).tolist()
        for stage, own in stages.items()
    }
    ranges = zip(frame.names, target.bounds, target.rare, strict=True)
    return {
        "source": target.phi.source,
        "points": list(map(list, target.phi.points)),
        "threshold": target.threshold,
        "ranges": [{"name": name, "low": low, "high": high, "rare": rare} for name, (low, high), rare in ranges],
        "histogram": {"edges": edges.tolist(), **heights},
    }


def _balance(sets: LabelSets) -> dict[str, Any]:
    return {
        "counts": sets.by_name(),
        "mean_ir": sets.mean_ir,
        "max_ir": float(sets.imbalance.max()),
        "scumble": sets.scumble,
        "cardinality": float(sets.counts.sum() / len(sets)),
        "label_sets": len(sets.distinct[0]),
    }


def _subgroups(frame: Frame, stages: dict[str, list[Frame]]) -> dict[str, Any]:
    assert frame.subgroups
    totals = {stage: np.sum([_totals(each) for each in own], axis=0) for stage, own in stages.items()}
    place, present = {name: i for i, name in enumerate(frame.subgroups.names)}, frame.counts()

    def balance(counts: Floats, weights: Floats) -> dict[str, Any]:
        own = [(i, name) for i, name in enumerate(frame.names) if name in present]
        rates = {name: float(weights[i] / (weights[-1] or 1)) for i, name in own}
        return {"rows": int(counts[-1]), "counts": {name: int(counts[i]) for i, name in own}, "rates": rates}

    groups = [
        {"name": name, "left_whole": lacks_class(frame, rows)}
        | {stage: balance(*own[:, place[name]]) for stage, own in totals.items()}
        for name, rows in frame.subgroups.rows().items()
    ]
    return {"by": list(frame.subgroups.columns), "groups": groups}


def _totals(frame: Frame) -> Floats:
    """(rows, weight) × subgroups × (each class or label, then all)."""
    frame = frame.labelled()
    assert frame.subgroups
    groups, width = frame.subgroups.of_row.astype(np.int64), len(frame.names) + 1
    size = len(frame.subgroups.names) * width
    rows, labels = frame.label_sets.members.nonzero() if frame.task == "multilabel" else (slice(None), frame.labels)
    totals = [
        np.bincount(groups[rows] * width + labels, None if weights is None else weights[rows], size)
        + np.bincount(groups * width + width - 1, weights, size)
        for weights in (None, frame.weights)
    ]
    return np.array(totals, np.float64).reshape(2, -1, width)
