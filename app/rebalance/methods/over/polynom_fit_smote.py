"""Polynom-fit-SMOTE (Gazzah and Ben Amara, 2008): new rows evenly spaced on a figure drawn through the minority."""

from typing import Literal

import numpy as np
from pydantic import Field

from rebalance.core.neighbors.ranking import rounded
from rebalance.core.plan import NewRows, Offspring, Plan, spread
from rebalance.core.points import Floats, Ints
from rebalance.core.training_set import TrainingSet
from rebalance.methods.method import Method, SynthesisParams
from rebalance.methods.over.growth import Growth, fall_back, growths


class PolynomFitSmoteParams(SynthesisParams):
    topology: Literal["star", "bus", "mesh", "polynomial"] = Field(
        "star",
        description="Lines from each row to the class's mean (star), to the next row (bus) or to every other "
        "row (mesh), or one curve fitted to the rows (polynomial). The bus and the curve take the rows by their "
        "distance from the outermost one.",
    )
    degree: int = Field(2, ge=1, le=10, description="The degree of the polynomial topology's curve.")


def polynom_fit_smote(data: TrainingSet, params: PolynomFitSmoteParams) -> Plan:
    new: list[NewRows | Offspring] = []
    for growth in growths(data, params):
        count = len(growth.rows)
        if count == 1:
            new.append(fall_back(data, growth, 1, "has one row, which makes no figure"))
        elif params.topology == "star":
            new.append(_star(growth, data.points(growth.rows).numbers))
        elif params.topology == "mesh":
            new.append(_joined(growth, growth.rng.permutation(growth.rows), count * (count - 1) // 2))
        else:
            numbers = data.points(growth.rows).numbers
            order = _end_to_end(numbers, growth.rng)
            if params.topology == "bus":
                new.append(_joined(growth, growth.rows[order], count - 1))
            else:
                new.append(_curve(growth, growth.rows[order], numbers[order], min(params.degree, count - 1)))
    return Plan(new=new)


def _end_to_end(numbers: Floats, rng: np.random.Generator) -> Ints:
    """The rows by their distance from the outermost one, ties by lot. The paper takes them as they come."""
    rows = rng.permutation(len(numbers))

    def by_distance(origin: Floats) -> Ints:
        return rows[np.argsort(rounded(((numbers - origin) ** 2).sum(axis=1))[rows], kind="stable")]

    return by_distance(numbers[by_distance(numbers.mean(axis=0))[-1]])


def _joined(growth: Growth, rows: Ints, lines: int) -> NewRows:
    """Line i joins row i % count to the row 1 + i // count further on: the bus first, then every other pair."""
    (line, gap), count = _along_lines(growth, lines), len(rows)
    return NewRows(rows[line % count], rows[(line + 1 + line // count) % count], gap)


def _along_lines(growth: Growth, lines: int) -> tuple[Ints, Floats]:
    """Each new row's line, and how far along it lies. A line's rows cut it into equal parts."""
    if lines >= growth.added:
        return np.sort(growth.rng.choice(lines, growth.added, replace=False)), np.full(growth.added, 0.5)
    sizes = spread(growth.added, lines, growth.rng)
    line = np.repeat(np.arange(lines), sizes)
    place = np.arange(growth.added) - (np.cumsum(sizes) - sizes)[line]
    return line, (place + 1) / (sizes[line] + 1)


def _star(growth: Growth, numbers: Floats) -> NewRows:
    line, gap = _along_lines(growth, len(numbers))
    center = numbers.mean(axis=0)
    columns = np.take((numbers - center).T, line, axis=1)
    columns *= 1 - gap
    columns += center[:, None]
    return NewRows(growth.rows[line], growth.rows[line], np.zeros(growth.added), columns.T)


def _curve(growth: Growth, rows: Ints, numbers: Floats, degree: int) -> NewRows:
    """Each column is a polynomial in the row's place. The row nearest in place gives the other cells."""
    basis = np.polynomial.legendre.legvander
    coefficients = np.linalg.lstsq(basis(np.linspace(-1, 1, len(numbers)), degree), numbers)[0]
    _, along = _along_lines(growth, 1)
    parents = rows[np.rint(along * (len(numbers) - 1)).astype(np.int64)]
    return NewRows(parents, parents, np.zeros(growth.added), basis(2 * along - 1, degree) @ coefficients)


METHOD = Method(
    "polynom-fit-smote",
    "over",
    "Adds evenly spaced rows on lines from minority rows to their mean, or on a bus, mesh or curve.",
    PolynomFitSmoteParams,
    polynom_fit_smote,
)
