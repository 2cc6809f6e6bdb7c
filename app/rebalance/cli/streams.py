"""Lets a pipe stand where an operation needs a file."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from rebalance.calls.saving import saving

PIPE = Path("-")


def is_stream(path: Path) -> bool:
    """Standard input or output, a named pipe or a device: nothing to seek in, and nothing to replace."""
    return path == PIPE or path.is_fifo() or path.is_char_device()


def readable(path: Path, spare: Path) -> Path:
    """The readers go over a file more than once, so a stream is stored first."""
    if not is_stream(path):
        return path
    with nullcontext(sys.stdin.buffer) if path == PIPE else path.open("rb") as source, spare.open("wb") as sink:
        shutil.copyfileobj(source, sink)
    return spare


@contextmanager
def writable(path: Path | None, spare: Path, overwrite: bool) -> Iterator[Path]:
    """A file to write, which reaches `path` only once it is whole."""
    with saving(path, overwrite=overwrite) if path and not is_stream(path) else nullcontext(spare) as file:
        yield file
    if path and file == spare:
        with spare.open("rb") as source, nullcontext(sys.stdout.buffer) if path == PIPE else path.open("wb") as sink:
            shutil.copyfileobj(source, sink)
            sink.flush()
