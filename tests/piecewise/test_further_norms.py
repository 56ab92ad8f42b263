"""Essential extrema, whole L^p and Sobolev norms, against integrals worked out by hand."""

from fractions import Fraction

import pytest
from piecewise.by_hand import ledger_for, require_narrow, step
from sample_networks import of_x, tooth

from verify import Box, Reals, derivative, lp_error, prove, relu, sobolev_error, sup_error
from verify.kernel.errors import Inapplicable

UNIT, SQUARE = Box(x=(0, 1)), Box(x=(0, 1), y=(0, 1))


def norm(order, p):
    return lambda *args, on: sobolev_error(*args, on=on, order=order, p=p)


@pytest.mark.parametrize(
    ("order", "p", "formula", "on", "value"),
    [
        (0, 3, "2*x - 1", UNIT, "(1/4)^(1/3)"),
        (0, 4, "x - y", SQUARE, "(1/15)^(1/4)"),
        (0, 3, "heaviside(x - y)*2", SQUARE, "4^(1/3)"),
        (1, 1, "x^2 - 1/2", UNIT, "1 + (2*sqrt(2) - 1)/6"),
        (1, 2, "abs(x - y)", SQUARE, "sqrt(13/6)"),
        (2, 2, "x*y", SQUARE, "4/3"),
        (2, "inf", "relu(x - 1/2)^2 - relu(y - 1/2)^3", SQUARE, "3"),
    ],
)
def test_values(order, p, formula, on, value):
    ledger = ledger_for(norm(order, p), formula, on)
    ledger.apply(step("slopes" if p == "inf" else "integral"))
    require_narrow(ledger.lower, ledger.upper, value)


@pytest.mark.parametrize(("order", "formula"), [(1, "heaviside(x - 1/2)"), (2, "abs(x - 1/2)")])
@pytest.mark.parametrize(("p", "rule"), [(2, "integral"), ("inf", "slopes")])
def test_an_impulse_is_declined(order, formula, p, rule):
    with pytest.raises(Inapplicable, match="may jump"):
        ledger_for(norm(order, p), formula, UNIT).apply(step(rule))


def test_slopes_survive_merges_of_unequal_cells():
    # Both sides of this tooth have the same values, but the slopes 3 and -3/2.
    skew = of_x(lambda x: tooth(3 * x - relu(x - Fraction(1, 3)) * Fraction(9, 2)))
    assert prove(sobolev_error(skew, on=UNIT, p=1)).exact == Fraction(9, 2)


def test_deep_networks_merge():
    def square(x):
        t = total = x
        for k in range(1, 41):
            t = tooth(t)
            total -= t / 4**k
        return total

    h = Fraction(1, 2**40)
    assert prove(sobolev_error(of_x(square), "x^2", on=UNIT, p=1)).exact == h * h / 6 + h / 2
    assert prove(lp_error(of_x(square), "x^2", on=UNIT, p=3) <= h * h * Fraction("0.19259"))
    assert not prove(lp_error(of_x(square), "x^2", on=UNIT, p=3) <= h * h * Fraction("0.19258"))


def test_essential_extrema_on_the_whole_line():
    slope = derivative(of_x(lambda x: relu(x) ** 2 - relu(x - 1) ** 2 + relu(-x) / 2), "x")
    assert (
        prove(
            sup_error(slope, "2*heaviside(x) - heaviside(-x)*9*heaviside(x)", on=Reals("x"))
        ).exact
        == 2
    )
