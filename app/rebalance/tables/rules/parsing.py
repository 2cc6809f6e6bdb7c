"""Reads a user's rule. Its text is only ever parsed, by the grammar below, and never run.

rule    := together(column, column, ...) | column in (value, ...) | sum between sum and sum | sum (sign sum)+
sum     := product (+|- product)*        product := power (*|/ power)*        power := atom (^ atom)?
atom    := number | 'date' | column | function(sum) | (sum) | -atom
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa

from rebalance.errors import InvalidInputError, listed, shown, suggestion
from rebalance.tables.kinds.category import CategoryFeature
from rebalance.tables.rules.between_columns.formula import Formula
from rebalance.tables.rules.between_columns.order import Order
from rebalance.tables.rules.between_columns.together import Together
from rebalance.tables.rules.columns import BARE_NAME, RuleColumn, distinct_columns
from rebalance.tables.rules.expressions import FUNCTIONS, SPANS, Arithmetic, Call, Expression, Number, columns_of
from rebalance.tables.rules.one_column.values import Values
from rebalance.tables.rules.rule import Rule

MOST_TOKENS, DEEPEST = 500, 20
_NUMBER = r"(?:[0-9]+[.]?[0-9]*|[.][0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"""`(?:[^`]|``)*`|"[^"]*"|'[^']*'|{_NUMBER}|{BARE_NAME.pattern}|[<>=]=|\*\*|\S""")
_SPELLINGS = {"==": "=", "≤": "<=", "≥": ">=", "**": "^", "×": "*", "÷": "/"}
_SIGNS = ("<=", "<", ">=", ">", "=")
_EXAMPLES = "age >= 18, plan in (1, 2, 5), start <= end, total = net + tax or together(lat, lon)"


def parse_rule(text: str, columns: Sequence[RuleColumn], described: Mapping[str, Mapping[str, Any]]) -> list[Rule]:
    """`described` has the role of each of the table's columns. A chain such as 0 <= x <= 1 is several rules."""
    tokens = [_SPELLINGS.get(token, token) for token in _TOKEN.findall(text)]
    parser = _Parser(text, tokens[::-1], {column.name: column for column in columns}, described)
    if len(tokens) > MOST_TOKENS:
        parser.fail("it is too long")
    rules = parser.rules()
    if parser.tokens:
        parser.fail(f"{shown(parser.tokens[-1])} was not expected")
    return rules


@dataclass
class _Parser:
    text: str
    tokens: list[str]  # the next one last
    columns: Mapping[str, RuleColumn]
    described: Mapping[str, Mapping[str, Any]]
    depth: int = 0

    def fail(self, problem: str, hint: str = f" Write one such as {_EXAMPLES}.") -> NoReturn:
        raise InvalidInputError("invalid_rule", f"The rule {shown(self.text, 200)} cannot be used: {problem}.{hint}")

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop().lower() if self.tokens and self.tokens[-1].lower() in wanted else None

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.fail(f"{shown(wanted)} is missing")

    def next(self) -> str:
        return self.tokens.pop() if self.tokens else self.fail("it ends too soon")

    def items(self, read: Callable[[], Any]) -> list[Any]:
        self.expect("(")
        found = [read()]
        while self.take(","):
            found.append(read())
        self.expect(")")
        return found

    def rules(self) -> list[Rule]:
        ahead = [token.lower() for token in self.tokens[:-3:-1]]
        if ahead == ["together", "("]:
            self.next()
            members = distinct_columns(self.items(lambda: self.column(self.next())))
            return [Together(members)] if len(members) > 1 else self.fail("together needs two columns or more")
        if ahead[1:] == ["in"]:
            column, _ = self.column(self.next()), self.next()
            return [Values(column, np.unique(self.items(lambda: self.value(column))))]
        left, found = self.sum(), []
        if self.take("between"):
            low = self.sum()
            self.expect("and")
            return [self.compared(low, "<=", left), self.compared(left, "<=", self.sum())]
        while sign := self.take(*_SIGNS):
            right = self.sum()
            found.append(self.compared(left, sign, right))
            left = right
        return found or self.fail(
            f"{shown(self.tokens[-1])} was not expected" if self.tokens else "it compares nothing"
        )

    def compared(self, left: Expression, sign: str, right: Expression) -> Rule:
        if not columns_of(left) + columns_of(right):
            self.fail("it names no column")
        if sign != "=":
            lesser, greater = (left, right) if sign[0] == "<" else (right, left)
            return Order(lesser, greater, strict=len(sign) == 1)
        if not isinstance(left, RuleColumn) and isinstance(right, RuleColumn):
            left, right = right, left
        # a + b + c = 100 is solved for its last term.
        if isinstance(left, Arithmetic) and left.sign == "+" and isinstance(left.right, RuleColumn):
            right, left = Arithmetic("-", right, left.left), left.right
        if not isinstance(left, RuleColumn) or left in columns_of(right):
            self.fail("one side of = must be a column that the other does not name")
        if isinstance(right, Number):
            return Values(left, left.as_stored(np.array([right.value])))
        return Formula(left, right, stated=True) if columns_of(right) else self.fail("give the number itself")

    def sum(self) -> Expression:
        found = self.product()
        while sign := self.take("+", "-"):
            found = Arithmetic(sign, found, self.product())
        return found

    def product(self) -> Expression:
        found = self.power()
        while sign := self.take("*", "/"):
            found = Arithmetic(sign, found, self.power())
        return found

    def power(self) -> Expression:
        self.depth += 1
        if self.depth > DEEPEST:
            self.fail("it is nested too deeply")
        found: Expression
        if self.take("-"):
            inner = self.power()
            found = Number(-inner.value) if isinstance(inner, Number) else Arithmetic("-", Number(0), inner)
        else:
            found = self.atom()
            found = Arithmetic("^", found, self.power()) if self.take("^") else found
        self.depth -= 1
        return found

    def atom(self) -> Expression:
        token = self.next()
        if token == "(":
            found = self.sum()
            self.expect(")")
            return found
        if re.fullmatch(_NUMBER, token):
            unit = self.take(*SPANS)
            return Number(float(token) * SPANS[unit], f"{token} {unit}") if unit else Number(float(token))
        if token[0] == "'" and len(token) > 1:
            return Number(self.seconds(token[1:-1]), token)
        if BARE_NAME.fullmatch(token) and self.take("("):
            if token.lower() not in FUNCTIONS:
                self.fail(f"there is no function {shown(token)}", f" The functions are {listed(FUNCTIONS, 30)}.")
            found = Call(token.lower(), self.sum())
            self.expect(")")
            return found
        column = self.column(token)
        if not column.is_number:
            self.fail(f"{shown(column.name)} holds categories", " Use in or together, or name it in numeric.")
        return column

    def column(self, token: str) -> RuleColumn:
        quoted = token[0] in '`"' and len(token) > 1
        if not quoted and not BARE_NAME.fullmatch(token):
            self.fail(f"{shown(token)} was not expected")
        name = token[1:-1].replace("``", "`") if quoted else token
        if name not in self.described:
            hint = suggestion(name, self.described) or " Put a name with spaces or signs in `backticks`."
            self.fail(f"there is no column {shown(name)}", hint)
        if name not in self.columns:
            role = self.described[name]
            self.fail(
                f"new rows only copy {shown(name)} ({role.get('reason', role['role'])})",
                "" if role["role"] == "target" else " Name it in numeric or categorical, or leave it out of the rule.",
            )
        return self.columns[name]

    def value(self, column: RuleColumn) -> float:
        if isinstance(column.feature, CategoryFeature):
            text = (self.take("-") or "") + self.next()
            return self.code(column.feature, text[1:-1] if text[0] in "'\"" else text)
        found = self.power()
        if not isinstance(found, Number):
            self.fail("in takes a list of values")
        return float(column.as_stored(np.array([found.value]))[0])

    def code(self, feature: CategoryFeature, text: str) -> float:
        try:
            level = pa.array([text]).cast(feature.levels.type)
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
            self.fail(f"{shown(text)} is no value of {shown(feature.name)}", "")
        return float(feature.codes_of(level)[0])

    def seconds(self, text: str) -> float:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            self.fail(f"{shown(text)} is not a date such as '2024-01-31'", "")
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
