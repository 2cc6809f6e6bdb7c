"""A file's bytes in chunks, out of any compression and within the size limit."""

import codecs
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate, chain

import pyarrow as pa

from rebalance.errors import InvalidInputError, TooLargeError
from rebalance.tables.formats.origin import File
from rebalance.tables.size_limits import check_unpacked_size

CHUNK_BYTES, MAX_ROW_BYTES = 4 << 20, 16 << 20
# Measuring a file that unpacks past this costs less than keeping what may be refused.
MEASURE_FIRST_BYTES = 128 << 20


def unpacked_chunks(file: File) -> Iterator[bytes]:
    """The last chunk is empty."""
    check_unpacked_size(file.path.stat().st_size)
    size, measured = 0, not file.compression
    for chunk in _unpacked(file):
        check_unpacked_size(size := size + len(chunk))
        if not measured and size > MEASURE_FIRST_BYTES:
            measured = True
            for total in accumulate(map(len, _unpacked(file))):
                check_unpacked_size(total)
        yield chunk
    yield b""


def whole_lines(chunks: Iterable[bytes], line: int = 1) -> Iterator[tuple[bytes, int]]:
    """Runs of lines without the last line end, each with the number of its first."""
    rest = b""
    for chunk in chain(chunks, [b"\n"]):
        if line == 1 and not rest and chunk.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            raise InvalidInputError("wrong_encoding", "The file is UTF-16 text, and its format is UTF-8. Save it so.")
        text, end, rest = (rest + chunk).rpartition(b"\n")
        if end:
            yield text, line
            line += text.count(b"\n") + 1
        check_row_size(len(rest), line)


def check_row_size(size: int, line: int) -> None:
    if size > MAX_ROW_BYTES:
        raise TooLargeError("row_too_long", f"Line {line:,} is longer than the limit of {MAX_ROW_BYTES:,} bytes.")


def _unpacked(file: File) -> Iterator[bytes]:
    path, compression = file.path, file.compression
    with pa.input_stream(path, compression=compression) if compression else path.open("rb", buffering=0) as stream:
        size = CHUNK_BYTES if compression else min(CHUNK_BYTES, path.stat().st_size + 1)
        yield from iter(partial(stream.read, size), b"")
