"""The `search` field of the methods that look for neighbours."""

from collections.abc import Callable
from dataclasses import replace
from typing import Literal

from pydantic import Field

from rebalance.core.neighbors.approximate import approximating
from rebalance.core.plan import Plan
from rebalance.core.runtime import warn
from rebalance.methods.method import Params

LOW_RECALL = 0.9


class SearchParams(Params):
    search: Literal["exact", "approximate"] = Field(
        "exact",
        description="approximate is much quicker on very large tables, misses a few neighbours, and reports its "
        "recall. It needs the extra of that name.",
    )


def searched_as_asked(plan: Callable[[], Plan], params: Params) -> Plan:
    """Every search inside `plan` goes as the field says, and an approximate plan's details give the recall."""
    if not isinstance(params, SearchParams) or params.search == "exact":
        return plan()
    with approximating(params.seed) as searches:
        made = plan()
    if (recall := searches.recall) < LOW_RECALL:
        warn(
            "low_recall",
            f"The approximate search found {recall:.0%} of the true neighbours in a sample, since these rows "
            "form no clusters to search by. Use search=exact, or fewer columns.",
        )
    return replace(made, details=made.details | {"search": {"recall": recall, "sampled_rows": searches.sampled}})
