"""Texts as hashed n-grams: words, pairs of words, and runs of characters. Nothing is learnt or downloaded."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rebalance.core.compiled import compiled, inlined
from rebalance.core.hashing import GOLDEN
from rebalance.core.points import Floats, Ints, Singles

TERM_BITS = 20
TERMS = 1 << TERM_BITS
SPACE = 32
# Runs of so many characters in a word, its ends included. In a script without spaces, also all shorter runs.
RUN = 4
# Thai to Myanmar, Khmer, and the scripts of Chinese and Japanese.
UNSPACED = ((0x0E00, 0x109F), (0x1780, 0x17FF), (0x2E80, 0x9FFF), (0x20000, 0x3FFFF))


@dataclass(frozen=True)
class Ngrams:
    """Each text's distinct terms and how often it has them, laid out as a CSR matrix is."""

    starts: Ints
    terms: Ints
    counts: Ints

    @classmethod
    def of(cls, letters: NDArray[np.uint32], ends: Ints) -> "Ngrams":
        """Of the code points of texts laid end to end. Each word is followed by one space."""
        return cls(*_counted(letters, ends.astype(np.int64)))

    def projected(self, weights: Floats, axes: int) -> Floats:
        """texts × axes, of unit length. Each term adds its weight to one axis, with a sign, which keeps angles."""
        rows = np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))
        signed = np.where(self.terms // axes % 2, weights, -weights)
        sums = np.bincount(rows * axes + self.terms % axes, signed, (len(self.starts) - 1) * axes).reshape(-1, axes)
        return sums / np.sqrt(np.einsum("ij,ij->i", sums, sums)).clip(1e-30)[:, None]

    def hashes(self) -> Ints:
        """Equal for texts with the same terms, as often."""
        mixed = _mixed(np.uint64(0), self.terms + 1) * self.counts.astype(np.uint64)
        return np.diff(np.append(np.uint64(0), np.cumsum(mixed))[self.starts]).view(np.int64)

    def min_hashes(self, count: int) -> Singles:
        """texts × count. Two texts agree in a share of these that is about the share of their terms in common."""
        factors = np.random.default_rng(0).integers(2**32, size=count, dtype=np.uint32) | np.uint32(1)
        return _min_hashes(self.starts, self.terms, factors)


@inlined
def _mixed(state: Any, value: Any) -> Any:
    mixed = (state ^ np.uint64(value)) * GOLDEN
    return (mixed ^ (mixed >> np.uint64(29))) * GOLDEN


@inlined
def _is_unspaced(letter: Any) -> bool:
    found = False
    for first, last in UNSPACED:
        found |= first <= letter <= last
    return found


@inlined
def _hash_text(text: NDArray[np.uint32], hashes: NDArray[np.uint64]) -> int:
    """Fills `hashes` from the start, and says how many there are."""
    found, start, previous = 0, 0, np.uint64(0)
    for end in range(len(text)):
        if text[end] != SPACE:
            continue
        word = np.uint64(1)
        for place in range(start, end):
            word = _mixed(word, text[place])
        for first in range(start - 1, end):
            run = np.uint64(2)
            for place in range(first, min(first + RUN, end + 1)):
                run = _mixed(run, SPACE if place < start else text[place])
                if place - first == RUN - 1 or (start <= first and place < end and _is_unspaced(text[first])):
                    hashes[found], found = run, found + 1
        if start < end:
            hashes[found], found = word, found + 1
        if previous:
            hashes[found], found = _mixed(_mixed(np.uint64(3), previous), word), found + 1
        start, previous = end + 1, word
    return found


@compiled
def _counted(letters: NDArray[np.uint32], ends: Ints) -> tuple[Ints, Ints, Ints]:
    room = (RUN + 1) * len(letters)  # Only the pages that are written to take memory.
    starts, terms, counts = np.zeros(len(ends) + 1, np.int64), np.empty(room, np.int32), np.empty(room, np.int32)
    hashes, places, size, start = np.empty(room, np.uint64), np.zeros(TERMS, np.int64), 0, 0
    for row, end in enumerate(ends):
        for each in hashes[: _hash_text(letters[start:end], hashes)]:
            term = each >> np.uint64(64 - TERM_BITS)
            if places[term] <= starts[row]:  # Counted from 1, so this is the term's first time in this text.
                terms[size], counts[size] = term, 0
                size += 1
                places[term] = size
            counts[places[term] - 1] += 1
        starts[row + 1], start = size, end
    return starts, terms[:size].copy(), counts[:size].copy()


@compiled
def _min_hashes(starts: Ints, terms: Ints, factors: NDArray[np.uint32]) -> Singles:
    found, least = np.empty((len(starts) - 1, len(factors)), np.float32), np.empty(len(factors), np.uint32)
    for row in range(len(found)):
        least[:] = 0xFFFFFFFF
        for term in terms[starts[row] : starts[row + 1]]:
            own = np.uint32(_mixed(np.uint64(1), term) >> np.uint64(32))
            for place in range(len(factors)):
                least[place] = min(least[place], np.uint32(own * factors[place]))
        for place in range(len(factors)):
            found[row, place] = least[place] % 0xFFFFFF  # A float32 holds these exactly.
    return found
