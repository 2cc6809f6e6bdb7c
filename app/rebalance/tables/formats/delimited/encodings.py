"""Asks chardet for a text's encoding, and refuses where it is unsure."""

import re
from itertools import filterfalse

from rebalance.core.runtime import warn
from rebalance.errors import InvalidInputError, shown
from rebalance.tables.formats.detection import unsupported

WESTERN = "cp1252"
CANDIDATES = [
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1250", "cp1251", WESTERN, "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "cp874", "koi8-r"),
    *("mac-roman", "cp850", "gb18030", "big5hkscs", "cp932", "euc_jis_2004", "cp949"),
]
# chardet names these by supersets that differ from what Windows and most programs write.
_USUAL_NAMES = {"big5hkscs": "cp950", "euc_jis_2004": "euc_jp"}
# chardet takes all code pages to be equally common, and has no option for that: alone, it reads Málaga and Århus
# as Hungarian. A reading must lead the next clearly, and not be mere noise.
WESTERN_ODDS, CLEAR_LEAD, NOISE = 3.0, 1.5, 0.015
SAMPLE_BYTES = 1 << 16
_BETWEEN_WORDS = bytes.maketrans(bytes(range(0x30)) + b":;<=>?", b" " * 0x36)
_UNIT = re.compile(rb"[0-9A-Za-z]{0,3}[\x80\xa0\xa3\xa7\xb0-\xb3\xb5\xbc-\xbe][0-9]*[A-Za-z]?")


def guess_encoding(chunk: bytes) -> str:
    import chardet

    # chardet models prose. Numbers would drown a table's few words, and units such as °C belong to no language.
    words = list(dict.fromkeys(word for word in chunk.translate(_BETWEEN_WORDS).split() if not word.isascii()))
    sample = chunk[:SAMPLE_BYTES] if b"\0" in chunk else b" ".join(filterfalse(_UNIT.fullmatch, words[:2000]))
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
    if not name.startswith("utf") and words:
        example = words[0].decode(name, "ignore")
        warn(
            "encoding_guessed", f"The file is read as {name}, giving {shown(example)}. If that is wrong, send encoding."
        )
    return name
