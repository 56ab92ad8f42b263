"""Taylor series and the bounds on their coefficients, against mpmath."""

from functools import cache

import mpmath
import pytest
from flint import arb, ctx
from gmpy2 import mpq
from smooth.first_cells import MP, holds, rational

from verify.kernel.balls import ball, ends
from verify.kernel.smooth.series import analytic as of_table
from verify.kernel.smooth.series import power

pytestmark = pytest.mark.usefixtures("working_precision")
TERMS = 10
POWERS = {"root": mpq(1, 2), "reciprocal": mpq(-2), "steep": mpq(7, 2)}
REFERENCE = {
    **{name: getattr(mpmath, name) for name in ("exp", "sin", "cos", "tanh", "sigmoid", "log")},
    **{name: lambda x, p=p: x ** MP.rational(p) for name, p in POWERS.items()},
    **{name: getattr(mpmath, name) for name in ("erf", "atan")},
}


@cache
def truth(name, centre):
    with mpmath.workprec(240):
        return mpmath.taylor(REFERENCE[name], MP.rational(mpq(centre)), TERMS - 1, chop=False)


def analytic(name):
    return of_table(name) or power(POWERS[name])


def between(low, high):
    return ball(mpq(low)).union(ball(mpq(high)))


def bound(name, low, high, n):
    return ends(abs(analytic(name).coefficient(between(low, high), n)))[1]


@pytest.mark.parametrize("name", REFERENCE)
def test_series_and_coefficient_bounds(name):
    sign = 1 if name in ("log", "root", "steep") else -1
    for centre in (mpq(1, 8), mpq(sign, 2), mpq(3), mpq(7 * sign)):
        series = analytic(name).series(ball(centre), TERMS)
        assert len(series) == TERMS
        for n, coefficient in enumerate(truth(name, centre)):
            assert holds(ends(series[n]), coefficient)
            assert series[n].rad() < 2.0**-40 * (1 + abs(series[n]))
            for side in ((centre, centre + mpq(1, 4)), (centre - mpq(1, 16), centre)) * (n > 0):
                most = bound(name, *side, n)
                assert holds((-most, most), coefficient)


@pytest.mark.parametrize("name", ["exp", "log", *POWERS])
def test_the_bound_on_a_monotone_coefficient_is_its_value_at_an_end(name):
    for n in range(1, TERMS):
        largest = max(abs(rational(truth(name, end)[n])) for end in (mpq(1, 8), mpq(3)))
        assert 1 - mpq(1, 2**100) < bound(name, "1/8", 3, n) / largest < mpq(10001, 10000)


@pytest.mark.parametrize(
    ("name", "orders", "excess"),
    [
        ("sin", (1, 3, 5), 1.0001),
        ("cos", (2, 4, 6), 1.0001),
        ("tanh", (1,), 1.0001),
        ("tanh", (3, 5, 7, 9), 1.3),
        ("sigmoid", (1,), 1.0001),
        ("sigmoid", (3, 5, 7, 9), 1.3),
        ("erf", (3,), 1.7),
        ("atan", (1, 3, 5), 1.0001),
    ],
)
def test_the_other_bounds_are_nearly_attained_at_zero(name, orders, excess):
    for n in orders:
        assert (
            1 - mpq(1, 2**100) < bound(name, -1, 2, n) / abs(rational(truth(name, 0)[n])) < excess
        )


@pytest.mark.parametrize("n", [1, 2, 5])
@pytest.mark.parametrize(("low", "high"), [(12, 14), (-14, -12)])
@pytest.mark.parametrize("name", ["tanh", "sigmoid"])
def test_bounds_fall_off_as_fast_as_the_tails_do(name, low, high, n):
    assert 1 <= bound(name, low, high, n) / abs(rational(truth(name, 12)[n])) < 1.01


@pytest.mark.parametrize("n", [1, 2, 5])
def test_a_function_without_a_bound_of_its_own_gets_one_from_its_series(n):
    most = bound("asin", "1/4", "5/16", n)
    assert 1 <= float(most) / mpmath.taylor(mpmath.asin, 5 / 16, n)[n] < 3
    for side in (("1/2", 1), (2, 3), (-2, 2)):
        assert bound("asin", *side, n) == float("inf")


@pytest.mark.parametrize(
    ("name", "side"), [("log", (-2, -1)), ("root", (-2, -1)), ("reciprocal", (-1, 2))]
)
def test_there_is_no_bound_outside_the_domain(name, side):
    assert bound(name, *side, 2) == float("inf")


@pytest.mark.parametrize("name", ["tanh", "sigmoid"])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_series_far_out_on_a_tail_is_finite(name, sign):
    series = analytic(name).series(sign * arb(2) ** 1000, 3)
    assert abs(series[0] - (1 if sign > 0 else -1 if name == "tanh" else 0)) < 2.0**-60
    assert abs(series[2]) < 2.0**-60


def test_a_series_is_not_cut_at_the_length_that_flint_sets():
    before = ctx.cap
    assert analytic("exp").series(arb(0), 30)[29] > 0
    assert ctx.cap == before
