"""Formulas as sums of powers and exponentials."""

import pytest
from gmpy2 import mpq
from induction.families import formula

from verify.kernel import limits
from verify.kernel.errors import Inapplicable
from verify.kernel.formula import substitute
from verify.kernel.induction.series import expand


@pytest.mark.parametrize(
    "text",
    [
        "1/(3^m/2)",
        "1/(-2*3^m)",
        "(-2*3^m)^-2",
        "(4*9^m)^(1/2)",
        "(9^m/4)^(1/2)",
        "2^(2*m - n + 1)",
        "(1/2)^m",
        "(m + 2^n)^3",
        "m^0",
        "m^256",
        "max(1, 2 + 0*n)*m",
    ],
)
def test_an_expansion_has_the_values_of_its_formula(text):
    point = {"m": mpq(2), "n": mpq(3)}
    total = 0
    for term, c in expand(formula(text)).items():
        for name, power, base in term:
            c *= point[name] ** power * base ** int(point[name])
        total += c
    assert total == substitute(formula(text), point)


@pytest.mark.parametrize(
    "text",
    [
        "1/(m*2^n)",
        "1/(1 + 2^m)",
        "m/(m - m)",
        "m^(1/2)",
        "(-4*4^m)^(1/2)",
        "(2^m)^(1/2)",
        "(-2)^m",
        "0^m",
        "m^257",
        "m^200*m^57",
        "2^(m + n^2)",
        "2^(m*n)",
        "2^(2^m)",
        "(2^m)^n",
        "pi*m",
        "relu(m)",
    ],
)
def test_what_is_no_sum_of_powers_is_not_expanded(text):
    with pytest.raises(Inapplicable):
        expand(formula(text))


@pytest.mark.parametrize(
    ("limit", "value", "within", "beyond"),
    [
        ("NUMBER_BITS", 8, "m*15*17", "m*16*16"),
        ("POLYNOMIAL_TERMS", 6, "(m + n + 1)*(m + 2)", "(m + n + 1)*(m + n + 2)"),
        ("NUMBER_BITS", limits.NUMBER_BITS, "2^(1023*m)", "2^(1024*m)"),
    ],
)
def test_each_limit_admits_its_last_value(monkeypatch, limit, value, within, beyond):
    monkeypatch.setattr(limits, limit, value)
    assert expand(formula(within))
    with pytest.raises(Inapplicable, match="too"):
        expand(formula(beyond))


def test_a_sum_is_multiplied_out_up_to_the_limit_on_degrees(monkeypatch):
    monkeypatch.setattr(limits, "POLYNOMIAL_DEGREE", 3)
    assert len(expand(formula("(1 + 2^m)^3"))) == 4
    with pytest.raises(Inapplicable):
        expand(formula("(1 + 2^m)^4"))
