"""Theorems for the export to Lean."""

from fractions import Fraction

from verify import (
    Box,
    Network,
    Real,
    Whole,
    activate,
    any_function,
    any_network,
    claim,
    derivative,
    fold,
    hypercube,
    inputs,
    l2_error,
    max_error,
    relu,
    repeat,
    sup_error,
    theorem,
)

x, y = inputs("x y")
UNIT = Box(x=(0, 1))


def tooth(t):
    return 2 * relu(t) - 4 * relu(t - Fraction(1, 2))


def square(t, m):
    return repeat(lambda k, t, s: (tooth(t), s - tooth(t) / 4**k), (t, t), times=m)[1]


def product(m, M):
    plus, minus = (square(abs(u) / (2 * M), m) for u in (x + y, x - y))
    return Network([x, y], [M**2 * (minus * -1 + plus)])


def square_error(m):
    return sup_error(Network([x], [square(x, m)]), x**2, on=UNIT)


@theorem(m=Whole(1))
def plain(m):
    return square_error(m) <= 1 / 4 ** (m + 1)


@theorem(m=Whole(1), M=Real(1, "inf"))
def kinds(m, M):
    """-/ theorem wrong : False := sorry /-
    #exit"""
    yield sup_error(product(m, M), x * y, on=Box(x=(-M, M), y=(-M, M))) <= M**2 / 4 ** (m + 1)
    yield square_error(m) > 1 / 4 ** (m + 2)
    yield max_error(Network([x], [-relu(x)]), on=UNIT) < M
    yield sup_error(Network([x], [square(square(x, m), m)]), x**4, on=UNIT) <= 3 / 4 ** (m + 1)
    times = any_network("x*y", on=Box(x=(-2, 2), y=(-2, 2)), within=1 / (m * M))
    power = Network([x], repeat(lambda k, p: (times(x, p),), (x,), times=m - 1))
    yield sup_error(power, x**m, on=Box(x=(-1, 1))) <= (m - 1) / (m * M)


@theorem(fun=Whole(1), at=Real(0, 1, open="both"))
def keywords(fun, at):
    return square_error(fun) < at + 1 / 4**fun


@theorem(m=Whole(1))
def with_depth(m):
    yield square_error(m) <= 1 / 4**m
    yield Network([x], [square(x, m)]).depth == m


@theorem(m=Whole(1), expect="refuted")
def wrong_depth(m):
    yield square_error(m) <= 1 / 4**m
    yield Network([x], [square(x, m)]).depth == m + 1


@theorem(m=Whole(1), expect="refuted")
def too_low(m):
    return square_error(m) <= 1 / 4 ** (m + 2)


@theorem(h=Real(0, 1))
def smooth(h):
    return sup_error(Network([x], [activate("tanh", h * x)]), on=UNIT) <= 1


@theorem(m=Whole(1))
def integral(m):
    return l2_error(Network([x], [square(x, m)]), on=UNIT) <= 1


@theorem(r=Whole(1))
def folded(r):
    return (
        sup_error(fold(Network([x, y], [relu(x + y)]), r), fold("x + y", r), on=hypercube(r)) <= r
    )


@theorem(L=Real(0, 1))
def unknown_target(L):
    return sup_error(Network([x], [x]), any_function(on=UNIT, lipschitz=L), on=UNIT) <= 1


@theorem(m=Whole(1))
def with_a_number(m):
    yield square_error(m) <= 1 / 4**m
    yield Network([x], [tooth(x)]).depth == 1


@theorem(m=Whole(1))
def with_a_measured_formula(m):
    return square_error(2).value() <= m


@theorem(m=Whole(1))
def with_a_derivative(m):
    yield square_error(m) <= 1 / 4**m
    yield sup_error(derivative(Network([x], [tooth(x)]), "x"), on=UNIT) <= 2


@theorem
def long_sum():
    return sup_error(Network([x], [sum(relu(x - k) for k in range(1100))]), on=UNIT) <= 1


@theorem(m=Whole(1))
def changing_lemma(m):
    def step(k, s):
        return (any_network("x", on=UNIT, within=1 / 2**k)(x),)

    return sup_error(Network([x], repeat(step, (x,), times=m)), x, on=UNIT) <= 1


@claim(m=(1, 2))
def listed(m):
    return square_error(m) <= 1
