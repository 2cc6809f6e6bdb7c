"""Free text: hashed n-grams weighed by their rarity. A new row has its parent's text, so none is invented."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.near_repeats import SKETCH, Repeats, near_texts
from rebalance.core.ngrams import TERMS, Ngrams
from rebalance.core.points import Floats, Ints, Mask, Singles
from rebalance.core.runtime import warn
from rebalance.errors import listed
from rebalance.tables.blocks import Block
from rebalance.tables.cells.spelling import USUAL_MISSING
from rebalance.tables.frame import Frame
from rebalance.tables.kinds.kind import CellMaker, Encoder, Kind, Matrix, Role, Sources
from rebalance.tables.kinds.prose import is_prose
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.parts import column_of
from rebalance.tables.table import Table
from rebalance.tables.ticks import decoded, is_text, value_type

AXES = 256  # for distances
FITTED_ROWS = 20_000
# Only so much of a text is read, and so many texts at once, which bounds the memory for their n-grams.
MOST_LETTERS, RUN_ROWS = 10_000, 1024
# Anything between spaces and punctuation, since \w would cut words at their accents and drop emoji.
_WORD = re.compile(r"[^\s\0-#%-/:-@\[-`{-\xa1\xab\xbb\xbf\u060c\u061f\u0964\u2000-\u206f\u3000-\u3003\u3008-\u3011]+")


@dataclass(frozen=True)
class TextFeature:
    name: str
    rarity: Singles  # each term's inverse document frequency, or 0 if no two texts share it

    def numbers(self, part: pa.Table) -> Floats:
        runs = ngram_runs(column_of(part, self.name))
        return np.concatenate([each.projected(self._weights(each, unshared=1), AXES) for each in runs]).T

    def tf_idf(self, part: pa.Table) -> Matrix:
        from scipy.sparse import csr_matrix, vstack
        from sklearn.preprocessing import normalize

        runs = [
            csr_matrix((self._weights(each, unshared=0), each.terms, each.starts), (len(each.starts) - 1, TERMS))
            for each in ngram_runs(column_of(part, self.name))
        ]
        matrix = vstack(runs, format="csr")
        matrix.eliminate_zeros()
        return normalize(matrix, copy=False)

    def _weights(self, ngrams: Ngrams, unshared: float) -> Floats:
        """A term of one text alone, such as a ticket's number, says nothing of which others are like it."""
        weights: Floats = (1 + np.log(ngrams.counts)) * np.maximum(self.rarity[ngrams.terms], unshared)
        return weights


@dataclass(frozen=True)
class TextEncoder(Encoder):
    features: Sequence[TextFeature]

    @property
    def deviations(self) -> list[float]:
        return [AXES**-0.5] * (AXES * len(self.features))

    @property
    def spreads(self) -> list[float]:
        return [1.0] * len(self.features)

    def numbers(self, part: pa.Table) -> Floats:
        return np.concatenate([np.empty((0, len(part))), *(feature.numbers(part) for feature in self.features)])

    def for_models(self, numbers: Matrix, part: pa.Table) -> list[Matrix]:
        return [feature.tf_idf(part) for feature in self.features]

    def fingerprints(self, part: pa.Table) -> list[Ints]:
        columns = (ngram_runs(column_of(part, feature.name)) for feature in self.features)
        return [np.concatenate([each.hashes() for each in runs]) for runs in columns]

    def cell_maker(self, sources: Sources) -> CellMaker:
        if self.features:
            warn(
                "text_copied",
                f"New rows copy their parent's text in {listed(each.name for each in self.features)}: text is never "
                "invented. To blend what texts mean, add a column of their embeddings.",
            )
        return lambda _: {}


def ngram_runs(values: pa.Array) -> Iterator[Ngrams]:
    """Letter case, Unicode form and punctuation do not count."""
    texts = _strings(values)
    return (_ngrams(texts[start : start + RUN_ROWS]) for start in range(0, len(texts) or 1, RUN_ROWS))


def _strings(values: pa.Array) -> pa.Array:
    return decoded(values).cast(pa.large_string()).fill_null("")


def _ngrams(texts: pa.Array) -> Ngrams:
    texts = pc.utf8_slice_codeunits(texts, 0, MOST_LETTERS)
    texts = pc.utf8_normalize(texts, "NFKD") if pc.string_is_ascii(texts).false_count else texts
    words = [" ".join([*_WORD.findall(text), ""]) for text in pc.utf8_lower(texts).to_pylist()]
    letters = np.frombuffer("".join(words).encode("utf-32-le"), np.uint32)
    return Ngrams.of(letters, np.cumsum([len(each) for each in words], dtype=np.int64))


def _recognises(table: Table, name: str) -> bool:
    return is_text(value_type(table.types[name])) and is_prose(name, decoded(column_of(table.glance, name)))


def _fit(frame: Frame, roles: dict[str, Role], _scale: Scale) -> TextEncoder:
    table, features = frame.table, []
    sample, described = table.sample(FITTED_ROWS, list(roles)), dict[str, dict[str, Any]]()
    for name in roles:
        described[name] = {"missing": sum(block.load().column(name).null_count for block in table.blocks)}
        texts, frequencies = column_of(sample, name), np.zeros(TERMS, np.int32)
        for each in ngram_runs(texts):
            np.add.at(frequencies, each.terms, np.int32(1))
        shared, rarity = np.flatnonzero(frequencies > 1), np.zeros(TERMS, np.float32)
        rarity[shared] = 1 + np.log((1 + len(texts)) / (1 + frequencies[shared]))
        features.append(TextFeature(name, rarity))
    return TextEncoder(features, described)


def _repeats(table: Table, name: str) -> Repeats:
    return Repeats.of((run for runs in table.map(partial(_sketches, name)) for run in runs), near_texts)


def _sketches(name: str, block: Block) -> list[tuple[Ints, Singles, Mask]]:
    """Rows that say "n/a" have no more in common than those that say nothing."""
    texts = _strings(column_of(block.load(), name))
    texts = pc.if_else(pc.is_in(pc.ascii_lower(texts), pa.array(sorted(USUAL_MISSING))), None, texts)
    runs = ((each, np.diff(each.starts) > 0) for each in ngram_runs(texts))
    return [(each.hashes()[filled], each.min_hashes(SKETCH)[filled], filled) for each, filled in runs]


KIND = Kind("text", _recognises, _fit, repeats=_repeats)
