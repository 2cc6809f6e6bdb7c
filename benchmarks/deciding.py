"""Times `compare` and `auto` over HTTP against a plain scikit-learn loop: python -m benchmarks.deciding FILE [FILE ...]

Each table is its rarest class of 20 rows or more against the rest, cut to about 10,000 rows. The loop reads the same
file and fits the same LightGBM, on all cores, to five stratified folds. Its entries are those of ours that
imbalanced-learn has. So `compare` is sent just those. `auto` drops its weaker entries after a fold or two, but it also
tries others, measures the winner's effect and writes the table.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
from imblearn.metrics import geometric_mean_score
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder, StandardScaler

import rebalance
from benchmarks.auto_quality import load, sampled, tuned_threshold
from benchmarks.contenders import our_server
from benchmarks.peer_samplers import SAMPLERS
from benchmarks.quality import print_table
from benchmarks.workloads import TARGET, Workload

BASELINES, METHODS = ["none", "threshold", "class-weight"], ["random-under", "smote"]


def samplers_of(method: str, params: dict[str, Any]) -> list[Any] | None:
    """None if imbalanced-learn lacks one."""
    steps = [] if method in BASELINES else params.get("steps", [params | {"method": method}])
    if any(step["method"] not in SAMPLERS for step in steps):
        return None
    return [SAMPLERS[step["method"]](sampling_strategy=step.get("ratio", "auto")) for step in steps]


def scores(method: str, samplers: list[Any], train: pd.DataFrame, test: pd.DataFrame) -> list[float]:
    """A category is one column of codes, which is quicker than one-hot."""
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    codes = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-1)
    encoder = make_column_transformer((numbers, make_column_selector(dtype_include="number")), remainder=codes)
    x, y, true = encoder.fit_transform(train.drop(columns=TARGET)), train[TARGET], test[TARGET]
    for sampler in samplers:
        x, y = sampler.fit_resample(x, y)
    weights = "balanced" if method == "class-weight" else None
    model = LGBMClassifier(reg_lambda=1, class_weight=weights, n_jobs=-1, verbosity=-1)
    cut = tuned_threshold(model, x, y, 0) if method == "threshold" else 0.5
    found = model.fit(x, y).predict_proba(encoder.transform(test.drop(columns=TARGET)))[:, 1]
    return [geometric_mean_score(true, found > cut), roc_auc_score(true, found), average_precision_score(true, found)]


def plain_loop(source: Path, entries: list[tuple[str, dict[str, Any]]]) -> float:
    started, rows = time.perf_counter(), pd.read_parquet(source)
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(rows, rows[TARGET]):
        for method, params in entries:
            if (samplers := samplers_of(method, params)) is not None:
                scores(method, samplers, rows.iloc[train], rows.iloc[test])
    return time.perf_counter() - started


def race(call: Callable[[Workload, Path, float], float], source: Path) -> list[str]:
    def ours(operation: str, **fields: Any) -> float:
        return call(Workload("", operation, None, fields=fields), source, 600)

    tried = rebalance.resample("auto", source, target=TARGET).diagnostics.details["leaderboard"]
    compared = [(name, {}) for name in BASELINES + METHODS]
    searched = [(entry["method"], entry["params"]) for entry in tried]
    ours("auto", budget=24, folds=2), plain_loop(source, compared[-1:])  # to warm both
    cells = [f"{ours('diagnose'):.2f}", f"{ours('compare'):.2f}"]
    for seconds, entries in ((ours("compare", methods=METHODS), compared), (ours("auto"), searched)):
        theirs = plain_loop(source, entries)
        cells += [f"{seconds:.2f}", f"{theirs:.2f}", f"{theirs / seconds:.1f}×"]
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", type=Path, nargs="+", help="CSV files whose label column is `class`.")
    parser.add_argument("--rows", type=int, default=10_000)
    arguments, body = parser.parse_args(), []
    with our_server() as server, tempfile.TemporaryDirectory() as folder:
        for path in arguments.files:
            rows, source = sampled(load(path), arguments.rows), Path(folder, "table.parquet")
            rows.to_parquet(source, index=False)
            body.append([path.name.partition(".")[0], f"{len(rows):,}", *race(server.call, source)])
    raced = [cell for name in ("`compare`, the loop's entries", "`auto`") for cell in (name, "Loop", "Ratio")]
    print_table("Seconds", ["Table", "Rows", "`diagnose`", "`compare`", *raced], body)


if __name__ == "__main__":
    main()
