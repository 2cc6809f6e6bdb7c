"""Tells free text from the other things that strings hold: labels, names, ids and addresses."""

import re
from statistics import fmean

import pyarrow as pa
import pyarrow.compute as pc

SHORTEST, JUDGED, JUDGED_LETTERS = 12, 100, 400
# With no more distinct values than this, each of them repeated, even sentences are the levels of a category.
MOST_LEVELS = 50
# Mean words in a cell: under a name such as `comment`; mostly in lower case; in any case; and even with a street.
NAMED_WORDS, SENTENCE_WORDS, HEADLINE_WORDS, LONG_WORDS = 2, 3, 6, 14

_TEXT_NAME = re.compile(
    r"(?i)(?:text|comment|review|message|description|title|subject|body|query|note|summary|question|tweet)s?\W*$"
)
_ADDRESS_NAME = re.compile(r"(?i)addr|adress|street|direcci[oó]n|indirizzo|endere[cç]o|住所|地址|주소")
_STREET = re.compile(
    r"(?i)\b(?:street|st|road|rd|avenue|ave|av|lane|ln|drive|dr|boulevard|blvd|way|court|ct|place|square|suite|apt|"
    r"box|rue|calle|avenida|rua|via|ul|ул)\b|(?:stra(?:ß|ss)e|str\.|weg|platz|straat|gatan)"
)
_HOUSE_NUMBER = re.compile(r"^\d|\d\w?,|, \d")
_DISTRICT = re.compile(r"\b(?:[A-Z]{2},? \d{5}|[A-Z]{1,2}\d[A-Z\d]? \d[A-Z]{2})\b|[市区區县縣].*[0-9号號]")
# A word of a script without spaces is about two ideographs or kana, or five letters of Thai and its neighbours.
_UNSPACED_WORD = re.compile(r"[\u2e80-\u9fff]{1,2}|[\u0e00-\u109f\u1780-\u17ff]{1,5}")
_INITIAL = re.compile(r"(?<!\S)[\"'(¿¡]?([^\W\d_])[^\s\d]*(?!\S)")


def is_prose(name: str, values: pa.Array) -> bool:
    """By a glance at a column."""
    if (pc.max(pc.binary_length(values)).as_py() or 0) < SHORTEST:
        return False
    distinct, filled = values.drop_null().unique(), len(values) - values.null_count
    if len(distinct) < 5 or len(distinct) <= min(MOST_LEVELS, filled / 2):
        return False
    cells = [cell[:JUDGED_LETTERS] for cell in distinct[:: len(distinct) // JUDGED + 1].to_pylist()]
    initials = [initial for cell in cells for initial in _INITIAL.findall(_UNSPACED_WORD.sub(" x ", cell))]
    words = len(initials) / len(cells)
    if words < NAMED_WORDS or (words < LONG_WORDS and _are_addresses(name, cells)):
        return False
    in_lower_case = fmean(not initial.isupper() for initial in initials) >= 0.5
    is_label = len(distinct) <= filled / 4 or name.lower().endswith("name")
    is_sentence = words >= SENTENCE_WORDS + is_label and in_lower_case
    return is_sentence or words >= HEADLINE_WORDS or (bool(_TEXT_NAME.search(name)) and not is_label)


def _are_addresses(name: str, cells: list[str]) -> bool:
    return bool(_ADDRESS_NAME.search(name)) or fmean(map(_is_address, cells)) > 0.6


def _is_address(cell: str) -> bool:
    """A sentence may speak of a street too, but it does not open with a number or have one before a comma."""
    return bool(_DISTRICT.search(cell) or (_STREET.search(cell) and _HOUSE_NUMBER.search(cell)))
