"""A small table for each kind of target and of column, with the fields that a request for it needs."""

import numpy as np
import pyarrow as pa

ROWS = 240
_rng = np.random.default_rng(0)
_x, _z = _rng.normal(size=(2, ROWS)).round(3)
_rare = _x + _rng.normal(size=ROWS) / 2 > 1.2
_flags = {"news": _x > -1, "sport": _z > 0.5, "<u>arts": _rare}
_words = np.array(
    [
        "the",
        "card",
        "was",
        "late",
        "charged",
        "twice",
        "refund",
        "please",
        "help",
        "my",
        "order",
        "never",
        "came",
        "broken",
        "thanks",
    ]
)
_NUMBERS = {"x": _x, "z": _z}
_CLASSES = {"y": np.where(_rare, "rare", "usual")}

TABLES = {
    "amounts": pa.table(_NUMBERS | {"price": np.exp(_x + _z / 3 + 3).round(2)}),
    "flags": pa.table(_NUMBERS | {name: flag.astype(int) for name, flag in _flags.items()}),
    "tags": pa.table(_NUMBERS | {"topics": ["|".join(n for n in _flags if _flags[n][row]) for row in range(ROWS)]}),
    "subgroups": pa.table(
        _NUMBERS | {"sex": np.where(_z > 0, "f", "m"), "w": _rng.integers(1, 4, ROWS) / 2} | _CLASSES
    ),
    "text": pa.table({"note": [" ".join(_rng.choice(_words, 12)) for _ in range(ROWS)]} | _CLASSES),
    "vectors": pa.table({"embedding": list(_rng.normal(size=(ROWS, 8)) + _x[:, None])} | _CLASSES),
}
FIELDS = {
    "amounts": {"target": "price", "task": "regression"},
    "flags": {"target": list(_flags)},
    "tags": {"target": "topics", "task": "multilabel"},
    "subgroups": {"target": "y", "by": ["sex"], "sample_weight": "w"},
    "text": {"target": "y"},
    "vectors": {"target": "y"},
}
