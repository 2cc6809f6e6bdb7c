"""A file's bytes as chunks of UTF-8, and such text as the same bytes again."""

import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import chain, pairwise

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.detection import unsupported
from rebalance.tables.formats.origin import File
from rebalance.tables.formats.unpacking import unpacked_chunks

WESTERN = "cp1252"
CANDIDATES = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", WESTERN, "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "koi8-r"),
    *("mac-roman", "cp850", "gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
]
# chardet names these by supersets that differ from what Windows and most programs write.
_USUAL_NAMES = {"big5hkscs": "cp950", "euc_jis_2004": "euc_jp"}
# chardet takes all code pages to be equally common. A reading must lead the next clearly, and not be mere noise.
WESTERN_ODDS, CLEAR_LEAD, NOISE = 3.0, 1.5, 0.015
SAMPLE_BYTES = 1 << 16
_BETWEEN_WORDS = bytes.maketrans(bytes(range(0x30)) + b":;<=>?", b" " * 0x36)
_UNIT = re.compile(rb"[0-9A-Za-z]{0,3}[\x80\xa0\xa3\xa7\xb0-\xb3\xb5\xbc-\xbe][0-9]*[A-Za-z]?")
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
            name = codecs.lookup(encoding.name or _detect(chunk + following[:SAMPLE_BYTES])).name.removesuffix("-sig")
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


def _detect(chunk: bytes) -> str:
    import chardet

    sample = _sample(chunk)
    guesses = chardet.detect_all(
        sample,
        ignore_threshold=True,
        include_encodings=CANDIDATES,
        compat_names=False,
        no_match_encoding=None,
        empty_input_encoding=WESTERN,
    )
    # In the Western code page, Polish passes for Breton (ń is ñ) and Turkish for Icelandic (ş is þ).
    scores = {
        name: guess["confidence"] * (WESTERN_ODDS if name == WESTERN and guess["language"] not in ("br", "is") else 1)
        for guess in guesses
        if (name := guess["encoding"])
    }
    if not scores:
        raise unsupported("binary data, or text in an encoding that the field encoding must name")
    best = max(scores, key=scores.__getitem__)
    close = [name for name in scores if scores[name] * CLEAR_LEAD >= scores[best]]
    close += [WESTERN] * (scores[best] < NOISE)
    # Code pages that give the same text are one reading.
    readings = {sample.decode(name, "ignore"): _USUAL_NAMES.get(name, name) for name in reversed(close)}
    if len(readings) > 1:
        choices = " or ".join(f"{name} ({shown(text, 30)})" for text, name in list(readings.items())[:-4:-1])
        raise InvalidInputError("ambiguous_encoding", f"The text could be {choices}. Name it in the field encoding.")
    name = _USUAL_NAMES.get(best, best)
    if not name.startswith("utf") and not chunk.isascii():
        example = _words(chunk)[0].decode(name, "ignore")
        warn(
            "encoding_guessed", f"The file is read as {name}, giving {shown(example)}. If that is wrong, send encoding."
        )
    return name


def _words(chunk: bytes) -> list[bytes]:
    """Those beyond ASCII, once each."""
    return list(dict.fromkeys(word for word in chunk.translate(_BETWEEN_WORDS).split() if not word.isascii()))


def _sample(chunk: bytes) -> bytes:
    """Numbers would drown a table's few words, and units such as °C or m³ belong to no language."""
    if b"\0" in chunk:
        return chunk[:SAMPLE_BYTES]
    return b" ".join(word for word in _words(chunk)[:2000] if not _UNIT.fullmatch(word))


def _decoded(chunk: bytes, decoder: codecs.IncrementalDecoder, encoding: Encoding) -> str:
    source = decoder.getstate()[0] + chunk
    text, name = decoder.decode(chunk, final=not chunk), encoding.name
    if name not in _WITH_SECOND_CODES or source.startswith(text.encode(name)):
        return text
    encoding.tagged, pieces, place = True, _two_coded(name).split(text), 0
    for i, piece in enumerate(pieces):
        usual = piece.encode(name)
        if not source.startswith(usual, place):
            usual = source[place : place + 2]
            pieces[i] += chr(_FIRST_TAG + int.from_bytes(usual))
        place += len(usual)
    return "".join(pieces)


@cache
def _two_coded(name: str) -> re.Pattern[str]:
    """Matches each character that has two codes, as ≒ has 0x81E0 and 0x8790 in cp932."""
    found = set()
    for number in range(0x8100, 0x10000):
        with suppress(UnicodeError):
            if (character := number.to_bytes(2).decode(name)).encode(name) != number.to_bytes(2):
                found.add(character)
    return re.compile(f"([{re.escape(''.join(sorted(found)))}])")
