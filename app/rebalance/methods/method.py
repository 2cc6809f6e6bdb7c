"""What a method is, and the parameters that several share."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

import numpy as np
from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from rebalance.core.amounts import Amounts
from rebalance.core.label_sets import LabelSets
from rebalance.core.plan import Plan
from rebalance.core.points import Floats
from rebalance.core.runtime import warn
from rebalance.core.subgroups import Subgroups
from rebalance.core.training_set import TrainingSet
from rebalance.fields import Fields
from rebalance.tables.numbers.reading import Scale
from rebalance.tables.options import TASKS, Task

Family = Literal["over", "under", "clean", "combined", "other"]
FAMILIES = get_args(Family)
SIZE_FIELDS = ("ratio", "counts", "n", "epsilon")
WEIGHT_COLUMN = "Adds each row's weight under this name. Keep it from the model's features."

# Python callers and JSON steps may give a label as the number or boolean that it is.
Label = Annotated[str, BeforeValidator(lambda value: str(value) if isinstance(value, int | float) else value)]
NeighborCount = Annotated[int, Field(ge=1, le=1000)]
RuleTexts = Annotated[
    list[Annotated[str, Field(max_length=2000)]],
    Field(max_length=200),
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
]


class Params(Fields):
    scale: Scale = Field("standard", description="How numeric columns are scaled for distances.")
    seed: int = Field(0, ge=0, lt=2**63, description="The same request and seed give the same table.")

    @model_validator(mode="after")
    def _one_size(self) -> Self:
        given = [name for name in SIZE_FIELDS if name in self.model_fields_set and getattr(self, name) is not None]
        if len(given) > 1:
            raise ValueError(f"Give only one of {' and '.join(given)}")
        return self


BagCount = Annotated[
    int,
    Field(
        ge=1,
        le=1000,
        description="Draws this many times, and numbers the draws in a column _bag. Train a model on each, and "
        "average their probabilities.",
    ),
]


class BagParams(Params):
    """Of whatever draws at random, or runs methods that do."""

    bags: BagCount | None = None


class ClassParams(Params):
    classes: list[Label] | None = Field(None, description="The labels that the method may act on.")


class SizeParams(ClassParams):
    ratio: float | None = Field(
        None,
        gt=0,
        le=1,
        description="The wanted size of smaller classes, as a share of larger ones. 1 by default.",
    )
    counts: dict[Label, PositiveInt] | None = Field(None, description='Final class sizes, as JSON: {"label": 500}.')


class LabelBudget(Params):
    budget: float | None = Field(
        None,
        gt=0,
        le=100,
        description="With several labels: the most rows to add or drop, as a share of the table. By default "
        "MeanIR ÷ 4, up to 1, for adding, and 0.25 for dropping.",
    )


class RuleParams(Params):
    """Of whatever makes new rows, or runs methods that do."""

    rules: RuleTexts | None = Field(
        None,
        description="New rows obey the rules that are found in the table. none finds none. Repeat the field to add "
        "your own: age >= 18, plan in (1, 2, 5), start <= end, total = net + tax, together(lat, lon).",
    )
    skip_rules: RuleTexts | None = Field(
        None, description="Found rules to switch off, each by its id in the diagnostics, such as order:debt,assets."
    )
    new_ids: Literal["copy", "empty"] | None = Field(
        None, description="New rows copy their parent's identifiers by default. empty leaves those cells empty."
    )


class BlendParams(BagParams, RuleParams):
    precision: Literal["column", "full"] = Field(
        "column", description="New floats get their column's decimals, or with full all their digits."
    )


class SynthesisParams(BlendParams, SizeParams):
    pass


AnyParams = TypeVar("AnyParams", bound=Params)


def reseeded(params: AnyParams, bag: int) -> AnyParams:
    """The first bag has the request's seed, and no bag of one request is a bag of the next seed's."""
    if not bag:
        return params
    return params.model_copy(update={"seed": int(np.random.default_rng([params.seed, bag]).integers(2**63))})


def warn_of_few_rows(subject: str, rows: int, k: int) -> None:
    """The search shrinks k by itself; this says so."""
    if rows <= k:
        warn("k_reduced", f"{subject} has {rows} rows to work from, so k is {rows - 1} for it, not {k}.")


@dataclass(frozen=True)
class Step:
    method: "Method"
    params: Params

    @classmethod
    def of(cls, method: "Method", outer: Params, **own: Any) -> "Step":
        """A step of a combined method. It takes those of its fields that were given to the whole."""
        shared = outer.model_dump(include=set(method.params.model_fields), exclude_unset=True)
        return cls(method, method.params(**shared | own))

    @property
    def bags(self) -> int | None:
        return self.params.bags if isinstance(self.params, BagParams) else None


@dataclass(frozen=True)
class Method:
    """Has a plan for each kind of target that it suits, or else `steps` that name other methods to run in turn."""

    name: str
    family: Family
    summary: str
    params: type[Params]
    plan: Callable[[TrainingSet, Any], Plan] | None = None
    steps: Callable[[Any], Sequence[Step]] | None = None
    for_amounts: Callable[[TrainingSet, Amounts, Any], Plan] | None = None
    for_labels: Callable[[TrainingSet, LabelSets, Any], Plan] | None = None
    # For classes, given the rows' weights. Any other plan sees one subgroup at a time.
    across_subgroups: Callable[[TrainingSet, Subgroups, Floats | None, Any], Plan] | None = None
    # Gives so many plans that depend on each other. Without it, each bag is `plan` with another seed.
    bags: Callable[[TrainingSet, Any, int], Iterator[Plan]] | None = None
    # Whether it leaves each class's distribution as it was, so that priors can correct a model's scores.
    keeps_distributions: bool = False
    # Holds only the minority and a few numbers per row, so the table may be larger than memory.
    streams: bool = False
    slow: bool = False  # Takes seconds even on a small table.

    def __post_init__(self) -> None:
        planned = any((self.plan, self.for_amounts, self.for_labels, self.across_subgroups))
        assert planned != bool(self.steps), f"{self.name} needs a plan or steps, and not both"

    @property
    def tasks(self) -> tuple[Task, ...]:
        """The kinds of target that it suits. Steps that the user chooses may suit any."""
        if "steps" in self.params.model_fields:
            return TASKS
        plans = self.plan or self.across_subgroups or self.steps, self.for_amounts, self.for_labels
        return tuple(task for task, plan in zip(TASKS, plans, strict=True) if plan)
