"""Repeats the experiment of Ding Fuli and Sun Limin's article on kernel-selected undersampling.

    python -m benchmarks.article DATA_FOLDER

The folder holds the six UCI sets as CSV files of numbers, with the label in `class`. On each of ten random 80/20
splits, the kernel and ε are chosen on the training part alone, and all five SVMs (C = 1) use that kernel.
"""

import argparse
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from imblearn.metrics import geometric_mean_score
from sklearn.metrics import accuracy_score
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from benchmarks.quality import print_table, resampled

SPLITS = 10
# Each set's file, and its minority. Of more than two classes, the first is set against the rest.
SETS = {
    "Iris": ("iris.csv", "Iris-setosa"),
    "Wine": ("wine.csv", "1"),
    "Breast": ("breast.csv", "4"),
    "Pima": ("pima.csv", "1"),
    "German": ("german_numeric.csv", "2"),
    "CMC": ("cmc.csv", "1"),
}
OURS = "Kernel undersampling"
EPSILONS = [step / 10 for step in range(11)]


def svm_scores(
    train: pd.DataFrame, test: pd.DataFrame, diagnostics: dict[str, Any], class_weight: str | None = None
) -> dict[str, float]:
    """Built from the diagnostics alone, as a user would."""
    columns = pd.DataFrame({name: column for name, column in diagnostics["columns"].items() if "center" in column})
    x, asked = (
        ((rows[columns.columns] - columns.loc["center"]) / columns.loc["scale"]).to_numpy(float)
        for rows in (train, test)
    )
    kernel = {key: value for key, value in diagnostics["kernel"].items() if key != "normalizer"}
    name = kernel.pop("name")
    gram, test_gram = (pairwise_kernels(rows, x, metric=name, **kernel) for rows in (x, asked))
    normalizer = gram.diagonal().mean() - gram.mean()  # The training rows' total variance in feature space.
    svm = SVC(kernel="precomputed", class_weight=class_weight).fit(gram / normalizer, train["class"])
    predicted = svm.predict(test_gram / normalizer)
    return {
        "G-mean": geometric_mean_score(test["class"], predicted),
        "Accuracy": accuracy_score(test["class"], predicted),
    }


def one_split(rows: pd.DataFrame, seed: int, model: str) -> tuple[dict[str, dict[str, float]], dict[str, Any]]:
    """Each method's scores, and what was chosen."""
    train, test = train_test_split(rows, test_size=0.2, stratify=rows["class"], random_state=seed)
    undersampled, found = resampled("kernel-undersample", train, minority="1", model=model, seed=seed)
    scores = {
        "Nothing": svm_scores(train, test, found),
        "Random undersampling": svm_scores(resampled("random-under", train, seed=seed)[0], test, found),
        "Tomek links": svm_scores(resampled("tomek", train, scale="range")[0], test, found),
        "Class weights": svm_scores(train, test, found, "balanced"),
        OURS: svm_scores(undersampled, test, found),
    }
    grid = [{key: value for key, value in found["kernel"].items() if key != "normalizer"}]
    chosen = {"kernel": found["kernel"]["name"], "mu": found["mu"], "epsilon": found["params"]["epsilon"]}
    for epsilon in EPSILONS:
        fixed, _ = resampled("kernel-undersample", train, minority="1", epsilon=epsilon, kernel_grid=grid)
        chosen[epsilon] = svm_scores(fixed, test, found)["G-mean"]
    return scores, chosen


def report(scores: pd.DataFrame, choices: pd.DataFrame) -> None:
    for metric in ("G-mean", "Accuracy"):
        table = scores.pivot_table(metric, ["set", "split"], "method", sort=False)
        means, spreads = table.groupby("set", sort=False).mean(), table.groupby("set", sort=False).std()
        body = [
            [name, *(f"{mean:.3f} ± {std:.3f}" for mean, std in zip(means.loc[name], spreads.loc[name], strict=True))]
            for name in SETS
        ]
        print_table(metric, ["Set", *table.columns], [*body, ["**Mean**", *means.mean()]])

    by_set = choices.groupby("set", sort=False)
    on_test = by_set[EPSILONS].mean()
    table = pd.DataFrame(
        {
            "Kernel": by_set["kernel"].agg(
                lambda names: ", ".join(f"{k} ×{n}" for k, n in names.value_counts().items())
            ),
            "μ": by_set["mu"].mean(),
            "ε chosen in training": by_set["epsilon"].mean(),
            "ε best on the test parts": on_test.idxmax(axis=1).astype(float),
            "G-mean at that ε": on_test.max(axis=1),
        }
    )
    correlations = [float(np.corrcoef(table["μ"], table[name])[0, 1]) for name in table.columns[2:4]]
    last_rows = [
        ["**Correlation with μ**", "", "", *correlations, ""],
        ["**Mean**", "", "", "", "", table.iloc[:, -1].mean()],
    ]
    print_table("μ against ε", ["Set", *table.columns], [*table.itertuples(), *last_rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="logistic", help="The kind of model that ε is chosen for.")
    arguments, scores, choices = parser.parse_args(), [], []
    for name, (file, minority) in SETS.items():
        rows = pd.read_csv(arguments.folder / file)
        rows["class"] = (rows["class"].astype(str) == minority).astype(int)
        for split in range(SPLITS):
            with threadpool_limits(1):
                by_method, chosen = one_split(rows, split, arguments.model)
            scores += [{"set": name, "split": split, "method": method} | own for method, own in by_method.items()]
            choices.append({"set": name} | chosen)
    report(pd.DataFrame(scores), pd.DataFrame(choices))


if __name__ == "__main__":
    main()
