"""Whose turn it is."""

from collections.abc import Iterable, Mapping
from itertools import count

from rebalance.jobs.job import Job
from rebalance.jobs.records import Lane


class Turns:
    """A free worker goes to the owner with the fewest jobs running, and of those to the one served longest ago.

    An owner's own jobs start in order of arrival, except that large ones leave one worker for small ones.
    """

    def __init__(self) -> None:
        self._last_turn: dict[str, int] = {}
        self._turns = count()

    def take(
        self, waiting: Iterable[Job | Lane], running: list[Job | Lane], elsewhere: Mapping[str, int], capacity: int
    ) -> Job | Lane | None:
        large_may_start = sum(each.large for each in running) < max(capacity - 1, 1)
        busy = [each.owner for each in running]

        def rank(each: Job | Lane) -> tuple[int, int, str]:
            oldest = each.oldest if isinstance(each, Lane) else each.id
            return busy.count(each.owner) + elsewhere.get(each.owner, 0), self._last_turn.get(each.owner, -1), oldest

        chosen = min((each for each in waiting if large_may_start or not each.large), key=rank, default=None)
        if chosen:
            self._last_turn[chosen.owner] = next(self._turns)
        return chosen
