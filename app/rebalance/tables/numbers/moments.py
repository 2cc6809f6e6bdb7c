"""Each numeric column's range, mean and deviation, found block by block without overflow."""

from dataclasses import dataclass

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.points import Floats, Mask

# All values are whole or such as 2.25; all are 32-bit floats, and some only as 3.0999999046325684 is; or neither.
SHORT, WIDENED, WIDE = range(3)


@dataclass(frozen=True)
class Moments:
    """Of the finite values, with one entry for each column."""

    count: Floats
    low: Floats
    high: Floats
    mean: Floats
    deviation: Floats
    between: Mask  # whether any value lies strictly between low and high
    width: Floats  # SHORT, WIDENED or WIDE

    @classmethod
    def of(cls, columns: Floats) -> "Moments":
        count, low, high, mean, deviation, between, width = _moments(columns, columns.view(np.int64))
        return cls(count, low, high, mean, deviation, between > 0, width)

    @classmethod
    def repeated(cls, values: Floats, count: Floats) -> "Moments":
        ends = np.where(count > 0, values, np.inf), np.where(count > 0, values, -np.inf)
        zeros = np.zeros(len(values))
        return cls(count, *ends, values, zeros, zeros > 0, zeros)

    def merged(self, other: "Moments") -> "Moments":
        count, low, high = (
            self.count + other.count,
            np.minimum(self.low, other.low),
            np.maximum(self.high, other.high),
        )
        share = other.count / np.maximum(count, 1)
        half_gap = other.mean / 2 - self.mean / 2
        within = np.hypot(np.sqrt(1 - share) * self.deviation, np.sqrt(share) * other.deviation)
        deviation = np.hypot(within, 2 * np.sqrt(share * (1 - share)) * half_gap)
        ends = np.array([self.low, self.high, other.low, other.high])
        between = self.between | other.between | ((ends > low) & (ends < high)).any(axis=0)
        mean = self.mean + share * half_gap + share * half_gap
        return Moments(count, low, high, mean, deviation, between, np.maximum(self.width, other.width))


@compiled
def _moments(columns: Floats, bits: np.ndarray) -> Floats:
    found, line = np.zeros((7, len(columns))), np.empty(columns.shape[1])
    ends, magnitude = np.empty(2, np.int64), 2**63 - 1
    for column in range(len(columns)):
        # Floats are ordered like their bits (reversed below zero), and integer extremes vectorise.
        # With the lanes below, that takes a tenth or more off SMOTE on creditcard_fraud.
        count, least, most = 0, magnitude, -magnitude
        for row in range(columns.shape[1]):
            value = bits[column, row]
            finite, key = (value & magnitude) < 0x7FF << 52, value ^ ((value >> 63) & magnitude)
            count += finite
            least, most = min(least, key if finite else magnitude), max(most, key if finite else -magnitude)
        if not count:
            found[1, column], found[2, column] = np.inf, -np.inf
            continue
        ends[0], ends[1] = least ^ ((least >> 63) & magnitude), most ^ ((most >> 63) & magnitude)
        low, high = ends.view(np.float64)
        middle, reach = low / 2 + high / 2, max(high / 2 - low / 2, 1e-300)
        shrink, between = 1 / reach, 0
        for row in range(columns.shape[1]):
            number = columns[column, row]
            line[row] = (number - middle) * shrink if abs(number) < np.inf else 0.0
            between += (low < number) & (number < high)
        center = _total(line) / count
        for row in range(columns.shape[1]):
            line[row] = (line[row] - center) ** 2 if abs(columns[column, row]) < np.inf else 0.0
        found[0, column], found[1, column], found[2, column] = count, low, high
        found[3, column], found[4, column] = middle + center * reach, np.sqrt(_total(line) / count) * reach
        found[5, column], found[6, column] = between, _width(columns[column], bits[column])
    return found


@inlined
def _width(values: Floats, bits: np.ndarray) -> int:
    width = SHORT
    for row, value in enumerate(values):
        if np.float32(value) != value and value == value:
            return WIDE
        width |= np.floor(value * 16) < value * 16 and bits[row] % 2**36 > 0  # It takes over 17 bits.
    return width


@inlined
def _total(values: Floats) -> float:
    """In lanes, which is both quicker and more exact than one running sum."""
    lanes = np.zeros(32)
    whole = len(values) - len(values) % 32
    for start in range(0, whole, 32):
        for lane in range(32):
            lanes[lane] += values[start + lane]
    total = rest = 0.0
    for lane in range(32):
        total += lanes[lane]
    for row in range(whole, len(values)):
        rest += values[row]
    return total + rest
