"""Search by k-d tree, which wins where the rows fill few dimensions.

It splits on the numeric columns. Categories only add distance, so its boxes stay lower bounds.
"""

from dataclasses import dataclass

import numpy as np

from rebalance.core.compiled import compiled, inlined
from rebalance.core.neighbors.lots import Tickets
from rebalance.core.neighbors.ranking import Neighbors, offer, rounded
from rebalance.core.points import Floats, Ints, Points, squared_distance

LEAF_ROWS = 24
START, STOP, LEFT_CHILD = 0, 1, 2  # The fields of a node. The right child follows the left.


@dataclass(frozen=True)
class Tree:
    points: Points  # in leaf order, so rows that are near each other in space are near here
    rows: Ints  # their row numbers
    names: Ints  # what a search calls them
    nodes: Ints
    boxes: Floats  # nodes × (low, high) × columns

    @classmethod
    def of(cls, points: Points, names: Ints) -> "Tree":
        numbers = points.numbers.copy()
        rows, nodes, boxes = _build(numbers)
        return cls(Points(numbers, points.codes[rows], points.weight), rows, names[rows], nodes, boxes)

    def search(self, queries: Points, tickets: Tickets, k: int) -> tuple[Neighbors, int]:
        """The neighbours, and how many distances it took to find them."""
        found = Neighbors.none_yet(np.full(len(queries), np.inf), k)
        measured = _search(
            (queries.numbers, queries.codes, tickets, found.rows, found.squared),
            (self.points.numbers, self.points.codes, self.names, self.nodes, self.boxes),
            self.points.weight**2,
        )
        return found, measured


@compiled
def _build(numbers: Floats) -> tuple[Ints, Ints, Floats]:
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

    boxes = np.empty((made, 2, columns))
    for node in range(made - 1, -1, -1):
        left = nodes[node, LEFT_CHILD]
        for column in range(columns):
            if left:
                low = min(boxes[left, 0, column], boxes[left + 1, 0, column])
                high = max(boxes[left, 1, column], boxes[left + 1, 1, column])
            else:
                low, high = np.inf, -np.inf
                for row in range(nodes[node, START], nodes[node, STOP]):
                    low, high = min(low, numbers[row, column]), max(high, numbers[row, column])
            boxes[node, 0, column], boxes[node, 1, column] = low, high
    return rows, nodes[:made].copy(), boxes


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
    # Summed in the order of `squared_distance`, so that rounding cannot lift it above one.
    total = 0.0
    for column in range(queries.shape[1]):
        value = queries[query, column]
        gap = value - min(max(value, boxes[node, 0, column]), boxes[node, 1, column])
        total += gap * gap
    return total


@compiled
def _search(
    asked: tuple[Floats, Ints, Tickets, Ints, Floats], tree: tuple[Floats, Ints, Ints, Ints, Floats], mismatch: float
) -> int:
    queries, query_codes, tickets, found, squared = asked
    numbers, codes, names, nodes, boxes = tree
    waiting, waiting_gap = np.empty(len(nodes) + 1, np.int64), np.empty(len(nodes) + 1)
    last, measured = found.shape[1] - 1, 0
    for query in range(len(queries)):
        waiting[0], waiting_gap[0], depth = 0, 0.0, 1
        while depth:
            depth -= 1
            node = waiting[depth]
            if rounded(waiting_gap[depth]) > squared[query, last]:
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
                measured += 6
                continue
            for place in range(nodes[node, START], nodes[node, STOP]):
                distance = squared_distance(queries, query_codes, query, numbers, codes, place, mismatch)
                if rounded(distance) <= squared[query, last]:
                    offer(found, squared, query, names[place], distance, tickets[query])
            measured += nodes[node, STOP] - nodes[node, START]
    return measured
