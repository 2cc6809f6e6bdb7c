"""Scores `auto` on outer test folds that it never saw, against imbalanced-learn's SMOTE and every default method.

    python -m benchmarks.auto_quality DATA_FOLDER

The folder holds CSV files whose label column is `class`. Each becomes its rarest class of 20 rows or more against
the rest. The outer folds, the models and the G-mean are scikit-learn's and imbalanced-learn's, not this project's.
"""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from imblearn.over_sampling import SMOTE
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from benchmarks.quality import print_table, resampled
from rebalance.errors import InvalidInputError
from rebalance.methods import METHODS

SIZEABLE, OUTER_FOLDS = 20, 3
MODELS = {
    "boosting": lambda: HistGradientBoostingClassifier(random_state=0),
    "logistic": lambda: LogisticRegression(max_iter=2000),
}
DEFAULT_METHODS = [name for name in METHODS if name != "chain"]
REFERENCE = "imbalanced-learn SMOTE"


def load(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path)
    counts = rows["class"].value_counts()
    return rows.assign(**{"class": (rows["class"] == counts[counts >= SIZEABLE].idxmin()).astype(int)})


def encoder() -> ColumnTransformer:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=levels)


def score_entry(entry: str, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> Iterator[dict[str, Any]]:
    """One record for each model. Nothing but the final prediction sees `test`."""
    encode = encoder().fit(train.drop(columns="class")).transform
    rows, winner = train, None
    if entry in DEFAULT_METHODS:
        try:
            rows, _ = resampled(entry, train, seed=seed)
        except InvalidInputError as error:  # Such as a method for categories, on a table with none.
            print(f"{entry} does not apply: {error}", file=sys.stderr)
            return
    for name, make_model in MODELS.items():
        if entry == "auto":
            rows, diagnostics = resampled("auto", train, model=name, seed=seed)
            winner = diagnostics["details"]["winner"]["title"]
        x, y = encode(rows.drop(columns="class")), rows["class"]
        if entry == REFERENCE:
            x, y = SMOTE(random_state=seed).fit_resample(x, y)
        weights = compute_sample_weight("balanced", y) if entry == "class-weight" else None
        scores = make_model().fit(x, y, sample_weight=weights).predict_proba(encode(test.drop(columns="class")))[:, 1]
        predicted = (scores > (y.mean() if entry == "threshold" else 0.5)).astype(int)
        yield {"model": name, "g_mean": float(geometric_mean_score(test["class"], predicted)), "winner": winner}


def measure(tables: dict[str, pd.DataFrame], methods: list[str], log: Path | None) -> pd.DataFrame:
    records = [json.loads(line) for line in log.read_text().splitlines()] if log and log.exists() else []
    done = {(record["set"], record["entry"], record["fold"]) for record in records}
    for entry in ("none", REFERENCE, "auto", "threshold", *methods):
        for name, rows in tables.items():
            print(entry, name, file=sys.stderr)
            folds = StratifiedKFold(OUTER_FOLDS, shuffle=True, random_state=0).split(rows, rows["class"])
            for fold, (train, test) in enumerate(folds):
                if (name, entry, fold) not in done:
                    scored = score_entry(entry, rows.iloc[train], rows.iloc[test], seed=fold)
                    records += [{"set": name, "entry": entry, "fold": fold} | record for record in scored]
            if log:
                log.write_text("".join(json.dumps(record) + "\n" for record in records))
    return pd.DataFrame(records)


def report(records: pd.DataFrame, tables: dict[str, pd.DataFrame]) -> None:
    means = {}
    for model, own in records.groupby("model"):
        scores = own.pivot_table("g_mean", "set", "entry").dropna(axis=1)
        means[model] = scores.mean()
        best = means[model][scores.columns.intersection(DEFAULT_METHODS)].idxmax()
        shown = ["none", "threshold", REFERENCE, best, "auto"]
        gaps = {"auto − SMOTE": scores["auto"] - scores[REFERENCE], f"auto − {best}": scores["auto"] - scores[best]}
        body = [
            [name, f"{len(rows):,}", f"{rows['class'].sum():,}", *scores.loc[name, shown]]
            + [f"{gap[name]:+.3f}" for gap in gaps.values()]
            for name, rows in tables.items()
        ]
        errors = [f"{gap.mean():+.3f} ± {gap.std() / np.sqrt(len(gap)):.3f}" for gap in gaps.values()]
        body.append(["**Mean**", "", "", *means[model][shown], *errors])
        print_table(f"G-mean with {model}", ["Set", "Rows", "Minority", *shown, *gaps], body)

    every = pd.DataFrame(means).sort_values("boosting", ascending=False)
    print_table("Mean G-mean of every entry", ["Entry", *every.columns], every.itertuples())
    chosen = pd.crosstab(records["winner"], records["model"]).sort_values("boosting", ascending=False)
    print_table("How often auto chose each", ["Winner", *chosen.columns], chosen.itertuples())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, nargs=2, default=[0, 12_000], help="The least and most rows of a table.")
    parser.add_argument("--methods", nargs="+", default=DEFAULT_METHODS, help="The default methods to score.")
    parser.add_argument("--log", type=Path, help="Keeps each score, so that a stopped run can go on.")
    arguments = parser.parse_args()
    loaded = ((path.name.split(".")[0], load(path)) for path in sorted(arguments.folder.glob("*.csv*")))
    tables = {name: rows for name, rows in loaded if arguments.rows[0] <= len(rows) <= arguments.rows[1]}
    with threadpool_limits(1):
        report(measure(tables, arguments.methods, arguments.log), tables)


if __name__ == "__main__":
    main()
