"""A result file holds what its name says."""

from pathlib import PurePath
from typing import Any, get_args

from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.writing import OutputFormat

_FORMATS = {f".{name}": name for name in get_args(OutputFormat)} | {".feather": "arrow", ".pq": "parquet"}
_FORMATS |= {".ndjson": "jsonl", ".ndjson.gz": "jsonl.gz", ".svm": "libsvm", ".svmlight": "libsvm"}
_COMPRESSED = (".gz", ".zst", ".bz2", ".xz")


def fields_for_name(name: str, fields: dict[str, Any]) -> dict[str, Any]:
    """With the output that the name's ending asks for. A folder's name ends in a slash, and asks for Parquet."""
    suffix = ".parquet" if name.endswith("/") else PurePath(name).suffix.lower()
    suffix = next((ending for ending in _FORMATS if name.lower().endswith(ending)), suffix)
    if suffix == ".zip":
        return fields | {"bundle": True}
    if suffix in _COMPRESSED:
        problem = f"results are not compressed, except as .jsonl.gz. Drop {suffix} from the name"
    elif suffix == ".arff":
        problem = f"{suffix} files are only read. Name a .csv or .parquet file"
    elif suffix not in _FORMATS:
        return fields
    elif fields.get("bundle") or fields.get("test_size"):
        problem = "bundle and test_size give a zip. Name a .zip file"
    elif fields.get("output", _FORMATS[suffix]) != _FORMATS[suffix]:
        problem = f"output is {fields['output']}. Leave output out, or change the name"
    else:
        return fields | {"output": _FORMATS[suffix]}
    raise InvalidInputError("invalid_destination", f"The result is to be {shown(name, 200)}, but {problem}.")
