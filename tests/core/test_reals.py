"""Comparing irrational constants: identities are seen, and near misses are not taken for them."""

import pytest

from verify.kernel.errors import InputError
from verify.kernel.parser import parse_constant
from verify.kernel.reals import compare, enclose_real


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("sqrt(8)", "2*sqrt(2)"),
        ("sqrt(2)*sqrt(3)", "sqrt(6)"),
        ("1/sqrt(2/3)", "sqrt(6)/2"),
        ("(1 + sqrt(2))^2", "3 + 2*sqrt(2)"),
        ("2^(-3/2)", "sqrt(2)/4"),
        ("sin(-2*pi/3)", "cos(5*pi/6)"),
        ("(pi + e)/pi", "1 + exp(1)/pi"),
    ],
)
def test_identities_and_their_near_misses(left, right):
    value = parse_constant(left)
    assert compare(value, parse_constant(right)) == 0
    assert compare(value, parse_constant(f"{right} + 1e-1000")) == -1
    assert compare(value, parse_constant(f"-({right})")) != 0


@pytest.mark.parametrize("twelfths", range(-24, 25))
def test_special_sines_agree_with_arb(twelfths):
    for name in ("sin", "cos"):
        value = parse_constant(f"{name}({twelfths}*pi/12)^2 + 2*{name}({twelfths}*pi/12)")
        nearby = f"{name}({twelfths}*pi/12 + 1e-30)"
        low, high = enclose_real(parse_constant(f"{nearby}^2 + 2*{nearby}"), 40)
        assert compare(value, low - parse_constant("1e-29")) == 1
        assert compare(value, high + parse_constant("1e-29")) == -1


def test_an_identity_that_is_not_known_is_not_guessed():
    assert compare(parse_constant("log(6)"), parse_constant("log(2) + log(3)")) is None


@pytest.mark.parametrize("text", ["1/(sqrt(2)^2 - 2)", "0*log(sin(pi))", "sqrt(3 - pi)"])
def test_undefined_constants_are_refused(text):
    with pytest.raises(InputError):
        parse_constant(text)
