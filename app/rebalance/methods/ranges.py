"""What the methods for a numeric target share: rare ranges grow, and usual ones shrink."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from pydantic import Field

from rebalance.core.amounts import Amounts
from rebalance.core.plan import NewRows, Offspring, Plan, class_rng
from rebalance.core.points import Floats, Ints
from rebalance.core.runtime import warn
from rebalance.core.strata import times
from rebalance.core.training_set import TrainingSet
from rebalance.errors import listed
from rebalance.methods.method import SizeParams, SynthesisParams
from rebalance.methods.over.growth import Growth, growths

Sized = TypeVar("Sized", bound=SizeParams)
BATCH = 1 << 15


class RangeParams(SynthesisParams):
    keep_usual: float = Field(
        1.0, gt=0, le=1, description="The share of the usual rows to keep, at random. Rare ranges grow to what is left."
    )


def on_ranges(data: TrainingSet, amounts: Amounts, params: Sized, rare: bool) -> Sized | None:
    """The parameters, held to the rare ranges or the usual ones unless they name their own. None if there are none."""
    if params.classes or params.counts:
        return params
    names, counts = data.strata.names, data.strata.counts
    own = [c for c in data.strata.present() if amounts.rare[c] == rare]
    if single := [names[c] for c in own if rare and counts[c] == 1]:
        warn("single_row_classes", f"Left alone, having one row each: {listed(single)}.")
    chosen = [names[c] for c in own if counts[c] > 1]
    return params.model_copy(update={"classes": chosen}) if chosen else None


def grown(
    data: TrainingSet, amounts: Amounts, params: RangeParams, grow: Callable[[Growth], Sequence[NewRows | Offspring]]
) -> Plan:
    """Thins the usual ranges as far as is asked, and has `grow` make each rare one's new rows."""
    keep, counts = np.ones(len(data), bool), data.strata.counts.copy()
    for label in (c for c in data.strata.present() if params.keep_usual < 1 and not amounts.rare[c]):
        counts[label] = max(times(counts[label], params.keep_usual), 1)
        keep[class_rng(params.seed, label).permutation(data.rows_of(label))[counts[label] :]] = False
    own = on_ranges(data, amounts, params, rare=True)
    growing = growths(replace(data, strata=replace(data.strata, counts=counts)), own) if own else []
    return Plan(None if keep.all() else keep, [batch for growth in growing for batch in grow(growth)])


def noisy_rows(growth: Growth, numbers: Floats, amounts: Amounts, parents: Ints, noise: Floats) -> list[NewRows]:
    """A row near each of `parents`, which are places in the range. `noise` is in the range's standard deviations.

    The target is the last coordinate. It gets noise too, but stays in its range.
    """
    values = amounts.values[growth.rows]
    columns = np.vstack([numbers.T, values])
    deviations, batches = columns.std(axis=1)[:, None], []
    for start in range(0, len(parents), BATCH):
        own = parents[start : start + BATCH]
        placed = growth.rng.standard_normal((len(columns), len(own)))
        placed *= deviations * noise[own]
        placed += columns[:, own]
        placed[-1].clip(values.min(), values.max(), out=placed[-1])
        batches.append(NewRows(growth.rows[own], growth.rows[own], np.zeros(len(own)), placed.T))
    return batches
