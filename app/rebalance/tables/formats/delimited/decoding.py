"""A file's bytes as chunks of UTF-8, and such text as the same bytes again."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, pairwise

from rebalance.errors import InvalidInputError
from rebalance.tables.formats.delimited.encodings import SAMPLE_BYTES, guess_encoding
from rebalance.tables.formats.detection import unsupported
from rebalance.tables.formats.origin import File
from rebalance.tables.formats.unpacking import unpacked_chunks

# A character that came in the second of its two codes is followed by that code, as a private-use character.
_FIRST_TAG, TAG = 0x100000, re.compile("[\U00100000-\U0010ffff]")
_WITH_SECOND_CODES = ("cp932", "cp950", "big5", "big5hkscs", "shift_jis", "johab")


@dataclass
class Encoding:
    """Filled in while reading: until the first byte beyond ASCII, every encoding is the same."""

    name: str | None = None
    marked: bool = False  # begins with a byte-order mark
    tagged: bool = False  # the text has TAGs

    def encode(self, text: str) -> bytes:
        pieces = re.split(f".({TAG.pattern})", text) if self.tagged else [text]
        return b"".join(
            (ord(piece) - _FIRST_TAG).to_bytes(2) if i % 2 else piece.encode(self.name or "utf-8")
            for i, piece in enumerate(pieces)
        )


def utf8_chunks(file: File, encoding: Encoding) -> Iterator[bytes]:
    decoder, offset = None, 0
    for chunk, following in pairwise(chain(unpacked_chunks(file), [b""])):
        if decoder is None and (encoding.name or not chunk.isascii() or b"\0" in chunk):
            name = codecs.lookup(encoding.name or guess_encoding(chunk + following[:SAMPLE_BYTES])).name.removesuffix(
                "-sig"
            )
            # Named with its byte order, so that the result is written in the same one.
            order = "-be" if chunk.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)) else "-le"
            encoding.name = name + order if name in ("utf-16", "utf-32") else name
            decoder = codecs.getincrementaldecoder(encoding.name)()
        try:
            text = _decoded(chunk, decoder, encoding).encode() if decoder else chunk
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


def _decoded(chunk: bytes, decoder: codecs.IncrementalDecoder, encoding: Encoding) -> str:
    source = decoder.getstate()[0] + chunk
    text, name = decoder.decode(chunk, final=not chunk), encoding.name
    if name not in _WITH_SECOND_CODES or source.startswith(text.encode(name)):
        return text
    encoding.tagged = True
    return "\n".join(map(partial(_tagged, name), text.split("\n"), source.split(b"\n")))


def _tagged(name: str, line: str, source: bytes) -> str:
    """With a TAG after each character that came in its second code, as ≒ has 0x81E0 and 0x8790 in cp932."""
    if source.startswith(line.encode(name)):
        return line
    characters, place = list(line), 0
    for i, character in enumerate(line):
        if not source.startswith(code := character.encode(name), place):
            code = source[place : place + 2]
            characters[i] += chr(_FIRST_TAG + int.from_bytes(code))
        place += len(code)
    return "".join(characters)
