"""How a text table is laid out: all that it takes to read its rows, and to write more like them."""

from dataclasses import dataclass, field

from rebalance.tables.formats.delimited.decoding import Encoding
from rebalance.tables.formats.delimited.splitting import Dialect


@dataclass(frozen=True)
class Layout(Dialect):
    newline: str = "\n"
    header: str | None = None  # As written, without its line end.
    names: tuple[str, ...] = ()
    headings: tuple[str, ...] = ()
    trailing: int = 0  # Separators after a row's last cell.
    lines_before_rows: int = 0
    skipped_lines: int = 0
    encoding: Encoding = field(default_factory=Encoding)

    @property
    def separator(self) -> str:
        return self.delimiter + " " * self.spaced
