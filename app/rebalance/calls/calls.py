"""The calls that the library and the client both offer, and what they give back."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from rebalance.calls.frames import Data
from rebalance.calls.sparse import to_matrix
from rebalance.errors import InvalidInputError, shown
from rebalance.models.answers import Comparison, Diagnosis, ThresholdReport
from rebalance.models.diagnostics import Diagnostics, Report

# Called with the stage, such as "read" or "resample", and the share of the job that is done.
OnProgress = Callable[[str, float], None]
# An operation's tables by name, and its diagnostics as a model or as JSON.
Returned = tuple[dict[str, pa.Table], Report | dict[str, Any]]
# A Python call answers with Arrow tables, whatever the fields say of a file's format.
AS_ARROW = {"output": "arrow", "bundle": False}


@dataclass(frozen=True)
class Result:
    """A rebalanced table. With `test_size`, `table` is the training part and `test` the untouched rest."""

    table: pa.Table
    diagnostics: Diagnostics
    test: pa.Table | None = None

    def matrix(self, column: str = "features", *, test: bool = False) -> Any:
        """A sparse column of `table`, or of `test`, as a SciPy CSR array."""
        table = self.test if test else self.table
        if table is None or column not in table.schema.names:
            raise InvalidInputError("unknown_column", f"The result has no {'test ' * test}column {shown(column)}.")
        return to_matrix(table[column])


@dataclass(frozen=True)
class Calibrated:
    """A table of scores, corrected to the true class priors."""

    table: pa.Table
    diagnostics: Report


class Calls(ABC):
    @abstractmethod
    def _call(self, operation: str, data: Data, fields: dict[str, Any], on_progress: OnProgress | None) -> Returned: ...

    def resample(
        self, method: str, data: Data = None, *, on_progress: OnProgress | None = None, **fields: Any
    ) -> Result:
        """Rebalance a file or a data frame. `fields` are those of POST /v1/resample/{method}."""
        tables, diagnostics = self._call(f"resample/{method}", data, fields | AS_ARROW, on_progress)
        table = tables["train"] if "train" in tables else tables["data"]
        return Result(table, Diagnostics.model_validate(diagnostics), tables.get("test"))

    def diagnose(self, data: Data = None, *, on_progress: OnProgress | None = None, **fields: Any) -> Diagnosis:
        """Say how imbalanced and how separable a table is, and what to try."""
        return Diagnosis.model_validate(self._call("diagnose", data, fields, on_progress)[1])

    def compare(self, data: Data = None, *, on_progress: OnProgress | None = None, **fields: Any) -> Comparison:
        """Score methods against not resampling, inside cross-validation."""
        return Comparison.model_validate(self._call("compare", data, fields, on_progress)[1])

    def threshold(self, data: Data = None, *, on_progress: OnProgress | None = None, **fields: Any) -> ThresholdReport:
        """Find the decision threshold for a table of scores."""
        return ThresholdReport.model_validate(self._call("threshold", data, fields, on_progress)[1])

    def calibrate(self, data: Data = None, *, on_progress: OnProgress | None = None, **fields: Any) -> Calibrated:
        """Correct a table of scores to the true class priors."""
        tables, diagnostics = self._call("calibrate", data, fields | AS_ARROW, on_progress)
        return Calibrated(tables["data"], Report.model_validate(diagnostics))


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    """None counts as not given, as an empty field does in a form."""
    return {name: _plain(value) for name, value in fields.items() if value is not None}


def _plain(value: Any) -> Any:
    """Labels and counts often come straight from NumPy or pandas."""
    if isinstance(value, Mapping):
        return {_plain(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.tolist() if hasattr(value, "tolist") else value
