"""ROSE (Menardi and Torelli, 2014): a smoothed bootstrap. Random minority rows, plus Gaussian noise."""

from functools import partial

import numpy as np
from pydantic import Field

from rebalance.core.plan import NewRows, Plan
from rebalance.core.points import Floats, Ints
from rebalance.core.runtime import map_blocks, warn
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Method, SynthesisParams
from rebalance.methods.over.growth import growths

BATCH = 1 << 15


class RoseParams(SynthesisParams):
    shrinkage: float = Field(1.0, ge=0, le=100, description="Multiplies the noise. 0 repeats rows as they are.")


def rose(data: TrainingSet, params: RoseParams) -> Plan:
    new: list[NewRows] = []
    bandwidths = {}
    for growth in growths(data, params):
        numbers = data.points(growth.rows).numbers
        count, columns = numbers.shape
        if not columns:
            warn("no_numbers", "There is no numeric column to add noise to, so rows are repeated as they are.")
        # Silverman's rule, which is best for a Gaussian class.
        bandwidth = params.shrinkage * (4 / ((columns + 2) * count)) ** (1 / (columns + 4))
        bandwidths[growth.name] = bandwidth
        sizes = [min(BATCH, growth.added - start) for start in range(0, growth.added, BATCH)]
        draw = partial(_noisy_rows, growth.rows, np.ascontiguousarray(numbers.T), bandwidth * numbers.std(axis=0))
        new += map_blocks(draw, list(zip(sizes, growth.rng.spawn(len(sizes)), strict=True)), local=True)
    return Plan(new=new, details={"bandwidth": bandwidths})


def _noisy_rows(rows: Ints, columns: Floats, deviations: Floats, batch: tuple[int, np.random.Generator]) -> NewRows:
    size, rng = batch
    picks = rng.integers(len(rows), size=size)
    if not deviations.any():
        return NewRows(rows[picks], rows[picks], np.zeros(size))
    numbers = rng.standard_normal((len(columns), size))
    for out, values, deviation in zip(numbers, columns, deviations, strict=True):
        out *= deviation
        out += values[picks]
    return NewRows(rows[picks], rows[picks], np.zeros(size), numbers.T)


METHOD = Method("rose", "over", "Repeats random minority rows with Gaussian noise on their numbers.", RoseParams, rose)
