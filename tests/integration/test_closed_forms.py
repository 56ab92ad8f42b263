"""Closed forms are written in lowest terms, and their size is limited."""

import mpmath
import pytest

from verify import Box, InputError, Polytope, integral
from verify.kernel import limits
from verify.kernel.calculators.integration import cells, pieces

UNIT, LINE = Box(x=(0, 1)), Box(x=(-1, 1))
TRIANGLE = Polytope("x y", "x >= 0", "y >= 0", "x + y <= 1")


@pytest.mark.parametrize(
    ("formula", "text"),
    [
        ("sin(pi*x)", "2/pi"),
        ("-x*cos(pi*x)", "2/pi^2"),
        ("sqrt(6)*sqrt(2/9) + 0*x", "2*sqrt(3)/3"),
        ("cos(x/2)", "2*sin(1/2)"),
        ("sin(x + 1)*heaviside(1/2 - x)", "cos(1) - cos(3/2)"),
        ("cos(sqrt(2) - 1 + 0*x)", "cos(1 - sqrt(2))"),
        ("cos(4*pi/5 + 0*x) + cos(pi/5) + sin(-7*pi/6)", "1/2"),
    ],
)
def test_a_value_is_written_plainly(formula, text):
    assert str(integral(formula, on=UNIT)) == text


def test_every_multiple_of_fifteen_degrees_has_the_right_sine():
    for k in range(-25, 26):
        value = integral(f"sin({k}*pi/12 + 0*x)", on=UNIT)
        assert float(value) == pytest.approx(float(mpmath.sinpi(mpmath.mpf(k) / 12)), abs=1e-14)


@pytest.mark.parametrize(
    ("module", "limit", "size", "formula", "domain"),
    [
        (cells, "MOST_BARYCENTRIC_TERMS", 10, "x*y^2", TRIANGLE),
        (pieces, "MOST_PIECES", 3, "relu(x) + relu(x - 1/2)", LINE),
        (pieces, "MOST_CUT_DIMENSIONS", 2, "x", TRIANGLE),
        (limits, "POLYNOMIAL_TERMS", 6, "(1 + x)*(1 + x + x^2)", UNIT),
        (limits, "POLYNOMIAL_TERMS", 6, "(1 + pi)*(1 + sqrt(2) + log(2))", UNIT),
        (limits, "POLYNOMIAL_DEGREE", 5, "x^2*x^3", UNIT),
        (limits, "POLYNOMIAL_DEGREE", 5, "x^5", UNIT),
        (limits, "NUMBER_BITS", 101, "(2*x)^100", UNIT),
    ],
)
def test_a_limit_admits_its_last_value(monkeypatch, module, limit, size, formula, domain):
    monkeypatch.setattr(module, limit, size)
    assert integral(formula, on=domain) > 0
    monkeypatch.setattr(module, limit, size - 1)
    with pytest.raises(InputError, match=r"at most|too high|power above"):
        integral(formula, on=domain)
