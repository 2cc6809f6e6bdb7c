"""Writes to a terminal. Labels and column names are shown as text, never as markup or control codes."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn
from rich.table import Table

from rebalance.calls.calls import OnProgress
from rebalance.core.compiled import COMPILING

COMPILING_NOTICE = "Compiling inner loops for this machine. Later runs skip this wait."


def printable(text: object) -> str:
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


class Terminal:
    def __init__(self, *, stderr: bool) -> None:
        self._console = Console(stderr=stderr, markup=False, emoji=False, highlight=False)

    def line(self, text: str, style: str | None = None) -> None:
        self._console.print(printable(text), style=style, soft_wrap=True)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[object]], *, text_columns: int = 1) -> None:
        """The columns after the first `text_columns` hold figures."""
        table = Table(box=None, header_style="dim")
        for place, title in enumerate(header):
            table.add_column(printable(title), justify="left" if place < text_columns else "right", overflow="fold")
        for row in rows:
            table.add_row(*(f"{cell:,}" if isinstance(cell, int) else printable(cell) for cell in row))
        self._console.print("", table, "")


@contextmanager
def progress_bar(*, hidden: bool, as_json: bool) -> Iterator[OnProgress | None]:
    """On standard error, if that is a terminal. A log is told only of compiling, unless it is read as JSON."""
    console = Console(stderr=True)
    say_once = cache(partial(console.print, COMPILING_NOTICE, style="dim"))
    is_silent = hidden or (as_json and not console.is_terminal)
    COMPILING.setLevel(logging.DEBUG)
    COMPILING.filters = [lambda _: not is_silent and bool(say_once())]  # In place of a record for each loop.
    if hidden or not console.is_terminal:
        yield None
        return
    columns = TextColumn("{task.description:<9}", markup=False), BarColumn(), TaskProgressColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("start", total=1)
        # Just short of the total, which would stop the clock at the end of the upload.
        yield lambda stage, done: progress.update(task, description=printable(stage), completed=min(done, 0.999))
