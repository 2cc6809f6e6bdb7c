"""Search by k-d tree, which wins where the rows fill few dimensions.

It splits on the numeric columns. Categories only add distance, so its boxes stay lower bounds.
"""

from dataclasses import dataclass

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.neighbors.lots import Tickets
from rebalance.core.neighbors.ranking import ROUNDING, Neighbors, offer
from rebalance.core.points import Floats, Ints, Points, squared_distance

LEAF_ROWS = 64
NODE_COST, HIT_COST = 24, 4  # the time to open a node and to rank a row, in a leaf's distances
START, STOP, LEFT_CHILD = 0, 1, 2  # The fields of a node. The right child follows the left.


@dataclass(frozen=True)
class Tree:
    points: Points  # in leaf order, so rows that are near each other in space are near here
    rows: Ints  # their row numbers
    names: Ints  # what a search calls them
    nodes: Ints
    boxes: Floats  # nodes × (low, high) × columns
    leaves: Floats  # the numbers again, each leaf's as columns × rows

    @classmethod
    def of(cls, points: Points, names: Ints) -> "Tree":
        numbers = points.numbers.copy()
        rows, nodes, boxes, leaves = _build(numbers)
        return cls(Points(numbers, points.codes[rows], points.weight), rows, names[rows], nodes, boxes, leaves)

    def search(self, queries: Points, tickets: Tickets, k: int) -> tuple[Neighbors, int]:
        """The neighbours, and how many distances it took to find them."""
        found = Neighbors.none_yet(np.full(len(queries), np.inf), k)
        measured = _search(
            (queries.numbers, queries.codes, tickets, found.rows, found.squared),
            (self.points.numbers, self.points.codes, self.names, self.nodes, self.boxes, self.leaves),
            self.points.weight**2,
        )
        return found, measured


@compiled
def _build(numbers: Floats) -> tuple[Ints, Ints, Floats, Floats]:
    count, columns = numbers.shape
    rows = np.arange(count)
    nodes = np.empty((2 * count, 3), np.int64)
    nodes[0, START], nodes[0, STOP] = 0, count
    node, made = 0, 1
    while node < made:
        start, stop = nodes[node, START], nodes[node, STOP]
        middle = _split(numbers, rows, start, stop) if stop - start > LEAF_ROWS else start
        nodes[node, LEFT_CHILD] = 0
        if start < middle < stop:
            nodes[node, LEFT_CHILD] = made
            nodes[made, START], nodes[made, STOP] = start, middle
            nodes[made + 1, START], nodes[made + 1, STOP] = middle, stop
            made += 2
        node += 1

    boxes, leaves = np.empty((made, 2, columns)), np.zeros(numbers.size + LEAF_ROWS)
    for node in range(made - 1, -1, -1):
        start, stop, left = nodes[node, START], nodes[node, STOP], nodes[node, LEFT_CHILD]
        for column in range(columns):
            if left:
                low = min(boxes[left, 0, column], boxes[left + 1, 0, column])
                high = max(boxes[left, 1, column], boxes[left + 1, 1, column])
            else:
                low, high = np.inf, -np.inf
                for row in range(start, stop):
                    leaves[start * columns + column * (stop - start) + row - start] = numbers[row, column]
                    low, high = min(low, numbers[row, column]), max(high, numbers[row, column])
            boxes[node, 0, column], boxes[node, 1, column] = low, high
    return rows, nodes[:made].copy(), boxes, leaves


@inlined
def _split(numbers: Floats, rows: Ints, start: int, stop: int) -> int:
    """Part the rows at the mean of the column that varies most in a sample of them."""
    step = max((stop - start) // 32, 1)
    sampled = (stop - start + step - 1) // step
    widest, most, cut = 0, -1.0, 0.0
    for column in range(numbers.shape[1]):
        origin, total, squares = numbers[start, column], 0.0, 0.0
        for row in range(start, stop, step):
            offset = numbers[row, column] - origin
            total += offset
            squares += offset * offset
        spread = squares - total * total / sampled
        if spread > most:
            widest, most, cut = column, spread, origin + total / sampled
    low, high = start, stop - 1
    while low <= high:
        if numbers[low, widest] <= cut:
            low += 1
        elif numbers[high, widest] > cut:
            high -= 1
        else:
            rows[low], rows[high] = rows[high], rows[low]
            for column in range(numbers.shape[1]):
                numbers[low, column], numbers[high, column] = numbers[high, column], numbers[low, column]
    return low


@inlined
def _squared_gap(queries: Floats, query: int, boxes: Floats, node: int) -> float:
    total = 0.0
    for column in range(queries.shape[1]):
        value = queries[query, column]
        gap = value - min(max(value, boxes[node, 0, column]), boxes[node, 1, column])
        total += gap * gap
    return total


@compiled
def _search(
    asked: tuple[Floats, Ints, Tickets, Ints, Floats],
    tree: tuple[Floats, Ints, Ints, Ints, Floats, Floats],
    mismatch: float,
) -> int:
    queries, query_codes, tickets, found, squared = asked
    numbers, codes, names, nodes, boxes, leaves = tree
    sums, hits = np.empty(LEAF_ROWS), np.empty(LEAF_ROWS, np.int64)
    waiting, waiting_gap = np.empty(len(nodes) + 1, np.int64), np.empty(len(nodes) + 1)
    last, measured = found.shape[1] - 1, 0
    for query in range(len(queries)):
        waiting[0], waiting_gap[0], depth, limit = 0, 0.0, 1, np.inf
        while depth:
            depth -= 1
            node = waiting[depth]
            if waiting_gap[depth] > limit:
                continue
            near = nodes[node, LEFT_CHILD]
            if near:
                far = near + 1
                near_gap = _squared_gap(queries, query, boxes, near)
                far_gap = _squared_gap(queries, query, boxes, far)
                if far_gap < near_gap:
                    near, far, near_gap, far_gap = far, near, far_gap, near_gap
                waiting[depth], waiting_gap[depth] = far, far_gap
                waiting[depth + 1], waiting_gap[depth + 1] = near, near_gap
                depth += 2
                measured += NODE_COST
                continue
            # A leaf's numbers are measured in vector lanes, and the few near rows are listed without branches.
            start, size = nodes[node, START], nodes[node, STOP] - nodes[node, START]
            for first in range(0, size, LEAF_ROWS):  # Rows with equal numbers may make a longer leaf.
                for lane in range(LEAF_ROWS):
                    sums[lane] = 0.0
                for column in range(queries.shape[1]):
                    value, at = queries[query, column], np.uint64(start * queries.shape[1] + column * size + first)
                    for lane in range(LEAF_ROWS):
                        sums[lane] += (value - leaves[at + np.uint64(lane)]) ** 2
                listed = 0
                for lane in range(min(LEAF_ROWS, size - first)):
                    hits[listed] = lane
                    listed += sums[lane] <= limit
                for hit in range(listed):
                    if sums[hits[hit]] <= limit:
                        place = start + first + hits[hit]
                        distance = squared_distance(queries, query_codes, query, numbers, codes, place, mismatch)
                        if distance <= limit and offer(found, squared, query, names[place], distance, tickets[query]):
                            limit = squared[query, last] * (1 + ROUNDING)
                        measured += HIT_COST
            measured += size
    return measured
