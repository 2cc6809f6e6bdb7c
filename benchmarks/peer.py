"""What a team would write instead of this service: FastAPI around pandas and imbalanced-learn.

As a script it is the peer of the command: python -m benchmarks.peer METHOD INPUT OUTPUT
"""

import io
import sys
from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from imblearn.over_sampling import SMOTENC
from sklearn.metrics.pairwise import pairwise_kernels

from benchmarks.peer_samplers import SAMPLERS

TARGET = "class"


def kernel_undersample(x, y, epsilon=0.5):
    """scikit-learn's pairwise kernels over the 186 distinct candidates of the default grid."""
    scaled = (2 * (x - x.min()) / (x.max() - x.min()) - 1).to_numpy()
    minority = (y == y.value_counts().idxmin()).to_numpy()
    means = np.column_stack([~minority / (~minority).sum(), minority / minority.sum()])
    grid = [{"metric": "linear"}, *({"metric": "rbf", "gamma": 2.0**p} for p in range(-10, 11))]
    grid += [{"metric": "poly", "gamma": 1, "coef0": 2.0**p, "degree": d} for p in range(-20, 21) for d in (2, 3, 4, 5)]

    def measure(kernel):
        gram = pairwise_kernels(scaled, **kernel)
        to_class = gram @ means
        between = means.T @ to_class
        distances = np.sqrt(np.maximum(gram.diagonal()[:, None] - 2 * to_class + between.diagonal(), 0))
        apart = np.sqrt(max(between.trace() - 2 * between[0, 1], 0))
        return apart / (distances * means).sum(), distances[:, 1]

    distances = max(map(measure, grid), key=lambda measured: measured[0])[1]
    nearest = np.flatnonzero(~minority)[np.argsort(distances[~minority])]
    dropped = x.index[nearest[: round(epsilon * (len(y) - 2 * minority.sum()))]]
    return x.drop(dropped), y.drop(dropped)


def resample(method, frame):
    x, y = frame.drop(columns=TARGET), frame[TARGET]
    text = list(x.select_dtypes(exclude="number"))
    if method == "kernel-undersample":
        x, y = kernel_undersample(x, y)
    elif method in ("smote", "smote-nc") and text:
        x, y = SMOTENC(text, random_state=0).fit_resample(x.fillna(dict.fromkeys(text, "?")), y)
    else:
        x, y = SAMPLERS[method]().fit_resample(x, y)
    return x.assign(**{TARGET: y})


def read(source, suffix):
    return {".csv": pd.read_csv, ".parquet": pd.read_parquet, ".xlsx": pd.read_excel}[suffix](source)


def resample_file(method, source, suffix):
    result, sink = resample(method, read(source, suffix)), io.BytesIO()
    {".csv": result.to_csv, ".parquet": result.to_parquet, ".xlsx": result.to_excel}[suffix](sink, index=False)
    return sink.getvalue()


def make_app():
    from fastapi import FastAPI, File, Response, UploadFile

    app = FastAPI()

    @app.post("/v1/resample/{method}")
    def post(method: str, file: Annotated[UploadFile, File()]):
        return Response(resample_file(method, file.file, Path(file.filename).suffix))

    return app


if __name__ == "__main__":
    name, source, result = sys.argv[1:]
    Path(result).write_bytes(resample_file(name, source, Path(source).suffix))
