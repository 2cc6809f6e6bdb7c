"""Scores `auto` on outer test folds that it never saw, against a tuned threshold and the usual methods.

    python -m benchmarks.auto_quality DATA_FOLDER

The folder holds CSV files whose label column is `class`. Each becomes its rarest class of 20 rows or more against
the rest. The outer folds, the models the tuned threshold and the metrics are the libraries', not this project's.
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
from lightgbm import LGBMClassifier
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss, roc_auc_score, roc_curve
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from threadpoolctl import threadpool_limits

from benchmarks.quality import print_table, resampled

SIZEABLE, OUTER_FOLDS, INNER_FOLDS, FEWEST_SAMPLED = 20, 3, 3, 100
MODELS = {
    "boosting": lambda: LGBMClassifier(reg_lambda=1, n_jobs=1, verbosity=-1),
    "logistic": lambda: LogisticRegression(max_iter=2000),
}
REFERENCE = "imbalanced-learn SMOTE"
UNRESAMPLED = ("none", "threshold", "class-weight", REFERENCE)
ENTRIES = ("none", "kernel-undersample", *UNRESAMPLED[1:], "smote", "smote-enn", "random-under", "auto")
BY_SET = ("none", "threshold", "smote", "auto")
METRICS = ["g_mean", "pr_auc", "roc_auc", "brier"]


def load(path: Path) -> pd.DataFrame:
    rows = pd.read_csv(path)
    counts = rows["class"].value_counts()
    return rows.assign(**{"class": (rows["class"] == counts[counts >= SIZEABLE].idxmin()).astype(int)})


def sampled(rows: pd.DataFrame, most: int) -> pd.DataFrame:
    """With the same class shares, though a class keeps at least FEWEST_SAMPLED rows."""
    parts = (own for _, own in rows.groupby("class"))
    share = most / len(rows)
    return pd.concat(
        own.sample(min(len(own), max(FEWEST_SAMPLED, round(share * len(own)))), random_state=0) for own in parts
    ).sort_index()


def encoder() -> ColumnTransformer:
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    levels = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return ColumnTransformer([("numbers", numbers, make_column_selector(dtype_include="number"))], remainder=levels)


def tuned_threshold(model: Any, x: np.ndarray, y: pd.Series, seed: int) -> float:
    folds = StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=seed)
    alarms, found, cuts = roc_curve(y, cross_val_predict(model, x, y, cv=folds, method="predict_proba")[:, 1])
    return np.nextafter(cuts[(found * (1 - alarms)).argmax()], 0)


def score_entry(entry: str, train: pd.DataFrame, test: pd.DataFrame, seed: int) -> Iterator[dict[str, Any]]:
    """One record for each model. Nothing but the final prediction sees `test`."""
    encode = encoder().fit(train.drop(columns="class")).transform
    for name, make_model in MODELS.items():
        rows, found = (train, {}) if entry in UNRESAMPLED else resampled(entry, train, model=name, seed=seed)
        x, y, model = encode(rows.drop(columns="class")), rows["class"], make_model()
        if entry == REFERENCE:
            x, y = SMOTE(random_state=seed).fit_resample(x, y)
        model.fit(x, y, **({"sample_weight": compute_sample_weight("balanced", y)} if entry == "class-weight" else {}))
        asked, true = encode(test.drop(columns="class")), test["class"]
        scores = model.predict_proba(asked)[:, 1]
        cut = tuned_threshold(make_model(), x, y, seed) if entry == "threshold" else 0.5
        yield {
            "model": name,
            "g_mean": float(geometric_mean_score(true, scores > cut)),
            "pr_auc": average_precision_score(true, scores),
            "roc_auc": roc_auc_score(true, scores),
            "brier": brier_score_loss(true, scores),
        } | {f"promised {metric}": value for metric, value in (found.get("effect") or {}).get("after", {}).items()}


def measure(tables: dict[str, pd.DataFrame], entries: list[str], log: Path | None) -> pd.DataFrame:
    records = [json.loads(line) for line in log.read_text().splitlines()] if log and log.exists() else []
    done = {(record["set"], record["entry"], record["fold"]) for record in records}
    for entry in entries:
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
    for model, own in records.groupby("model"):
        by_set = own.groupby(["entry", "set"], sort=False).mean(numeric_only=True).drop(columns="fold")
        means = by_set.groupby("entry", sort=False).mean()
        print_table(f"Means with {model}", ["Entry", *means.columns], means.itertuples())
        gaps = (by_set[METRICS] - by_set.loc["threshold", METRICS]).groupby("entry", sort=False)
        leads = gaps.agg(lambda gap: f"{gap.mean():+.3f} ± {gap.sem():.3f}")
        print_table(f"Lead over the tuned threshold, with {model}", ["Entry", *METRICS], leads.itertuples())
        body = [
            [name, f"{len(rows):,}", f"{rows['class'].sum():,}"]
            + [by_set.loc[(entry, name), metric] for metric in METRICS[:2] for entry in BY_SET]
            for name, rows in tables.items()
        ]
        header = [f"{metric}: {entry}" for metric in METRICS[:2] for entry in BY_SET]
        print_table(f"By set, with {model}", ["Set", "Rows", "Minority", *header], body)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rows", type=int, default=6_000, help="A larger table is sampled down to about so many.")
    parser.add_argument("--log", type=Path, help="Keeps each score, so that a stopped run can go on.")
    arguments = parser.parse_args()
    loaded = ((path.name.split(".")[0], load(path)) for path in sorted(arguments.folder.glob("*.csv*")))
    tables = {name: sampled(rows, arguments.rows) for name, rows in loaded}
    with threadpool_limits(1):
        report(measure(tables, list(ENTRIES), arguments.log), tables)


if __name__ == "__main__":
    main()
