"""Polynomials in the columns of a cell."""

import pytest
from gmpy2 import mpq
from piecewise.by_hand import rows

from verify import Box
from verify.kernel import limits
from verify.kernel.balls import from_fmpq
from verify.kernel.errors import Inapplicable
from verify.kernel.piecewise.pieces import vanishes_on
from verify.kernel.piecewise.polytope import cells_of
from verify.kernel.polynomial import (
    degree,
    derivative,
    linear_factors,
    on_line,
    on_simplex,
    times,
    value_at,
    weighted,
)

# 3 - x/2 + 5*x^2*z
CUBIC = {(): mpq(3), (1,): mpq(-1, 2), (1, 1, 3): mpq(5)}


def cubic(_, x, y, z):
    return 3 - x / 2 + 5 * x**2 * z


def test_values_on_a_line_and_on_a_simplex():
    start, end, direction = rows((1, 2, 9, -3), (1, 7, 4, 5), (0, 5, -5, 8))
    point = [a + 3 * b for a, b in zip(start, direction)]
    line = on_line(CUBIC, start, direction)
    assert value_at(CUBIC, point) == from_fmpq(line(3)) == cubic(*point)
    assert from_fmpq(on_simplex(CUBIC, [start, end], 4)(-2, 3)) == cubic(*point)
    assert value_at(derivative(CUBIC, direction), point) == from_fmpq(line.derivative()(3))


def test_terms_that_cancel_are_dropped():
    plus, minus = ({(1,): mpq(1), (2,): mpq(sign, 3)} for sign in (1, -1))
    assert times(plus, minus) == {(1, 1): 1, (2, 2): mpq(-1, 9)}
    assert degree(weighted([(2, CUBIC), (-2, CUBIC)])) == 0


def test_only_linear_factors_are_listed():
    linear, curved = {(): mpq(-1), (3,): mpq(2)}, {(): mpq(1), (1, 1): mpq(1)}
    assert linear_factors(times(linear, curved)) == [linear]


@pytest.mark.parametrize(
    ("on", "vanishes"),
    [(Box(x=(0, 0), y=("-inf", "inf")), True), (Box(x=(1, 1), y=("-inf", "inf")), False)],
)
def test_vanishing_is_judged_along_lines_too(on, vanishes):
    (cell,) = cells_of(on.region)
    assert vanishes_on({(1, 2): mpq(1)}, cell) == vanishes
    assert vanishes_on({}, cell)


def test_the_limit_on_pairs_of_terms(monkeypatch):
    monkeypatch.setattr(limits, "POLYNOMIAL_TERMS", 9)
    assert degree(times(CUBIC, CUBIC)) == 6
    with pytest.raises(Inapplicable, match="more than 9 terms"):
        times(CUBIC, {**CUBIC, (2,): mpq(1)})


def test_the_limit_on_the_length_of_coefficients(monkeypatch):
    monkeypatch.setattr(limits, "NUMBER_BITS", 30)
    assert times({(): mpq(2**20)}, CUBIC)[()] == 3 * 2**20
    with pytest.raises(Inapplicable, match="too large"):
        times({(): mpq(2**200)}, CUBIC)
