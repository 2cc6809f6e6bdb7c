"""Any method as a step of an imbalanced-learn pipeline."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state

from rebalance.calls.calls import given
from rebalance.calls.sparse import is_matrix
from rebalance.errors import InvalidInputError, listed, shown
from rebalance.library.containers import frame_or_array, like, to_table
from rebalance.library.local import resample
from rebalance.methods import METHODS
from rebalance.tables.ticks import is_text, value_type

TARGET = "__target__"
COLUMN_LISTS = ("ignore", "categorical", "numeric", "text", "trust", "by")
# A pipeline's next step expects the columns and the split that it was given.
UNFIT_FIELDS = {"target", "test_size", "provenance", "weight_column", "bags"}


class Sampler(BaseEstimator):  # type: ignore[misc]
    """`Sampler("smote", k=3).fit_resample(X, y)` gives X and y back rebalanced, each of the kind it was.

    Every field of the method is a parameter that a grid search can set. An array's columns are named by number.
    `random_state` and `sampling_strategy` are imbalanced-learn's, which its ensembles set on each copy.
    """

    # With this, imbalanced-learn's ensembles hand their `sampling_strategy` on as it was given.
    _sampling_type = "ensemble"

    def __init__(self, method: str = "smote", *, random_state: Any = None, **fields: Any) -> None:
        self.method = method
        self._fields = {"random_state": random_state} | fields

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {"method": self.method, **self._fields}

    def set_params(self, **params: Any) -> Self:
        self.method = params.pop("method", self.method)
        self._fields = self._fields | params
        return self

    def fit(self, X: Any, y: Any) -> Self:
        self.fit_resample(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        are_texts = isinstance(X, list | tuple) and all(isinstance(text, str | None) for text in X)
        X, y = np.array(X, object) if are_texts else frame_or_array(X), frame_or_array(y)
        rows, dimensions = X.shape[0] if X.shape else 0, len(X.shape)
        features = to_table(X) if rows and dimensions <= 2 else None
        if features is None or not (dimensions == 2 or is_text(value_type(features.column(0).type))):
            raise InvalidInputError("invalid_table", f"X must be rows × columns, or a text a row, but it is {X.shape}.")
        if len(y.shape) > 2 or tuple(y.shape[:1]) != (rows,):
            raise InvalidInputError(
                "invalid_table", f"y must have one label a row of X, but X is {X.shape} and y is {y.shape}."
            )
        targets = to_table(y.toarray() if is_matrix(y) else y)
        one_hot = None if targets.num_columns == 1 or self._fields.get("task") else _from_one_hot(targets)
        # Several columns that are not one-hot are a set of labels for each row.
        labels = targets.columns if one_hot is None else [one_hot]
        names = [TARGET] if len(labels) == 1 else [f"{TARGET}{name}" for name in targets.column_names]
        table = features
        for name, column in zip(names, labels, strict=True):
            table = table.append_column(name, column)
        request = request_fields(self.method, _in_our_fields(self._fields, labels[0]), X, features.column_names)
        result = resample(self.method, table, target=TARGET if len(names) == 1 else names, **request)
        self.diagnostics_ = result.diagnostics
        self.n_features_in_ = X.shape[1] if dimensions == 2 else 1
        if one_hot is None:
            targets = pa.table(result.table.select(names).columns, schema=targets.schema)
        else:
            targets = targets.take(pc.index_in(result.table[TARGET], one_hot))
        new_y = type(y)(like(y.toarray(), targets)) if is_matrix(y) else like(y, targets)
        return like(X, result.table.drop_columns(names)), new_y


def request_fields(method: str, fields: dict[str, Any], X: Any, names: list[str]) -> dict[str, Any]:
    fields = {"label_case": "keep"} | given(fields)
    if len(X.shape) == 1 and not any(field in fields for field in COLUMN_LISTS):
        fields["text"] = names
    if unfit := sorted(UNFIT_FIELDS & fields.keys()):
        raise InvalidInputError("invalid_field", f"A sampler does not take {listed(unfit)}. Use rebalance.resample.")
    steps = [step.get("method") for step in fields.get("steps", []) if isinstance(step, dict)]
    if any(name in METHODS and METHODS[name].family == "other" for name in [method, *steps] if isinstance(name, str)):
        raise InvalidInputError(
            "invalid_field", 'A sampler cannot pass weights on. Give the model class_weight="balanced" instead.'
        )
    for field in COLUMN_LISTS:
        if field in fields:
            columns = fields[field]
            fields[field] = list(map(str, [columns] if isinstance(columns, str | int) else columns))
    if isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
        # An array holds features only, so a column that counts upwards is not taken for an id.
        stated = {*fields.get("ignore", []), *fields.get("categorical", []), *fields.get("by", [])}
        stated |= {fields.get("group"), fields.get("time_column")}
        fields.setdefault("numeric", [name for name in names if name not in stated])
    return fields


def _in_our_fields(fields: dict[str, Any], labels: Any) -> dict[str, Any]:
    """Without `random_state` and `sampling_strategy`, and with what they mean."""
    fields = given(fields)
    if (state := fields.pop("random_state", None)) is not None:
        # A seed of its own must not make every member of an ensemble the same.
        is_alone = isinstance(state, int) and "seed" not in fields
        drawn = state if is_alone else int(check_random_state(state).randint(2**31))
        fields["seed"] = drawn ^ fields.get("seed", 0)
    own = _strategy_fields(fields.pop("sampling_strategy", "auto"), labels)
    if twice := sorted(own.keys() & fields.keys()):
        raise InvalidInputError("invalid_field", f"Give only one of sampling_strategy and {twice[0]}.")
    return fields | own


def _from_one_hot(columns: pa.Table) -> pa.Array | None:
    """A row's label is the name of the column that has its one 1. None unless every row is so."""
    marks = np.column_stack([column.to_numpy() for column in columns.columns])
    ones = marks == 1
    if (ones.sum(axis=1) != 1).any() or not (ones | (marks == 0)).all():
        return None
    return pa.array(columns.column_names).take(ones.argmax(axis=1))


def _strategy_fields(strategy: Any, labels: Any) -> dict[str, Any]:
    """imbalanced-learn's `sampling_strategy`, in our fields."""
    if callable(strategy):
        strategy = given({"strategy": strategy(np.asarray(labels))})["strategy"]
    if not isinstance(strategy, str):
        return {
            "counts" if isinstance(strategy, dict) else "classes" if isinstance(strategy, list) else "ratio": strategy
        }
    if strategy == "auto":
        return {}
    counted = sorted(pc.value_counts(labels.drop_null()).to_pylist(), key=lambda each: each["counts"])
    ascending = [each["values"] for each in counted]
    named = {
        "all": ascending,
        "minority": ascending[:1],
        "not minority": ascending[1:],
        "majority": ascending[-1:],
        "not majority": ascending[:-1],
    }
    if strategy not in named:
        raise InvalidInputError(
            "invalid_field",
            f"sampling_strategy is {shown(strategy)}. Give a ratio, counts by class, 'auto', or {listed(named)}.",
        )
    return {"classes": named[strategy]}
