"""Judges new rows with and without rules, on every table of a data folder's real/ and raw/:

    python -m benchmarks.new_rows FOLDER [--methods smote adasyn rose] [--tables NAME ...] [--rows N] [--models]

A table of over `--rows` rows is cut to a random sample of so many first, and at most 20,000 new rows are judged.
`--models` adds the AUC with which boosted trees tell new rows from real ones of their class (0.5 means that they
cannot), and the G-mean and PR-AUC of boosted trees on three held-out folds.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import average_precision_score, recall_score
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_score

import rebalance
from benchmarks.impossible import copies, impossible_rows

JUDGED = 20_000
PROVENANCE = ["_synthetic", "_source_row", "_neighbor_row"]
RAW_TARGETS = {
    "Dry_Bean_Dataset.xlsx": "Class",
    "Telco-Customer-Churn.csv": "Churn",
    "adult.data": "c15",
    "bank-full.csv": "y",
    "breast-cancer-wisconsin.data": "c11",
    "diabetes130.csv.gz": "readmitted",
    "diagnosis.data": "c8",
    "vehicle_fraud.csv.gz": "FraudFound_P",
}


def read(path, target, most):
    """The table as the product types it, without its identifiers."""
    result = rebalance.resample("class-weight", path, target=target, header=path.suffix != ".data")
    roles = {name: column.role for name, column in result.diagnostics.columns.items()}
    frame = result.table.select([name for name, role in roles.items() if role != "ignored"]).to_pandas()
    [target] = [name for name, role in roles.items() if role == "target"]
    frame = frame.rename(columns={target: "class"}).astype({"class": str})
    return frame.sample(most, random_state=0).reset_index(drop=True) if len(frame) > most else frame


def resampled(frame, method, rules):
    return rebalance.resample(method, frame, target="class", rules=rules, provenance=True).table.to_pandas()


def numbers(frame):
    frame = frame.drop(columns=["class", *PROVENANCE], errors="ignore")
    return np.column_stack([c if c.dtype.kind in "iuf" else pd.factorize(c, sort=True)[0] for _, c in frame.items()])


def trees():
    return HistGradientBoostingClassifier(max_iter=40, early_stopping=False, l2_regularization=1, random_state=0)


def tell(result):
    """In the grown class with the most real rows. A row and its children share a fold."""
    grown = result[result["class"].isin(result["class"][result["_synthetic"]])]
    own = grown[grown["class"] == grown["class"][~grown["_synthetic"]].mode()[0]].sample(frac=1, random_state=0)
    own = own.groupby("_synthetic").head(2000)
    folds = GroupKFold(3, shuffle=True, random_state=0).split(own, groups=own["_source_row"])
    return np.nanmean(cross_val_score(trees(), numbers(own), own["_synthetic"], cv=folds, scoring="roc_auc"))


def scores(frame, method, rules):
    """Of the smallest class of 20 rows or more, against the rest."""
    counts = frame["class"].value_counts()
    frame, found = frame.assign(**{"class": frame["class"] == counts[counts >= 20].index[-1]}), []
    for train, test in StratifiedKFold(3, shuffle=True, random_state=0).split(frame, frame["class"]):
        grown, held_out = resampled(frame.iloc[train], method, rules).drop(columns=PROVENANCE), frame.iloc[test]
        both = numbers(pd.concat([grown, held_out]))
        chances = trees().fit(both[: len(grown)], grown["class"]).predict_proba(both[len(grown) :])[:, 1]
        recalls = recall_score(held_out["class"], chances > 0.5, average=None)
        found.append((np.sqrt(recalls.prod()), average_precision_score(held_out["class"], chances)))
    return np.mean(found, axis=0)


def judged(frame, method, rules, models):
    result = resampled(frame, method, rules)
    real, new = (result[result["_synthetic"] == made].drop(columns=PROVENANCE) for made in (False, True))
    new = new.sample(min(len(new), JUDGED), random_state=0)
    broken, reasons = impossible_rows(real, new, "class")
    figures = [f"{broken.mean():.1%}", f"{copies(real, new).mean():.1%}"]
    if models:
        figures += [f"{value:.2f}" for value in (tell(result), *scores(frame, method, rules))]
    return figures, sorted(reasons.items(), key=lambda pair: -pair[1])[:4] if broken.mean() > 0.005 else []


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--methods", nargs="+", default=["smote", "adasyn", "rose"])
    parser.add_argument("--tables", nargs="+")
    parser.add_argument("--rows", type=int, default=10**9)
    parser.add_argument("--models", action="store_true")
    asked = parser.parse_args()
    paths = dict.fromkeys(sorted((asked.folder / "real").iterdir()), "class")
    paths |= {asked.folder / "raw" / name: target for name, target in RAW_TARGETS.items()}
    heads = ["Impossible", "Copies", *(["Told apart", "G-mean", "PR-AUC"] if asked.models else [])]
    print(f"Without rules → with them\n\n| Table | Method | {' | '.join(heads)} |\n{'|---' * (len(heads) + 2)}|")
    for path, target in paths.items():
        name = f"{path.parent.name}/{path.name.partition('.')[0]}"
        if asked.tables and name.partition("/")[2] not in asked.tables:
            continue
        frame = read(path, target, asked.rows)
        for method in asked.methods:
            (before, _), (after, left) = (judged(frame, method, rules, asked.models) for rules in ("none", None))
            cells = " | ".join(f"{one} → {other}" for one, other in zip(before, after, strict=True))
            print(f"| `{name}` | `{method}` | {cells} |" + (f" <!-- {left} -->" if left else ""), flush=True)


if __name__ == "__main__":
    main()
