"""What the diagnostics say of new rows: the rules that they obey, and how many of them equal a real row."""

from typing import Any

import numpy as np

from rebalance.core.runtime import warn
from rebalance.methods.running import StepResult
from rebalance.tables.frame import Frame
from rebalance.tables.rules.copies import copy_share
from rebalance.tables.rules.rulebook import RuleInForce

MOST_LISTED = 200
MANY_COPIES = 0.25


def describe_rules(frame: Frame, done: list[StepResult]) -> dict[str, Any] | None:
    """None where no row was made. Of too many rules, the user's and those that changed most cells are listed."""
    if not (making := [each for each in done if each.added]):
        return None
    changed: dict[tuple[str, int | None, str | None], tuple[RuleInForce, int]] = {}
    for each in making:
        for entry, cells in zip(each.rulebook.entries, each.cells_changed.tolist(), strict=True):
            key = entry.rule.id, entry.label, entry.given and str(entry.rule)
            changed[key] = entry, cells + changed.get(key, (entry, 0))[1]
    ranked = sorted(changed.values(), key=lambda pair: (not pair[0].given, -pair[1]))

    shares = [copy_share(frame, each.result, each.added, each.features) for each in making]
    share = float(np.average(shares, weights=[each.added for each in making]))
    if share > MANY_COPIES and any(any(batch.recipe) for each in making for batch in each.plan.new):
        warn(
            "many_copies",
            f"{share:.0%} of the new rows equal a real row, since the table leaves little room between its rows. "
            "They add weight but no variety, so class-weight or random-over may serve as well.",
        )
    found = [_described(entry, cells, frame) for entry, cells in ranked[:MOST_LISTED]]
    return {"found": found, "count": len(ranked), "copy_share": share}


def _described(entry: RuleInForce, cells: int, frame: Frame) -> dict[str, Any]:
    return {
        "id": entry.rule.id,
        "kind": entry.rule.kind,
        "text": str(entry.rule),
        "columns": [column.name for column in entry.rule.columns],
        "label": None if entry.label is None else frame.names[entry.label],
        "source": "given" if entry.given else "found",
        "cells_changed": cells,
    }
