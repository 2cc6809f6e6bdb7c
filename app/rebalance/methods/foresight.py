"""Works out a run's class sizes from its parameters, so that what cannot be done is refused before any work."""

from collections.abc import Sequence
from dataclasses import replace

from rebalance.core.runtime import collecting_warnings
from rebalance.core.strata import Strata, check_result_rows
from rebalance.methods.method import SizeParams, Step
from rebalance.methods.over.smote import SmoteParams


def foreseen_rows(steps: Sequence[Step], bags: int, strata: Strata) -> int | None:
    """Of all the bags. None from a step on whose size only the rows can tell."""
    with collecting_warnings():  # The run gives them.
        for step in steps:
            params, counts = step.params, strata.counts.copy()
            if not isinstance(params, SizeParams):
                return None
            if step.method.family == "over":
                n = params.n if isinstance(params, SmoteParams) else None
                for label, added in strata.raised(params.ratio, params.counts, params.classes, n).items():
                    counts[label] += added
            else:
                for label, final in strata.lowered(params.ratio, params.counts, params.classes).items():
                    counts[label] = final
            strata = replace(strata, counts=counts)
    check_result_rows(rows := bags * int(strata.counts.sum()))
    return rows
