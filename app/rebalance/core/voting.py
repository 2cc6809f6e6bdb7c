"""Majority votes among neighbours, on their classes or their categories."""

from collections.abc import Iterator

import numpy as np

from rebalance.core.compiled import compiled
from rebalance.core.points import Ints, Mask


def winners(ballots: Ints) -> Ints:
    """The commonest value in each row. A tie goes to the lowest."""
    return np.where(_on_winning_side(ballots), ballots, ballots.max(initial=0)).min(axis=1)


def voted_donors(codes: Ints, voters: Ints, elections: Ints, rng: np.random.Generator) -> Ints:
    """For each election and category column, a voter who has the commonest category. Ties go by lot.

    An election is a row of `voters`, and voters are rows of `codes`.
    """
    donors = np.empty((codes.shape[1], len(elections)), np.int64)
    for columns, ballots in _questions(codes):
        won = _on_winning_side(ballots[voters])
        sizes = won.sum(axis=1)
        # Tied categories have equally many voters, so a fair pick of a voter is one of a category.
        lots = (rng.random(len(elections)) * sizes[elections]).astype(np.int64)
        donors[columns] = voters[won][(np.cumsum(sizes) - sizes)[elections] + lots]
    return donors.T


def _questions(codes: Ints) -> Iterator[tuple[slice, Ints]]:
    """Each column, except that a one-hot group is one question, so that its answer is a valid row.

    Such a group is a run of two-valued columns with at most one pattern more than it has columns.
    """
    columns = [np.unique(column, return_inverse=True)[1] for column in codes.T]
    start = 0
    while start < len(columns):
        stop, ballots = start + 1, columns[start]
        while stop < len(columns) and columns[start].max() < 2 and columns[stop].max() < 2:
            patterns, joint = np.unique(2 * ballots + columns[stop], return_inverse=True)
            if len(patterns) > stop - start + 2:
                break
            stop, ballots = stop + 1, joint
        yield slice(start, stop), ballots
        start = stop


def _on_winning_side(ballots: Ints) -> Mask:
    return _mark_commonest(np.ascontiguousarray(ballots, np.int32), int(ballots.max(initial=0)) + 1)


@compiled
def _mark_commonest(ballots: Ints, values: int) -> Mask:
    won, tally = np.empty(ballots.shape, np.bool_), np.zeros(values, np.int64)
    for row in range(len(ballots)):
        most = 0
        for value in ballots[row]:
            tally[value] += 1
            most = max(most, tally[value])
        for place in range(ballots.shape[1]):
            won[row, place] = tally[ballots[row, place]] == most
        for value in ballots[row]:
            tally[value] = 0
    return won
