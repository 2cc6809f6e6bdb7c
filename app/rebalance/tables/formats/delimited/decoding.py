"""A file's bytes as chunks of UTF-8."""

import codecs
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pyarrow as pa

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.detection import unsupported
from rebalance.tables.size_limits import check_unpacked_size

CHUNK_BYTES = 4 << 20
SAMPLE_BYTES = 1 << 16
# Left to choose among all code pages, the detector takes Western text for Central European.
NARROW = ["utf_8", "cp1252", "cp1251", "gb18030", "cp950", "cp932", "euc_jp", "cp949"]
WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
# Measuring a file that unpacks past this costs less than keeping what may be refused.
MEASURE_FIRST_BYTES = 128 << 20
_LINE_BEYOND_ASCII = re.compile(rb"^[^\n\x80-\xff]*+[\x80-\xff][^\n]*\n", re.MULTILINE)


@dataclass
class Encoding:
    """Filled in while reading: until the first byte beyond ASCII, every encoding is the same."""

    name: str | None = None
    marked: bool = False  # begins with a byte-order mark


def utf8_chunks(path: Path, compression: str | None, encoding: Encoding, key: str = "") -> Iterator[bytes]:
    decoder, offset = None, 0
    for chunk in _chunks(path, compression):
        if decoder is None and (encoding.name or not chunk.isascii() or b"\0" in chunk):
            name = codecs.lookup(encoding.name or _detect(chunk, key)).name.removesuffix("-sig")
            # Named with its byte order, so that the result is written in the same one.
            order = "-be" if chunk.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
            encoding.name = name + order if name in ("utf-16", "utf-32") else name
            decoder = codecs.getincrementaldecoder(encoding.name)()
        try:
            text = decoder.decode(chunk, final=not chunk).encode() if decoder else chunk
        except ValueError as error:
            raise InvalidInputError(
                "wrong_encoding",
                f"The file is not all {encoding.name} text (near byte {offset + getattr(error, 'start', 0):,}). "
                "Name its encoding in the field encoding.",
            ) from None
        if b"\0" in text:
            raise unsupported("binary data, or text with NUL bytes")
        if not offset and text.startswith(codecs.BOM_UTF8):
            text, encoding.marked = text.removeprefix(codecs.BOM_UTF8), True
        offset += len(chunk)
        yield text


def _detect(chunk: bytes, key: str) -> str:
    from charset_normalizer import from_bytes

    sample, candidates = chunk[:SAMPLE_BYTES], WIDE
    # Every line of UTF-16 has NUL bytes in it.
    if 2 * sample.count(b"\0") <= sample.count(b"\n"):
        # Lines of plain ASCII say nothing, and a cut character would mislead.
        lines = _LINE_BEYOND_ASCII.findall(chunk if len(chunk) == CHUNK_BYTES else chunk + b"\n")
        sample, candidates = b"".join(lines[:500]) or chunk.rstrip(bytes(range(128, 256))), NARROW
        # Lone symbols such as ° and £ fit every code page, but the other scripts come in runs.
        candidates = candidates if re.search(rb"[\x80-\xff]{2}", sample) or not key.isascii() else ["cp1252"]
    found = from_bytes(sample, cp_isolation=candidates, threshold=math.inf, preemptive_behaviour=False)
    # Other text is hardly ever valid UTF-8, and the right reading spells the target's name.
    best = min(found, key=lambda m: ("utf_8" not in m.could_be_from_charset, key not in str(m)), default=None)
    if best is None:
        raise unsupported("binary data, or text in an encoding that the field encoding must name")
    if not best.encoding.startswith("utf"):
        example = next((word for word in re.split(r"[\s,;|]", str(best)) if not word.isascii()), "")
        warn(
            "encoding_guessed",
            f"The file is read as {best.encoding}, giving {shown(example)}. If that is wrong, send encoding.",
        )
    return best.encoding


def _chunks(path: Path, compression: str | None) -> Iterator[bytes]:
    """The last chunk is empty."""
    check_unpacked_size(path.stat().st_size)
    size, measured = 0, not compression
    for chunk in _unpacked(path, compression):
        size += len(chunk)
        check_unpacked_size(size)
        if not measured and size > MEASURE_FIRST_BYTES:
            total, measured = 0, True
            for ahead in _unpacked(path, compression):
                total += len(ahead)
                check_unpacked_size(total)
        yield chunk
    yield b""


def _unpacked(path: Path, compression: str | None) -> Iterator[bytes]:
    with pa.input_stream(path, compression=compression) if compression else path.open("rb", buffering=0) as stream:
        size = CHUNK_BYTES if compression else min(CHUNK_BYTES, path.stat().st_size + 1)
        yield from iter(partial(stream.read, size), b"")
