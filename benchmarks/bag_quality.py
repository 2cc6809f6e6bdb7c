"""Scores bags and `importance-under` on outer test folds that they never saw, beside the usual ensembles.

    python -m benchmarks.bag_quality bags DATA_FOLDER
    python -m benchmarks.bag_quality importance TABLE=SHARE [TABLE=SHARE ...]

The tables are CSV files whose label column is `class`. Each becomes its rarest class of 20 rows or more against the
rest. SHARE is how much of the majority to keep. The model is LightGBM's own classifier with its defaults, and the folds
and the metrics are scikit-learn's and imbalanced-learn's.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from imblearn.ensemble import BalancedRandomForestClassifier, EasyEnsembleClassifier
from imblearn.metrics import geometric_mean_score
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.auto_quality import OUTER_FOLDS, encoder, load, sampled, tuned_threshold
from benchmarks.quality import print_table, resampled

PEERS = {
    "EasyEnsembleClassifier": EasyEnsembleClassifier,
    "BalancedRandomForestClassifier": BalancedRandomForestClassifier,
}
METRICS = ["g_mean", "pr_auc", "roc_auc"]


class Fold:
    """Each method gives the scores of the test rows, and where to cut them."""

    def __init__(self, train, test, seed, penalty):
        self.train, self.seed, self.penalty = train, seed, penalty
        self.encode = encoder().fit(train.drop(columns="class")).transform
        (self.x, self.y), (self.asked, self.true) = self.arrays(train), self.arrays(test)

    def arrays(self, rows):
        return self.encode(rows[self.train.columns.drop("class")]), rows["class"]

    def booster(self):
        return LGBMClassifier(reg_lambda=self.penalty, n_jobs=1, verbosity=-1)

    def scores(self, x, y, model=None):
        return (self.booster() if model is None else model).fit(x, y).predict_proba(self.asked)[:, 1]

    def random_rows(self, sizes="auto"):
        sampler = RandomUnderSampler(sampling_strategy=sizes, random_state=self.seed)
        return self.scores(*sampler.fit_resample(self.x, self.y)), 0.5

    def ours(self, method, **fields):
        rows, found = resampled(method, self.train, seed=self.seed, **fields)
        bags = [bag for _, bag in rows.groupby("_bag")] if "_bag" in rows else [rows]
        return np.mean([self.scores(*self.arrays(bag)) for bag in bags], axis=0), found.get("threshold") or 0.5

    def peers(self):
        return {name: (self.scores(self.x, self.y, peer(random_state=self.seed)), 0.5) for name, peer in PEERS.items()}


def bag_entries(fold):
    untouched = fold.scores(fold.x, fold.y)
    return {
        "Untouched": (untouched, 0.5),
        "Tuned threshold": (untouched, tuned_threshold(fold.booster(), fold.x, fold.y, fold.seed)),
        "Random undersampling": fold.random_rows(),
        **fold.peers(),
        "`auto`, ten bags": fold.ours("auto", bags=10),
    }


def importance_entries(fold, share):
    kept = round(share * (fold.y == 0).sum())
    return {
        "All rows": (fold.scores(fold.x, fold.y), 0.5),
        "Random rows": fold.random_rows({0: kept}),
        "`importance-under`": fold.ours("importance-under", counts={"0": kept}),
    }


def measure(name, rows, entries, penalty):
    folds = StratifiedKFold(OUTER_FOLDS, shuffle=True, random_state=0).split(rows, rows["class"])
    for seed, (train, test) in enumerate(folds):
        fold = Fold(rows.iloc[train], rows.iloc[test], seed, penalty)
        for entry, (scores, cut) in entries(fold).items():
            record = {
                "table": name,
                "entry": entry,
                "g_mean": float(geometric_mean_score(fold.true, scores > cut)),
                "pr_auc": float(average_precision_score(fold.true, scores)),
                "roc_auc": float(roc_auc_score(fold.true, scores)),
            }
            print(record, file=sys.stderr, flush=True)
            yield record


def report(records):
    by_table = pd.DataFrame(records).groupby(["entry", "table"], sort=False).mean()
    print_table("Means", ["Entry", *METRICS], by_table.groupby("entry", sort=False).mean().itertuples())
    for metric in METRICS[:2]:
        wide = by_table[metric].unstack("entry", sort=False)
        print_table(metric, ["Table", *wide.columns], wide.itertuples())
    return by_table["pr_auc"].groupby("entry").sum()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["bags", "importance"])
    parser.add_argument("tables", nargs="+")
    parser.add_argument("--rows", type=int, default=3_000, help="For bags, a larger table is sampled to about so many.")
    parser.add_argument("--penalty", type=float, default=0, help="LightGBM's reg_lambda.")
    arguments, records = parser.parse_args(), []
    if arguments.what == "bags":
        for path in sorted(Path(arguments.tables[0]).glob("*.csv*")):
            rows = sampled(load(path), arguments.rows)
            records += measure(path.name.split(".")[0], rows, bag_entries, arguments.penalty)
        report(records)
        return
    for path, _, share in (table.rpartition("=") for table in arguments.tables):
        entries = partial(importance_entries, share=float(share))
        records += measure(Path(path).name.split(".")[0], load(Path(path)), entries, arguments.penalty)
    sums = report(records)
    won = (sums["`importance-under`"] - sums["Random rows"]) / (sums["All rows"] - sums["Random rows"])
    print(f"\nimportance-under wins back {won:.0%} of the PR-AUC that random rows lose.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
