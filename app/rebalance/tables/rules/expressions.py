"""Arithmetic on columns. A value comes with its slack: how far the rounding of its inputs may have moved it."""

from dataclasses import dataclass
from math import log

import numpy as np

from rebalance.core.points import Floats
from rebalance.tables.rules.calendar import DATE_PARTS, PACKINGS
from rebalance.tables.rules.columns import DAY, Cells, RuleColumn, distinct_columns

Measured = tuple[Floats, Floats | float]
_RANKS = {"+": 1, "-": 1, "*": 2, "/": 2, "^": 3}


SPANS = {"days": DAY, "hours": 3600, "minutes": 60, "seconds": 1, "weeks": 7 * DAY, "years": 365.25 * DAY}
LOGARITHMS = {"log": 1.0, "log10": log(10), "log2": log(2)}
FUNCTIONS = (*DATE_PARTS, *SPANS, *PACKINGS, *LOGARITHMS, "year_month_day", "date", "abs")


@dataclass(frozen=True)
class Number:
    value: float
    text: str = ""

    def __str__(self) -> str:
        return self.text or f"{self.value:.10g}"


@dataclass(frozen=True)
class Call:
    function: str
    argument: "Expression"

    def __str__(self) -> str:
        return f"{self.function}({self.argument})"


@dataclass(frozen=True)
class Arithmetic:
    sign: str
    left: "Expression"
    right: "Expression"

    def __str__(self) -> str:
        def side(part: "Expression", least: int) -> str:
            return f"({part})" if isinstance(part, Arithmetic) and _RANKS[part.sign] < least else str(part)

        return f"{side(self.left, _RANKS[self.sign])} {self.sign} {side(self.right, _RANKS[self.sign] + 1)}"


Expression = RuleColumn | Number | Call | Arithmetic


def columns_of(expression: Expression) -> tuple[RuleColumn, ...]:
    match expression:
        case RuleColumn():
            return (expression,)
        case Call():
            return columns_of(expression.argument)
        case Arithmetic():
            return distinct_columns(columns_of(expression.left) + columns_of(expression.right))
    return ()


def value_of(expression: Expression, cells: Cells) -> Floats:
    return cells[expression.name] if isinstance(expression, RuleColumn) else measured(expression, cells)[0]


def measured(expression: Expression, cells: Cells) -> Measured:
    match expression:
        case RuleColumn():
            values = cells[expression.name]
            return values, np.abs(values) * expression.noise + expression.rounding
        case Number():
            return np.array([expression.value]), 0.0
        case Call(function, argument):
            return _called(function, *measured(argument, cells))
    return _combined(expression.sign, measured(expression.left, cells), measured(expression.right, cells))


def _called(function: str, values: Floats, slack: Floats | float) -> Measured:
    if function in SPANS:
        return values / SPANS[function], slack / SPANS[function]
    if function in PACKINGS:
        return PACKINGS[function].moments(values), 0.0
    if function == "year_month_day":
        return PACKINGS["yyyymmdd"].packed(values), 0.0
    if function in LOGARITHMS:
        return np.log(values) / LOGARITHMS[function], 2 * slack / np.abs(values) / LOGARITHMS[function]
    if function == "abs":
        return np.abs(values), slack
    return values // DAY * DAY if function == "date" else DATE_PARTS[function](values), 0.0


def _combined(sign: str, left: Measured, right: Measured) -> Measured:
    (a, a_slack), (b, b_slack) = left, right
    if sign in "+-":
        return a + b if sign == "+" else a - b, a_slack + b_slack
    if sign == "*":
        return a * b, np.abs(a) * b_slack + np.abs(b) * a_slack + a_slack * b_slack
    if sign == "/":
        ratio = a / b
        return ratio, (a_slack + np.abs(ratio) * b_slack) / np.maximum(np.abs(b) - b_slack, np.abs(b) / 2)
    power = a**b
    return power, np.nan_to_num(np.abs((np.abs(a) + a_slack) ** b - np.abs(power))) * 1.01
