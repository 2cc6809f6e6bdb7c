"""What to try for a numeric target, for several labels and for subgroups. Rules of thumb, the most important first."""

import numpy as np

from rebalance.core.label_sets import LabelSets
from rebalance.core.strata import SIZEABLE
from rebalance.errors import listed, shown
from rebalance.evaluation.diagnose import FEW_ROWS, MILD_IMBALANCE
from rebalance.tables.frame import Frame
from rebalance.tables.targets.ranges import Ranges

# From this SCUMBLE on, resampling does little (Charte, Rivera, del Jesus and Herrera, 2019).
ENTANGLED = 0.1
# The four-fifths rule.
EVEN_RATES = 0.8
MEASURE = "Split before you resample (test_size does). To measure what helps your model, use compare or auto."


def advise_on_amounts(frame: Frame) -> list[str]:
    assert isinstance(frame.outcome, Ranges)
    ranges = zip(frame.outcome.bounds, frame.outcome.rare, frame.strata.counts.tolist(), strict=True)
    rare = {f"{low:g} to {high:g}": count for (low, high), is_rare, count in ranges if is_rare}
    rows = sum(rare.values())
    advice = [
        f"{rows:,} rows ({rows / frame.strata.counts.sum():.1%}) have a rare {shown(frame.target)}: "
        f"{' and '.join(rare)}. If other values matter to you, send relevance or relevance_points.",
        "Squared error hardly notices them, so judge a model by SERA and by its error on the rare range.",
        "First try relevance-weight, or wercs if your model takes no weights. Both trade error on the usual values "
        "for less on the rare ones.",
    ]
    if rows < FEW_ROWS:
        advice.append(f"With {rows} rare rows, any score is noisy: compare with repeats=5.")
    return [*advice, MEASURE]


def advise_on_labels(sets: LabelSets) -> list[str]:
    if sets.mean_ir < MILD_IMBALANCE:
        advice = [f"The labels are close to even (MeanIR {sets.mean_ir:.1f}), so resampling is unlikely to help much."]
    else:
        rare = listed((sets.names[label] for label in np.flatnonzero(sets.imbalance > sets.mean_ir)), 5)
        advice = [
            f"MeanIR is {sets.mean_ir:,.1f}, and the rarest labels are {rare or 'all alike'}. Micro averages hide "
            "them, so judge a model by macro F1 or PR AUC. First try random-over, or a threshold for each label."
        ]
    if sets.scumble > ENTANGLED:
        advice.append(
            f"Rare labels share their rows with common ones (SCUMBLE {sets.scumble:.2f}), so no choice of rows can "
            "even them. Weigh each label's own model too: class-weight gives label_weights."
        )
    if strays := [name for name, count in sets.by_name().items() if 0 < count < SIZEABLE]:
        advice.append(f"Too rare to learn, with under {SIZEABLE} rows each: {listed(strays)}. Merge or drop them.")
    return [*advice, MEASURE]


def advise_on_subgroups(frame: Frame) -> list[str]:
    frame = frame.labelled()
    if not frame.subgroups:
        return []
    minority = frame.strata.smallest(warn_of_strays=False)
    rates = {name: float(np.mean(frame.labels[rows] == minority)) for name, rows in frame.subgroups.rows().items()}
    low, high = min(rates, key=rates.__getitem__), max(rates, key=rates.__getitem__)
    if rates[low] >= EVEN_RATES * rates[high]:
        return []
    return [
        f"{shown(frame.names[minority])} is {rates[high]:.1%} of {shown(high)} and {rates[low]:.1%} of {shown(low)}. "
        "Resampling without by can widen that gap. With by each subgroup is evened, and reweighing closes the gap "
        "while it keeps the classes' shares."
    ]
