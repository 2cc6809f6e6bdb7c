"""What a format is, and what reading one leaves behind for the writer."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, Literal

from rebalance.tables.cells.spelling import Spelling
from rebalance.tables.options import ReadFields
from rebalance.tables.table import Table

OutputFormat = Literal["csv", "parquet", "arrow", "xlsx", "json", "jsonl", "jsonl.gz", "libsvm"]


@dataclass(frozen=True)
class Origin:
    """How a table was saved, so that the result can be saved the same way."""

    format: OutputFormat  # the input's own, or the nearest that is written
    details: Mapping[str, Any] = field(default_factory=dict)
    # How each column's values were written, where the file holds them as text.
    spellings: Mapping[str, Spelling | None] = field(default_factory=dict)
    # The header's own cells, which unlike the columns' names may repeat or be empty.
    headings: Sequence[str] = ()
    # Writes a table that still has its hidden columns, in the file's own style.
    write_back: Callable[[Table, BinaryIO], None] | None = None

    def keeps_records(self, output: str | None) -> bool:
        """Whether a result in this format (by default, the input's) is written from the rows as they were saved."""
        return self.write_back is not None and output in (None, self.format, f"{self.format}.gz")

    def described(self) -> dict[str, Any]:
        return {"format": self.format, **self.details}

    def header_of(self, table: Table) -> list[str] | None:
        """For an output whose header is just a row."""
        return [*self.headings, *table.names[len(self.headings) :]] if self.details.get("header", True) else None


@dataclass(frozen=True)
class File:
    path: Path
    compression: str | None = None


@dataclass(frozen=True)
class Format:
    name: str
    signature: bytes  # a pattern that the file's first bytes match
    read: Callable[[File, ReadFields], tuple[Table, Origin]]
    is_text: bool = False  # Only text is read out of gzip or zstd.
