"""How far the class priors put a model's probabilities right after resampling.

    python -m benchmarks.priors FILE [FILE ...]

Each figure is the mean corrected probability of held-out rows ÷ the true rate, so 1 is right.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.neighbors import KNeighborsClassifier
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from benchmarks.auto_quality import encoder, load
from benchmarks.quality import print_table, resampled

METHODS = ("none", "random-under", "random-over", "smote", "class-weight")
MODELS = {
    "logistic": lambda: LogisticRegression(max_iter=2000),
    "boosting": lambda: LGBMClassifier(reg_lambda=1, n_jobs=1, verbosity=-1),
    "forest": lambda: RandomForestClassifier(50, random_state=0),
    "knn": KNeighborsClassifier,
}


def ratios(path: Path):
    rows = load(path)
    train, test = train_test_split(rows, test_size=0.5, stratify=rows["class"], random_state=0)
    encode = encoder().fit(train.drop(columns="class")).transform
    for method in METHODS:
        own = train if method in ("none", "class-weight") else resampled(method, train)[0]
        weights = {"sample_weight": compute_sample_weight("balanced", own["class"])} if method == "class-weight" else {}
        true = train["class"].mean()
        trained = np.average(own["class"], weights=weights.get("sample_weight"))
        for name, make_model in MODELS.items():
            if name == "knn" and weights:
                continue
            model = make_model().fit(encode(own.drop(columns="class")), own["class"], **weights)
            scores = model.predict_proba(encode(test.drop(columns="class"))) * [
                (1 - true) / (1 - trained),
                true / trained,
            ]
            yield {"method": method, "model": name, "ratio": (scores[:, 1] / scores.sum(axis=1)).mean() / true}


if __name__ == "__main__":
    with threadpool_limits(1):
        found = pd.DataFrame(record for path in sys.argv[1:] for record in ratios(Path(path)))
    cells = found.groupby(["method", "model"], sort=False)["ratio"].agg(
        lambda each: f"{each.median():.2f} ({each.min():.2f}–{each.max():.2f})"
    )
    table = cells.unstack(sort=False).fillna("")
    print_table(
        "Corrected ÷ true rate: the median, and the range", ["Training rows", *table.columns], table.itertuples()
    )
