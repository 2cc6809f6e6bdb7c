"""An estimator's X and y as tables, and a table as the kind of container that they came in."""

from typing import Any

import numpy as np
import pyarrow as pa

from rebalance.calls.frames import frame_library, to_arrow
from rebalance.calls.sparse import is_matrix, to_matrix


def is_series(data: Any) -> bool:
    return type(data).__name__.endswith("Series")


def frame_or_array(data: Any) -> Any:
    is_frame = frame_library(data) and (is_series(data) or hasattr(data, "columns"))
    return data if is_frame or is_matrix(data) or isinstance(data, pa.Table) else np.asarray(data)


def to_table(data: Any) -> pa.Table:
    if is_matrix(data):
        return to_arrow({"features": data})
    if isinstance(data, np.ndarray):
        columns = data.reshape(len(data), -1).T
        return to_arrow({str(number): column for number, column in enumerate(columns)})
    frame = data.to_frame() if is_series(data) else data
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


def like(original: Any, table: pa.Table) -> Any:
    if is_matrix(original):
        return type(original)(to_matrix(table.column(0), copy=False))
    if isinstance(original, np.ndarray):
        columns = [column.to_numpy().astype(original.dtype) for column in table.columns]
        return np.column_stack(columns) if original.ndim == 2 else columns[0]
    if frame_library(original) == "polars":
        return type(original)(original.name, table.column(0)) if is_series(original) else type(original)(table)
    if frame_library(original) == "pandas":
        frame = table.to_pandas(integer_object_nulls=True).reset_index(drop=True)
        for name, dtype in zip(
            frame.columns, [original.dtype] if is_series(original) else original.dtypes, strict=True
        ):
            if _is_binned(dtype):
                frame[name] = frame[name].cat.rename_categories({str(level): level for level in dtype.categories})
        if is_series(original):
            return frame.iloc[:, 0].astype(original.dtype).rename(original.name)
        return frame.set_axis(original.columns, axis="columns").astype(original.dtypes)
    return table
