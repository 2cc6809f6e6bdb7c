"""The `kernel_grid` field, and the distinct kernels that it names."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from math import log
from typing import Annotated, Any, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from rebalance.core.kernels.kernel import Kernel, KernelName
from rebalance.core.runtime import current
from rebalance.errors import TooLargeError
from rebalance.fields import Fields

POWERS_OF_TWO = [2.0**power for power in range(-10, 11)]
_DEFAULTS: dict[str, Sequence[float]] = {"gamma": POWERS_OF_TWO, "coef0": POWERS_OF_TWO, "degree": [2, 3, 4, 5]}
_TAKES = {"linear": (), "rbf": ("gamma",), "laplacian": ("gamma",), "poly": ("gamma", "coef0", "degree")}

Value = TypeVar("Value")
OneOrMore = Annotated[
    list[Value],
    Field(min_length=1, max_length=2000),
    BeforeValidator(lambda value: [value] if isinstance(value, int | float) else value),
]


class KernelFamily(Fields):
    """A parameter that is left out takes its default values."""

    name: KernelName
    gamma: OneOrMore[Annotated[float, Field(ge=1e-30, le=1e30)]] | None = None
    coef0: OneOrMore[Annotated[float, Field(ge=0, le=1e30)]] | None = None
    degree: OneOrMore[Annotated[int, Field(ge=1, le=10)]] | None = None

    @model_validator(mode="after")
    def _only_its_own(self) -> Self:
        for parameter in _TAKES["poly"]:
            if getattr(self, parameter) is not None and parameter not in _TAKES[self.name]:
                raise ValueError(f"the {self.name} kernel has no {parameter}")
        return self


KernelGrid = Annotated[
    Annotated[list[KernelFamily], Field(min_length=1, max_length=2000)] | None,
    Field(
        description='The kernels to choose from, as JSON: [{"name": "linear"}, {"name": "rbf", "gamma": [0.1, 1]}]. '
        "By default linear, RBF and polynomial, with gamma and coef0 from 2^-10 to 2^10 and degrees 2 to 5."
    ),
]


def kernels_of(grid: Sequence[KernelFamily] | None) -> list[Kernel]:
    limit = current().limits.max_kernels
    return _default_kernels(limit) if grid is None else _distinct(grid, limit)


@cache
def _default_kernels(limit: int) -> list[Kernel]:
    return _distinct([KernelFamily(name="linear"), KernelFamily(name="rbf"), KernelFamily(name="poly")], limit)


def _distinct(grid: Sequence[KernelFamily], limit: int) -> list[Kernel]:
    """Polynomials of one degree and one coef0 ÷ γ differ only by a factor. The γ nearest 1 stands for them."""
    found: dict[tuple[object, ...], Kernel] = {}
    for family in grid:
        values: list[dict[Any, None]] = [
            dict.fromkeys(getattr(family, name) or _DEFAULTS[name]) for name in _TAKES[family.name]
        ]
        for combination in product(*values):
            kernel = Kernel(family.name, *combination)
            gamma = kernel.gamma or 1
            key = (kernel.name, gamma) if kernel.coef0 is None else (kernel.degree, f"{kernel.coef0 / gamma:.12e}")
            if key not in found or abs(log(gamma)) < abs(log(found[key].gamma or 1)):
                found[key] = kernel
            if len(found) > limit:
                raise TooLargeError(
                    "too_many_kernels",
                    f"kernel_grid names more than the limit of {limit:,} distinct kernels.",
                )
    return list(found.values())
