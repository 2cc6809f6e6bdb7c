"""The tables that are timed. Public ones come from a data folder; without it, look-alikes are generated."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

TARGET = "class"
OPERATIONS = ("diagnose", "compare", "threshold", "calibrate")


@dataclass(frozen=True)
class Workload:
    name: str
    method: str
    table: Callable[[], pd.DataFrame]
    suffix: str = ".parquet"
    goal: float | None = None  # Over HTTP. Without one: 2× where the peer takes 0.05 s or more, and never slower.
    fields: dict = field(default_factory=dict)
    clients: int = 1
    doors: tuple[str, ...] = ("http", "command", "call")

    @property
    def operation(self) -> str:
        return self.method if self.method in OPERATIONS else f"resample/{self.method}"

    @property
    def has_peer(self) -> bool:
        from benchmarks.peer_samplers import SAMPLERS

        return self.method in (*SAMPLERS, "kernel-undersample")

    def save(self, folder: Path, name: str = "table") -> Path:
        frame, path = self.table(), folder / (name + self.suffix)
        {".csv": frame.to_csv, ".parquet": frame.to_parquet, ".xlsx": frame.to_excel}[self.suffix](path, index=False)
        return path


def generated(sizes, numeric, categories=0, levels=12, decimals=None, missing=0.0, distinct=None):
    """Overlapping Gaussian classes, in random order."""
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(len(sizes)), sizes))
    numbers = rng.normal(size=(distinct or len(labels), numeric))
    numbers = numbers[rng.integers(distinct, size=len(labels))] if distinct else numbers
    numbers += rng.normal(size=(len(sizes), numeric))[labels] * 1.5 / np.sqrt(numeric)
    numbers = numbers if decimals is None else numbers.round(decimals)
    numbers[rng.random(numbers.shape) < missing] = np.nan
    words = np.array([f"level {i}" for i in range(levels)])
    text = {f"kind{i}": words[(rng.zipf(1.2, len(labels)) + labels) % levels] for i in range(categories)}
    return pd.DataFrame({f"x{i}": numbers[:, i] for i in range(numeric)} | text | {TARGET: labels})


LOOK_ALIKES = {
    "creditcard_fraud": partial(generated, (284_315, 492), 30, decimals=4),
    "adult": partial(generated, (37_155, 11_687), 6, 8, decimals=0),
    "phoneme": partial(generated, (3_818, 1_586), 5, decimals=3),
    "pima": partial(generated, (500, 268), 8, decimals=1),
}


def public(data: Path | None, name: str) -> Callable[[], pd.DataFrame]:
    return LOOK_ALIKES[name] if data is None else partial(pd.read_csv, next(data.rglob(f"{name}.csv*")))


def headline(data: Path | None) -> Iterator[Workload]:
    fraud = public(data, "creditcard_fraud")
    yield Workload("creditcard_fraud, Parquet", "smote", fraud, goal=2)
    yield Workload("creditcard_fraud, CSV", "smote", fraud, ".csv", goal=10)
    yield Workload("minority of 50,000 × 30", "smote", partial(generated, (100_000, 50_000), 30), goal=4)
    yield Workload("adult, mixed types", "smote", public(data, "adult"), goal=30)
    yield Workload(
        "phoneme, 186 kernels",
        "kernel-undersample",
        public(data, "phoneme"),
        ".csv",
        200,
        {"epsilon": 0.5},
        doors=("http",),
    )
    yield Workload("creditcard_fraud", "tomek", fraud, goal=100, doors=("http",))
    yield Workload("creditcard_fraud", "enn", fraud, goal=40, doors=("http",))
    yield Workload("pima as CSV, 8 clients", "smote", public(data, "pima"), ".csv", goal=2, clients=8, doors=("http",))
    yield Workload("pima as CSV", "smote", public(data, "pima"), ".csv", doors=("command", "call"))


def needed_fields(method: str) -> dict:
    steps = [{"method": "random-under", "ratio": 0.5}, {"method": "smote"}]
    scores = {"score": ["x0"], "positive": "1"}
    return {
        "chain": {"steps": steps},
        "kernel-undersample": {"epsilon": 0.5},
        "threshold": scores,
        "calibrate": scores,
    }.get(method, {})


SHAPES = [
    Workload("200 × 10", "", partial(generated, (180, 20), 10, decimals=2)),
    Workload("20,000 × 20", "", partial(generated, (18_000, 2_000), 20)),
    Workload("2 million × 10", "", partial(generated, (1_980_000, 20_000), 10)),
    Workload("100,000 × 3", "", partial(generated, (90_000, 10_000), 3)),
    Workload("3,000 × 2,000", "", partial(generated, (2_700, 300), 2_000)),
    Workload("50 classes", "", partial(generated, (2_000, *range(100, 590, 10)), 20)),
    Workload("nearly balanced", "", partial(generated, (10_500, 9_500), 20)),
    Workload("mostly duplicates", "", partial(generated, (45_000, 5_000), 10, distinct=200)),
    Workload("3,000 levels", "", partial(generated, (18_000, 2_000), 2, 8, levels=3_000)),
    Workload("30% missing", "", partial(generated, (18_000, 2_000), 20, missing=0.3)),
    Workload("10,000 × 10, CSV", "", partial(generated, (9_000, 1_000), 10, decimals=3), ".csv"),
    Workload("2,000 × 10, xlsx", "", partial(generated, (1_800, 200), 10, decimals=3), ".xlsx"),
]
