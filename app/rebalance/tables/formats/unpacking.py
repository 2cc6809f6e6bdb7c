"""A file's bytes in chunks, out of any compression and within the size limit."""

from collections.abc import Iterator
from functools import partial

import pyarrow as pa

from rebalance.tables.formats.origin import File
from rebalance.tables.size_limits import check_unpacked_size

CHUNK_BYTES = 4 << 20
# Measuring a file that unpacks past this costs less than keeping what may be refused.
MEASURE_FIRST_BYTES = 128 << 20


def unpacked_chunks(file: File) -> Iterator[bytes]:
    """The last chunk is empty."""
    check_unpacked_size(file.path.stat().st_size)
    size, measured = 0, not file.compression
    for chunk in _unpacked(file):
        size += len(chunk)
        check_unpacked_size(size)
        if not measured and size > MEASURE_FIRST_BYTES:
            total, measured = 0, True
            for ahead in _unpacked(file):
                total += len(ahead)
                check_unpacked_size(total)
        yield chunk
    yield b""


def _unpacked(file: File) -> Iterator[bytes]:
    path, compression = file.path, file.compression
    with pa.input_stream(path, compression=compression) if compression else path.open("rb", buffering=0) as stream:
        size = CHUNK_BYTES if compression else min(CHUNK_BYTES, path.stat().st_size + 1)
        yield from iter(partial(stream.read, size), b"")
