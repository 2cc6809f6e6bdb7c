"""The compiled reading and writing of everyday numbers, against Python's and NumPy's."""

import numpy as np
import pyarrow as pa
import pytest

from rebalance.tables.cells.column import Misfit, Reader
from rebalance.tables.cells.numbers import Numbers
from rebalance.tables.formats.delimited.splitting import Dialect, split


@pytest.mark.parametrize("least", [0, 3])
@pytest.mark.parametrize("most_digits", [4, 15, 17])
def test_a_float_is_written_in_its_shortest_digits(most_digits, least):
    rng = np.random.default_rng(most_digits)
    wholes = rng.integers(10 ** rng.integers(1, most_digits + 1, 3000)) * rng.choice([-1, 1], 3000)
    values = [0.0, -0.0, *(float(f"{whole}e-{rng.integers(16)}") for whole in wholes)]
    expected = []
    for value in values:
        whole, _, fraction = np.format_float_positional(value, trim="-").partition(".")
        expected.append(f"{whole}.{fraction.ljust(least, '0')}".removesuffix("."))
    written = Numbers(least_decimals=least).format(pa.array([1.5, None, *values])[1:])
    assert written.to_pylist() == [None, *expected]


def test_no_zeros_follow_an_exponent_or_infinity():
    written = Numbers(least_decimals=2).format(pa.array([1e30, -np.inf, 2.5, None]))
    assert written.to_pylist() == ["1e+30", "-inf", "2.50", None]


@pytest.mark.parametrize("cell", ["0", "-7", "+7", " 7", "-0", "9" * 18, str(2**63 - 1), str(-(2**63))])
def test_a_whole_number_is_read_exactly(cell):
    assert Reader(Numbers("integer")).read(pa.array(["x", "12", cell])[1:]).to_pylist() == [12, int(cell)]


@pytest.mark.parametrize("cell", ["007", "-01", "1.5", "0x1F", "1-", str(2**63)])
def test_what_an_integer_would_lose_is_a_misfit(cell):
    assert Reader(Numbers("integer")).read(pa.array(["12", cell])) == Misfit([cell])


@pytest.mark.parametrize("most_digits", [4, 15, 18])
def test_numbers_in_lines_are_read_to_the_last_bit_and_an_empty_cell_is_missing(most_digits):
    rng = np.random.default_rng(most_digits)
    wholes = [str(whole) for whole in rng.integers(10 ** rng.integers(1, most_digits + 1, 2000))]
    signs, points = rng.choice(["", "-"], 2000), rng.integers([len(whole) + 1 for whole in wholes])
    floats = [f"{sign}{whole[:at]}.{whole[at:]}" for sign, whole, at in zip(signs, wholes, points, strict=True)]
    integers = [sign * (whole != "0") + whole for sign, whole in zip(signs.tolist(), wholes, strict=True)]
    floats[7] = integers[70] = ""
    text = "".join(f"{one},x,{other}\n" for one, other in zip(floats, integers, strict=True))
    readers = [Reader(Numbers()), Reader(None), Reader(Numbers("integer"))]
    read = split(text.encode(), Dialect()).values(readers)
    assert list(map(repr, read[0].to_pylist())) == [repr(float(cell) if cell else None) for cell in floats]
    assert read[2].to_pylist() == [int(cell) if cell else None for cell in integers]


@pytest.mark.parametrize("cell", ["1.2.3", "-.", "1-", "--1", "x5."])
def test_a_cell_that_only_resembles_a_number_is_a_misfit(cell):
    lines = split(f"1.5\n{cell}\n2\n".encode(), Dialect())
    assert lines.values([Reader(Numbers())]) == [Misfit([cell])]
