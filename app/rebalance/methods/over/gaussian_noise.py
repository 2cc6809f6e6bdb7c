"""Gaussian noise (Branco, Torgo and Ribeiro, 2019): copies of rare rows, with noise on their numbers and target."""

from typing import Annotated

import numpy as np
from pydantic import Field

from rebalance.core.amounts import Amounts
from rebalance.core.plan import NewRows, Plan
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Method
from rebalance.methods.over.growth import Growth
from rebalance.methods.ranges import RangeParams, grown, noisy_rows

Noise = Annotated[float, Field(ge=0, le=10, description="The noise, in standard deviations of the rare range.")]


class GaussianNoiseParams(RangeParams):
    noise: Noise = 0.1


def gaussian_noise(data: TrainingSet, amounts: Amounts, params: GaussianNoiseParams) -> Plan:
    def grow(growth: Growth) -> list[NewRows]:
        parents = np.repeat(np.arange(len(growth.rows)), growth.evenly())
        noise = np.full(len(growth.rows), params.noise)
        return noisy_rows(growth, data.points(growth.rows).numbers, amounts, parents, noise)

    return grown(data, amounts, params, grow)


METHOD = Method(
    "gaussian-noise",
    "over",
    "For a numeric target: repeats rare rows with a little Gaussian noise on their numbers and target.",
    GaussianNoiseParams,
    for_amounts=gaussian_noise,
)
