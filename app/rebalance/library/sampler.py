"""Any method as a step of an imbalanced-learn pipeline."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from rebalance.calls.calls import given
from rebalance.calls.frames import frame_library, to_arrow
from rebalance.errors import InvalidInputError, listed
from rebalance.library.local import resample

TARGET = "__target__"
COLUMN_LISTS = ("ignore", "categorical", "numeric", "trust")
# A pipeline's next step expects the columns and the split that it was given.
UNFIT_FIELDS = {"target", "test_size", "provenance", "weight_column", "bags"}


class Sampler(BaseEstimator):  # type: ignore[misc]
    """`Sampler("smote", k=3).fit_resample(X, y)` gives X and y back rebalanced, each of the kind it was.

    Every field of the method is a parameter that a grid search can set. An array's columns are named by number.
    """

    def __init__(self, method: str = "smote", **fields: Any) -> None:
        self.method = method
        self._fields = fields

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
        if issparse(X):
            raise InvalidInputError("invalid_table", "X is a sparse matrix. Make it dense first.")
        X, y = _frame_or_array(X), _frame_or_array(y)
        if len(X.shape) != 2 or tuple(y.shape) not in ((len(X),), (len(X), 1)):
            raise InvalidInputError(
                "invalid_table",
                f"X must be rows × columns and y one label a row, but they are {X.shape} and {y.shape}.",
            )
        features, labels = _to_table(X), _to_table(y)
        table = features.append_column(TARGET, labels.column(0))
        result = resample(self.method, table, target=TARGET, **self._request(X, features.column_names))
        self.diagnostics_ = result.diagnostics
        self.n_features_in_ = features.num_columns
        new_labels = pa.Table.from_arrays([result.table[TARGET]], schema=labels.schema)
        return _like(X, result.table.drop_columns(TARGET)), _like(y, new_labels)

    def _request(self, X: Any, names: list[str]) -> dict[str, Any]:
        fields: dict[str, Any] = {"label_case": "keep"} | given(self._fields)
        if unfit := sorted(UNFIT_FIELDS & fields.keys()):
            raise InvalidInputError(
                "invalid_field", f"A sampler does not take {listed(unfit)}. Use rebalance.resample."
            )
        steps = [step.get("method") for step in fields.get("steps", []) if isinstance(step, dict)]
        if "class-weight" in [self.method, *steps]:
            raise InvalidInputError(
                "invalid_field", 'A sampler cannot pass weights on. Give the model class_weight="balanced" instead.'
            )
        for field in COLUMN_LISTS:
            if field in fields:
                columns = fields[field]
                fields[field] = [columns] if isinstance(columns, str) else [str(column) for column in columns]
        if isinstance(X, np.ndarray) and X.dtype.kind in "iuf":
            # An array holds features only, so a column that counts upwards is not taken for an id.
            stated = {*fields.get("ignore", []), *fields.get("categorical", [])}
            stated |= {fields.get("group"), fields.get("time_column")}
            fields.setdefault("numeric", [name for name in names if name not in stated])
        return fields


def _is_series(data: Any) -> bool:
    return type(data).__name__.endswith("Series")


def _frame_or_array(data: Any) -> Any:
    is_frame = frame_library(data) and (_is_series(data) or hasattr(data, "columns"))
    return data if is_frame or isinstance(data, pa.Table) else np.asarray(data)


def _to_table(data: Any) -> pa.Table:
    if isinstance(data, np.ndarray):
        columns = data.reshape(len(data), -1).T
        return to_arrow({str(number): column for number, column in enumerate(columns)})
    frame = data.to_frame() if _is_series(data) else data
    # New rows have no place in a pandas index, so the result is numbered afresh.
    if frame_library(frame) != "pandas":
        return to_arrow(frame)
    frame = frame.reset_index(drop=True).rename(columns=str)
    for name, dtype in frame.dtypes.items():
        if _is_binned(dtype):
            frame[name] = frame[name].cat.rename_categories(str)
    return to_arrow(frame)


def _is_binned(dtype: Any) -> bool:
    """`pd.cut` gives levels that are intervals. They travel as their text."""
    return hasattr(getattr(dtype, "categories", None), "closed")


def _like(original: Any, table: pa.Table) -> Any:
    if isinstance(original, np.ndarray):
        columns = [column.to_numpy().astype(original.dtype) for column in table.columns]
        return np.column_stack(columns) if original.ndim == 2 else columns[0]
    if frame_library(original) == "polars":
        return type(original)(original.name, table.column(0)) if _is_series(original) else type(original)(table)
    if frame_library(original) == "pandas":
        frame = table.to_pandas(integer_object_nulls=True).reset_index(drop=True)
        for name, dtype in zip(
            frame.columns, [original.dtype] if _is_series(original) else original.dtypes, strict=True
        ):
            if _is_binned(dtype):
                frame[name] = frame[name].cat.rename_categories({str(level): level for level in dtype.categories})
        if _is_series(original):
            return frame.iloc[:, 0].astype(original.dtype).rename(original.name)
        return frame.set_axis(original.columns, axis="columns").astype(original.dtypes)
    return table
