"""Square roots are written in lowest terms, and squares cancel them."""

import pytest
import sympy
from gmpy2 import mpq

from verify.kernel.formula import ONE, ZERO
from verify.kernel.parser import parse_constant
from verify.kernel.shallow.roots import square, sum_of_roots, total


def test_a_root_is_simplified_as_sympy_does_it():
    for top in [*range(50), 2 * 31**2, 37**2, 3 * 41**2]:
        for bottom in (1, 2, 9, 12, 37, 37**2):
            coefficient, root = sympy.sqrt(sympy.Rational(top, bottom)).as_coeff_Mul()
            expected = mpq(str(coefficient)) * parse_constant(str(root))
            assert sum_of_roots([(ONE, mpq(top, bottom))]) == expected


def test_like_roots_are_gathered():
    terms = [(1, 8), (3, 2), (1, 8), (2, 9), (1, 3), (-1, 12), (1, 3)]
    assert str(sum_of_roots((mpq(c), mpq(r)) for c, r in terms)) == "6 + 7*sqrt(2)"
    assert str(sum_of_roots([(mpq(2), parse_constant("pi"))])) == "2*sqrt(pi)"


def test_a_high_power_of_two_leaves_the_root_at_once():
    assert sum_of_roots([(ONE, mpq(2) ** 1000001)]) == 2**500000 * parse_constant("sqrt(2)")


@pytest.mark.parametrize(
    ("value", "squared"),
    [("-3/2", "9/4"), ("-sqrt(pi)", "pi"), ("3*sqrt(2)/sqrt(5)", "18/5"), ("pi", "pi*pi")],
)
def test_a_square_cancels_roots(value, squared):
    assert str(square(parse_constant(value))) == squared


def test_a_sum_has_its_rational_part_first():
    pi = parse_constant("pi")
    assert total([]) == ZERO
    assert total([ONE, pi, -ONE]) == pi
    assert str(total([pi, ONE, pi, ONE])) == "2 + pi + pi"
