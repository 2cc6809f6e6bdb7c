"""Takes a caller's table in whichever form it comes. Neither pandas nor polars is imported."""

import os
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from rebalance.calls.sparse import from_matrix, is_matrix
from rebalance.errors import InvalidInputError, shown

WIDE = 100


class ArrowExportable(Protocol):
    """An Arrow table, or a data frame of pandas, polars or another library that speaks Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


FilePath = str | os.PathLike[str]
# None is for a service, with a `dataset` or `source` field.
Data = FilePath | ArrowExportable | Mapping[str, Any] | None


def frame_library(data: Any) -> str:
    """By the class's ancestry, so that no library is imported to ask."""
    found = {kind.__module__.partition(".")[0] for kind in type(data).__mro__}
    return next((name for name in ("pandas", "polars") if name in found), "")


def to_arrow(data: Any) -> pa.Table:
    if isinstance(data, pa.Table):
        return data
    try:
        return _from_pandas(data) if frame_library(data) == "pandas" and data.ndim == 2 else _from_other(data)
    except (pa.ArrowException, TypeError, ValueError, OverflowError) as error:
        raise InvalidInputError(
            "invalid_table",
            f"This {type(data).__name__} cannot be read as a table: {shown(error, 200)}. "
            "Give a path, a data frame or an Arrow table, with one type in each column.",
        ) from None


def _from_other(data: Any) -> pa.Table:
    if is_matrix(data):
        raise ValueError('a matrix has no labels, so give {"features": matrix, "label": labels}')
    if isinstance(data, Mapping):
        data = {name: from_matrix(column) if is_matrix(column) else column for name, column in data.items()}
    return pa.table(data)


def _from_pandas(frame: Any) -> pa.Table:
    if frame.shape[1] < WIDE or not _is_plain(frame):
        return pa.Table.from_pandas(frame)
    # Arrow would make a pandas object of every column, which adds three fifths to SMOTE on 5,000 columns.
    kinds, columns = frame.dtypes.tolist(), dict[int, pa.Array]()
    for kind in set(kinds):
        places = [place for place, own in enumerate(kinds) if own == kind]
        values = pa.array(frame.iloc[:, places].to_numpy().ravel(order="F"), from_pandas=True)
        columns |= {place: values.slice(i * len(frame), len(frame)) for i, place in enumerate(places)}
    return pa.Table.from_arrays([columns[place] for place in range(len(kinds))], frame.columns.tolist())


def _is_plain(frame: Any) -> bool:
    """NumPy numbers under text names, with no index of its own: it needs no notes to become the same frame again."""
    numeric = all(frame_library(kind) != "pandas" and kind.kind in "iuf" for kind in set(frame.dtypes))
    counted = getattr(frame.index, "step", 0) == 1 and frame.index.start == 0 and frame.index.name is None
    return numeric and counted and frame.columns.name is None and all(type(name) is str for name in frame.columns)


@contextmanager
def temporary_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="rebalance-") as name:
        yield Path(name)


def as_file(data: Data, folder: Path) -> Path:
    """A path as it is, and any other table as an Arrow file in `folder`."""
    if isinstance(data, str | os.PathLike):
        return Path(data)
    table, path = to_arrow(data), folder / "table.arrow"
    with pa.OSFile(str(path), "wb") as sink, pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return path
