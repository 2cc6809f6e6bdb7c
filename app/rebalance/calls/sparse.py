"""A sparse matrix as one Arrow column: each cell is a list of its row's entries, an index and a value each.

Both ways share the entries' memory. SciPy is imported only for a caller who has used it.
"""

import sys
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from rebalance.errors import InvalidInputError

MOST_COLUMNS = 2**31 - 1


def sparse_type(values: pa.DataType, width: int, first: int = 0) -> pa.DataType:
    """The indices run from `first` to just below `width`."""
    index = pa.field("index", pa.int32(), metadata={"first": str(first), "width": str(width)})
    return pa.large_list(pa.struct([index, pa.field("value", values)]))


def is_sparse(kind: pa.DataType) -> bool:
    if not (pa.types.is_large_list(kind) or pa.types.is_list(kind)) or not pa.types.is_struct(kind.value_type):
        return False
    if [field.name for field in kind.value_type] != ["index", "value"]:
        return False
    index, value = (field.type for field in kind.value_type)
    return index == pa.int32() and any(
        test(value) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
    )


def index_range(kind: pa.DataType) -> range:
    """As the type states it. A column that was made elsewhere may state none."""
    stated = kind.value_type.field("index").metadata or {}
    first, width = (stated.get(key, b"") for key in (b"first", b"width"))
    return range(int(first), int(width)) if first.isdigit() and width.isdigit() else range(0)


def is_matrix(data: Any) -> bool:
    return "scipy.sparse" in sys.modules and bool(sys.modules["scipy.sparse"].issparse(data))


def from_matrix(matrix: Any) -> pa.Array:
    if (
        matrix.ndim != 2
        or matrix.shape[1] > MOST_COLUMNS
        or matrix.dtype.kind not in "biuf"
        or matrix.dtype.itemsize > 8
    ):
        raise InvalidInputError(
            "invalid_table",
            f"A sparse matrix must be rows × at most {MOST_COLUMNS:,} columns of real numbers of up to 64 bits, "
            f"but this one is {matrix.shape} of {matrix.dtype}.",
        )
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    kind = sparse_type(pa.from_numpy_dtype(rows.dtype), rows.shape[1])
    return from_entries(rows.indptr, rows.indices, rows.data, kind)


def from_entries(starts: NDArray[Any], indices: NDArray[Any], values: NDArray[Any], kind: pa.DataType) -> pa.Array:
    own = values.astype(_numpy_type(kind.value_type.field("value").type), copy=False)
    cells = [pa.array(indices.astype(np.int32, copy=False)), pa.array(own)]
    entries = pa.StructArray.from_arrays(cells, fields=list(kind.value_type))
    lists = pa.LargeListArray if pa.types.is_large_list(kind) else pa.ListArray
    return lists.from_arrays(pa.array(starts.astype(np.int64, copy=False)), entries, type=kind)


def entries_of(column: pa.Array) -> tuple[NDArray[np.int64], NDArray[np.int32], NDArray[Any]]:
    """Where each row's entries start, and their indices and values. A null cell has none, and a null value is NaN."""
    starts = np.zeros(len(column) + 1, np.int64)
    np.cumsum(column.value_lengths().fill_null(0).to_numpy(), out=starts[1:])
    indices, values = column.flatten().flatten()
    if values.null_count:
        values = values.cast(pa.float64(), safe=False)
    indices = indices.fill_null(-1) if indices.null_count else indices
    return starts, indices.to_numpy(), values.to_numpy(zero_copy_only=False)


def to_matrix(column: pa.Array | pa.ChunkedArray, *, copy: bool = True) -> Any:
    """A sparse column as a SciPy CSR array. Without `copy`, changing the array changes the column."""
    from scipy.sparse import csr_array

    if not is_sparse(column.type):
        raise InvalidInputError("invalid_table", f"A column of type {column.type} is no sparse matrix.")
    if isinstance(column, pa.ChunkedArray):
        column = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    starts, indices, values = entries_of(column)
    width = max(index_range(column.type).stop, int(indices.max(initial=-1)) + 1)
    if indices.min(initial=0) < 0:
        raise InvalidInputError("invalid_table", "A sparse column has an index that is negative or null.")
    if copy or values.dtype == bool or column.null_count:
        indices, values = indices.copy(), values.copy()
    else:
        indices, values = map(_writable, column.flatten().flatten())
    # SciPy would widen every index to match 64-bit starts.
    narrow = starts.astype(np.int32) if starts[-1] <= MOST_COLUMNS else starts
    return csr_array((values, indices, narrow), shape=(len(column), width))


def _numpy_type(kind: pa.DataType) -> np.dtype[Any]:
    return np.dtype(pa.array([], kind).to_numpy(zero_copy_only=False).dtype)


def _writable(values: pa.Array) -> NDArray[Any]:
    """`to_numpy` gives a read-only view, which much of SciPy and scikit-learn cannot take."""
    kind = _numpy_type(values.type)
    shared = np.frombuffer(values.buffers()[1] or b"", kind, len(values), values.offset * kind.itemsize)
    return np.require(shared, requirements="W")
