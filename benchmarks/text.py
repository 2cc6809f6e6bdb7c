"""Text and embeddings on BANKING77, for docs/evidence.md.

    python -m benchmarks.text ngrams FOLDER             # compare, against TF-IDF with logistic regression
    python -m benchmarks.text embeddings FOLDER VECTORS # SMOTE and thin, against random sampling of the same size

FOLDER holds banking77_train.csv.gz and banking77_test.csv.gz. VECTORS holds banking77_train.npy and
banking77_test.npy, a row for each text.
"""

import argparse
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, balanced_accuracy_score
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import rebalance

RARE_ROWS, INTENTS, REPEATED = 20, 20, 30


def read(folder, part):
    options = csv.ParseOptions(newlines_in_values=True)
    table = csv.read_csv(folder / f"banking77_{part}.csv.gz", parse_options=options)
    return np.array(table["text"].to_pylist(), object), np.array(table["category"].to_pylist())


def ngrams(folder, tasks):
    texts, intents = read(folder, "train")
    names = np.unique(intents)
    targets = {name: intents == name for name in names[::19]} | {"all": intents}
    for name in tasks or targets:
        y, folds = targets[name], StratifiedKFold(5, shuffle=True, random_state=0)
        pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(max_iter=1000))
        theirs = cross_val_score(pipeline, texts, y, cv=folds, scoring="roc_auc_ovr").mean()
        table = pa.table({"text": texts, "y": y})
        results = rebalance.compare(table, target="y", model="logistic", methods=["none"]).as_json()["results"]
        ours = next(each for each in results if each["method"] == "none")["scores"]["roc_auc"]["mean"]
        print(f"| {name} | {ours:.4f} | {theirs:.4f} |", flush=True)


def scores(vectors, y, test, truth, method, **fields):
    if method:
        table = pa.table({"v": pa.FixedSizeListArray.from_arrays(vectors.ravel(), vectors.shape[1]), "y": y})
        made = pa.table(rebalance.resample(method, table, target="y", **fields).table)
        vectors = made["v"].combine_chunks().flatten().to_numpy().reshape(len(made), -1)
        y = made["y"].to_numpy()
    found = LogisticRegression(C=10, max_iter=1000).fit(vectors, y).predict_proba(test)[:, 1]
    return average_precision_score(truth, found), balanced_accuracy_score(truth, found > 0.5)


def embeddings(folder, stored, rows):
    """One intent is cut to a few rows, and set against a sample of all the others."""
    (_, intents), (_, tested) = (read(folder, part) for part in ("train", "test"))
    train, test = (np.load(stored / f"banking77_{part}.npy") for part in ("train", "test"))
    found = {}
    for seed, name in enumerate(np.random.default_rng(0).choice(np.unique(intents), INTENTS, replace=False)):
        rng = np.random.default_rng(seed)
        rare = rng.choice(np.flatnonzero(intents == name), RARE_ROWS, replace=False)
        others = rng.choice(np.flatnonzero(intents != name), rows, replace=False)
        # As in a flood of one complaint: half of the majority is copies of a few of its texts.
        flooded = np.concatenate([others[: rows // 2], rng.choice(others[:REPEATED], rows // 2)])
        plans = [("as it is", others, method, {}) for method in (None, "random-over", "smote")]
        for majority, own in (("as it is", others), ("flooded", flooded)):
            plans += [(majority, own, method, {"ratio": r}) for r in (0.1, 1) for method in ("random-under", "thin")]
        for majority, own, method, fields in plans:
            y = np.repeat([1, 0], [len(rare), len(own)])
            result = scores(train[np.concatenate([rare, own])], y, test, tested == name, method, seed=seed, **fields)
            found.setdefault((majority, fields.get("ratio", 1), method), []).append(result)
    for (majority, ratio, method), results in found.items():
        cells = [f"{mean:.3f}" for mean in np.mean(results, axis=0)]
        if rival := {"smote": "random-over", "thin": "random-under"}.get(method):
            gains = np.subtract(results, found[majority, ratio, rival])
            errors = gains.std(axis=0, ddof=1) / np.sqrt(len(gains))
            cells = [f"{c} ({g:+.3f} ± {e:.3f})" for c, g, e in zip(cells, gains.mean(axis=0), errors, strict=True)]
        print(f"| {majority} | {method or 'none'} | {ratio if method else ''} | {' | '.join(cells)} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["ngrams", "embeddings"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("vectors", type=Path, nargs="?")
    parser.add_argument("--tasks", nargs="*", help="for ngrams: intents, or all")
    parser.add_argument("--rows", type=int, default=2000, help="for embeddings: the majority's size")
    asked = parser.parse_args()
    if asked.what == "ngrams":
        ngrams(asked.folder, asked.tasks)
    else:
        embeddings(asked.folder, asked.vectors, asked.rows)
