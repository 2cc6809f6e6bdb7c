"""Instance hardness threshold (Smith, Martinez and Giraud-Carrier, 2014): keep the majority rows that
a random forest is surest of.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from rebalance.core.plan import Plan
from rebalance.core.points import Floats, Ints
from rebalance.core.runtime import map_blocks
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import BagParams, Method, SizeParams
from rebalance.methods.under.cuts import cuts, keeping

# So many draws for each row leave half the rows unseen, as a forest's tree in five-fold cross-validation does.
DRAWS_PER_ROW = 0.7
MOST_DRAWS = 200_000


class InstanceHardnessParams(BagParams, SizeParams):
    trees: int = Field(100, ge=10, le=2000, description="Trees in the forest. About half of them judge each row.")


def instance_hardness(data: TrainingSet, params: InstanceHardnessParams) -> Plan:
    cutting = cuts(data, params)
    sureness = _sureness(data, params.trees, params.seed) if cutting else np.empty(0)
    picked, cutoffs = [], {}
    for cut in cutting:
        # Shuffled, since many rows tie at certainty and the table's order should not choose among them.
        rows = cut.rng.permutation(cut.rows)
        picked.append(rows[np.argsort(-sureness[rows], kind="stable")[: cut.final]])
        cutoffs[cut.name] = float(sureness[picked[-1][-1]])
    return Plan(keeping(data, cutting, picked), details={"cutoff_probability": cutoffs})


def _sureness(data: TrainingSet, trees: int, seed: int) -> Floats:
    """The probability of each row's own class, by the trees that never saw it.

    A RandomForestClassifier would hold all its trees, each with every class's share at every node, until the end.
    """
    points, largest = data.points(), float(np.finfo(np.float32).max)
    # Trees can part any categories by their codes, so there is no column for each level.
    # The codes are shuffled, since they count up in the table's order and a tree parts runs of them most easily.
    rng = np.random.default_rng(seed)
    codes = rng.permutation(points.codes.max(initial=0) + 1)[points.codes]
    table = np.hstack([np.clip(points.numbers, -largest, largest), codes], dtype=np.float32)
    labels = np.unique(data.labels, return_inverse=True)[1]
    total, judges = np.zeros(len(data)), np.zeros(len(data))
    judge = partial(_judge_unseen, np.asfortranarray(table), labels)
    for unseen, probabilities in map_blocks(judge, rng.spawn(trees), local=True):
        total[unseen] += probabilities
        judges[unseen] += 1
    return total / np.maximum(judges, 1)


def _judge_unseen(table: NDArray[np.float32], labels: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
    from sklearn.tree import DecisionTreeClassifier

    count = len(labels)
    draws = np.bincount(rng.integers(count, size=min(round(DRAWS_PER_ROW * count), MOST_DRAWS)), minlength=count)
    tree = DecisionTreeClassifier(max_features="sqrt", random_state=int(rng.integers(2**31)))
    tree.fit(table, labels, sample_weight=draws.astype(np.float64))
    unseen = np.flatnonzero(draws == 0)
    return unseen, tree.predict_proba(table[unseen])[np.arange(len(unseen)), labels[unseen]]


METHOD = Method(
    "instance-hardness",
    "under",
    "Keeps the majority rows that a random forest classifies most surely.",
    InstanceHardnessParams,
    instance_hardness,
    slow=True,
)
