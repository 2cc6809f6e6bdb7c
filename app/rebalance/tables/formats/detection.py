"""Tells a file's format by its content, never by its name."""

import codecs
import re
from collections.abc import Sequence
from pathlib import Path

import pyarrow as pa

from rebalance.errors import InvalidInputError, UnsupportedFormatError
from rebalance.tables.formats.origin import File, Format

HEAD_BYTES = 1 << 16

# The first object ends with its line, or that line is longer than the head.
JSON_LINES = rb'(?:\xef\xbb\xbf)?\s*\{[ \t]*(?:"(?:[^"\\\n]|\\.)*"[ \t]*:(?:[^\n]*\}[ \t\r]*\n|[^\n]*\Z)|\}[ \t\r]*\n)'

_COMPRESSIONS = {b"\x1f\x8b": "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
_FOREIGN = {
    "one JSON document": rb"(?!%b)" % JSON_LINES + rb"(?:\xef\xbb\xbf)?\s*(?:\[\s*)?(?:\{\s*\"[^\"]*\"\s*:|\[\s*\[)",
    "HTML or XML": rb"(?:\xef\xbb\xbf)?\s*<(?i:\?xml|!doctype|html|table)\b",
    "an old or password-protected Excel workbook (xls)": rb"\xd0\xcf\x11\xe0",
    "bzip2": rb"BZh[1-9]1AY",
    "xz": rb"\xfd7zXZ",
    "a 7z or RAR archive": rb"7z\xbc\xaf|Rar!\x1a",
    "a tar archive": rb"(?s:.{257})ustar[\0 ]",
    "PDF": rb"%PDF-",
    "an image": rb"\x89PNG|\xff\xd8\xff|GIF8[79]a",
    "HDF5": rb"\x89HDF",
    "a NumPy array": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02-\x05][\x95c}\]]",
    "SQLite": rb"SQLite format 3\0",
    "Avro": rb"Obj\x01",
    "ORC": rb"ORC[\0-\x08\x0b-\x1f]",
    "Feather version 1": rb"FEA1\0",
    "R data": rb"RD[AX][23]\n|X\n\0\0\0",
    "SPSS": rb"\$FL[23]",
    "Stata": rb"<stata_dta>",
    "MATLAB": rb"MATLAB \d\.\d MAT",
    "a Git LFS pointer, not the data that it stands for": rb"version https://git-lfs",
}
_ANY_FOREIGN = re.compile(b"|".join(b"(%b)" % signature for signature in _FOREIGN.values()))


def unsupported(what: str) -> UnsupportedFormatError:
    return UnsupportedFormatError(
        "unsupported_format",
        f"The file is {what}, which is not read. Send CSV, TSV, JSON Lines, ARFF or LIBSVM (plain, gzip or zstd), "
        "Parquet, Arrow IPC or xlsx.",
    )


def detect_format(path: Path, formats: Sequence[Format]) -> tuple[Format, File]:
    """The first of the formats whose signature fits."""
    with path.open("rb", buffering=0) as file:
        head = file.read(HEAD_BYTES)
    compression = next((name for magic, name in _COMPRESSIONS.items() if head.startswith(magic)), None)
    if compression:
        with pa.input_stream(path, compression=compression) as stream:
            head = stream.read(HEAD_BYTES)
    if not head:
        raise InvalidInputError("empty_file", "The file is empty.")
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # Signatures are written for UTF-8.
        head = head.decode("utf-16", "ignore").encode()
    if foreign := _ANY_FOREIGN.match(head):
        raise unsupported(list(_FOREIGN)[(foreign.lastindex or 0) - 1])
    # A text file may well begin with a column named PAR1, but it goes on without control bytes.
    found = next(each for each in formats if re.match(each.signature, head) and (each.is_text or b"\0" in head))
    if compression and (not found.is_text or head.startswith(tuple(_COMPRESSIONS))):
        raise unsupported(f"{'a compressed file' if found.is_text else found.name} inside {compression}")
    return found, File(path, compression)
