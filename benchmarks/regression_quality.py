"""Scores `auto` and the methods for a numeric target on outer test folds that they never saw.

    python -m benchmarks.regression_quality TABLE=TARGET [TABLE=TARGET ...]

The model is scikit-learn's boosted trees. φ is Ribeiro's, from the training rows' boxplot, and is written out here
with SciPy. Each figure is a share of the untouched table's.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.interpolate import CubicHermiteSpline
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold
from threadpoolctl import threadpool_limits

from benchmarks.auto_quality import OUTER_FOLDS, encoder
from benchmarks.quality import print_table, resampled

ENTRIES = ("relevance-weight", "random-under", "smoter", "smogn", "wercs", "auto")


def boxplot_relevance(y):
    """0 at the median, and 1 from the end of a whisker that has outliers beyond it."""
    first, median, third = np.quantile(y, [0.25, 0.5, 0.75])
    inside = y[(y >= first - 1.5 * (third - first)) & (y <= third + 1.5 * (third - first))]
    at, heights = [inside.min(), median, inside.max()], [y.min() < inside.min(), 0, y.max() > inside.max()]
    curve = CubicHermiteSpline(at, np.array(heights, float), np.zeros(3))
    return lambda values: curve(np.clip(values, at[0], at[-1]))


def measure(rows, target):
    features = rows.columns.drop(target)
    for seed, parts in enumerate(KFold(OUTER_FOLDS, shuffle=True, random_state=0).split(rows)):
        train, test = (rows.iloc[part] for part in parts)
        encode, phi = encoder().fit(train[features]).transform, boxplot_relevance(train[target])(test[target])
        for entry in ("none", *ENTRIES):
            fields = {"target": target, "task": "regression", "seed": seed}
            made, found = (train, {}) if entry == "none" else resampled(entry, train, **fields)
            model = HistGradientBoostingRegressor(random_state=seed)
            model.fit(encode(made[features]), made[target], sample_weight=made.get("_weight"))
            squares = (model.predict(encode(test[features])) - test[target]) ** 2
            print(target, entry, phi @ squares, found.get("params", {}).get("winner"), file=sys.stderr, flush=True)
            yield {"entry": entry, "SERA": phi @ squares, "Squared error": squares.sum()}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="+")
    shares = {}
    for path, _, target in (table.rpartition("=") for table in parser.parse_args().tables):
        sums = pd.DataFrame(measure(pd.read_csv(path), target)).groupby("entry", sort=False).sum()
        shares[Path(path).name.split(".")[0]] = (sums / sums.loc["none"]).drop("none")
    for metric in ("SERA", "Squared error"):
        table = pd.DataFrame({name: own[metric] for name, own in shares.items()})
        print_table(metric, ["Entry", *table.columns, "Mean"], table.assign(mean=table.mean(axis=1)).itertuples())


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
