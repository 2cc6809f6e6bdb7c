"""How often `compare` says that resampling helps where the labels are noise: python -m benchmarks.noise_labels"""

import numpy as np

import rebalance
from benchmarks.quality import print_table

RUNS, ROWS, VISITS = 40, 480, 6


def noise(seed: int, repeated: bool) -> dict[str, np.ndarray]:
    """An eighth of the rows are positive. Repeated, a patient's visits look alike and share a label."""
    rng, visits = np.random.default_rng(seed), VISITS if repeated else 1
    patient = rng.permutation(np.arange(ROWS) // visits)
    values = rng.normal(size=(5, ROWS // visits))[:, patient] + rng.normal(0, 0.1, (5, ROWS))
    columns = {f"x{i}": column for i, column in enumerate(values)}
    return columns | {"patient_id": patient, "y": rng.permutation(np.arange(ROWS // visits) % 8 == 0)[patient]}


def false_alarms(model: str, repeated: bool) -> int:
    answers = (rebalance.compare(noise(seed, repeated), target="y", model=model) for seed in range(RUNS))
    return sum(answer.recommendation.resampling_helps for answer in answers)


if __name__ == "__main__":
    rows = [[model, false_alarms(model, False), false_alarms(model, True)] for model in ("boosting", "logistic", "knn")]
    print_table(f"Runs of {RUNS} in which resampling is said to help", ["Model", "Single rows", "Repeated"], rows)
