"""Barron's rate `1/sqrt(m)`, and Maurey's sampling argument behind it."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from math import prod

from constructions._results import lectures
from constructions._sources import OURS, SYMPY
from verify import (
    Box,
    Exact,
    Network,
    Statement,
    activate,
    claim,
    construction,
    exact,
    gram_matrix,
    inner_product,
    inputs,
    sup_error,
    uncheckable,
)

UNIT = Box(x=(0, 1))
BUMP = "x*exp(-x^2/2)"


@cache
def barron_constant(*, modulus: bool) -> Exact:
    """The integral of |w| Ff(w) for f = x exp(-x^2/2), or of |w| |Ff(w)|."""
    import sympy

    x, w = sympy.symbols("x w", positive=True)
    # f is odd, so only the sine in exp(-iwx) contributes, and equally on both half-lines.
    against_sine = x * sympy.exp(-(x**2) / 2) * sympy.sin(w * x)
    transform = -2 * sympy.I * sympy.integrate(against_sine, (x, 0, sympy.oo), meijerg=True)
    sides = [transform, transform.subs(w, -w)]
    integrand = w * sum(map(abs, sides) if modulus else sides)
    return exact(str(sympy.integrate(integrand, (w, 0, sympy.oo), meijerg=True)), "C_f")


def barron_bound(m: int, *, modulus: bool) -> Exact:
    return 2 * barron_constant(modulus=modulus) / exact(f"2*pi*sqrt({m})")


@claim(m=(1, 100), expect="refuted", corrected="rate", source=OURS, covers=lectures.BARRON.remark)
def rate_without_the_modulus(m: int) -> Statement:
    """Control: Barron's bound holds for `x*exp(-x^2/2)` and `m` threshold units if the modulus of
    the Fourier transform is left out of `C_f`.

    This is no erratum, since the lectures have the modulus. Without it, `C_f` is 0 for this odd
    function. But `m` steps take at most `m + 1` values, so on [-1, 1] they err by at least
    `exp(-1/2)/(m + 1)`.
    """
    least = exact(exact("exp(-1/2)") / (m + 1), "lower bound on the error of m steps")
    statement = (least <= barron_bound(m, modulus=False)).trusting(SYMPY)
    return statement.trusting("m threshold units of one input take at most m + 1 values")


@construction
def sigmoid_fit() -> Network:
    """One logistic unit and a constant, near x exp(-x^2/2) on [-1, 1]."""
    (x,) = inputs("x")
    return Network([x], [(activate("sigmoid", 3 * x) - "1/2") * "7/5"])


@claim(m=(16, 100, 1000), source=OURS, covers=lectures.BARRON)
def rate(m: int) -> Iterator[Statement]:
    """The function `x*exp(-x^2/2)` has `C_f = 2*pi`, and one fixed network of at most `m` logistic
    units is within `2*C_f/(2*pi*sqrt(m))` of it on [-1, 1].

    The network does not change with `m`, so this shows no rate.
    """
    net = sigmoid_fit()
    yield (barron_constant(modulus=True) == "2*pi").trusting(SYMPY)
    yield exact(net.units + 1, "units, with one for the constant") <= m
    error = sup_error(net, BUMP, on=Box(x=(-1, 1)))
    yield (error <= barron_bound(m, modulus=True)).trusting(SYMPY)


def sampling_error(functions: Sequence[str], weights: Sequence[Fraction], m: int) -> Exact:
    """E |f - f_m|^2, summed over every outcome of the m draws."""
    gram = [[Fraction(str(entry)) for entry in row] for row in gram_matrix(functions, on=UNIT)]
    indices, mean = range(len(functions)), Fraction(0)
    for draws in product(indices, repeat=m):
        gaps = [weights[i] - Fraction(draws.count(i), m) for i in indices]
        error = sum(gaps[i] * gram[i][j] * gaps[j] for i in indices for j in indices)
        mean += error * prod(weights[i] for i in draws)
    return exact(mean, "expected squared error")


@claim(m=(1, 2, 3, 4), source=OURS, covers=lectures.BARRON.step)
def maurey(m: int) -> Statement:
    """For a convex combination f of three ReLUs on [0, 1], the mean of `m` independent draws is at
    an expected squared distance from f of exactly the variance of one draw over `m`."""
    functions = ("relu(2*x - 1)", "-relu(1/3 - x)", "3*relu(x)")
    weights = (Fraction(1, 2), Fraction(1, 3), Fraction(1, 6))
    f = " + ".join(f"{a}*({g})" for a, g in zip(weights, functions))
    second_moment = sum(inner_product(g, g, on=UNIT) * a for a, g in zip(weights, functions))
    variance = second_moment - inner_product(f, f, on=UNIT)
    return sampling_error(functions, weights, m) == variance / m


@claim(
    cases=[{"n": n, "m": n - 1} for n in (3, 4, 5)],
    source=OURS,
    covers=[lectures.BARRON.step, lectures.FOURIER.remark],
)
def maurey_for_cosines(n: int, m: int) -> Statement:
    """For the mean of `cos(2*pi*j*x)` over `j` from 1 to `n`, on [0, 1], the mean of `m`
    independent draws is at the expected squared distance `(n - 1)/(2*n*m)`."""
    cosines = [f"cos(2*pi*{i}*x)" for i in range(1, n + 1)]
    return sampling_error(cosines, [Fraction(1, n)] * n, m) == Fraction(n - 1, 2 * n * m)


UNCHECKABLE = uncheckable(
    lectures.BARRON,
    "It ranges over all f with finite `C_f`. One f is checked, and so is the sampling identity.",
)


UNCHECKABLE_INVERSION = [
    uncheckable(
        lectures.FOURIER,
        "It is an identity for a whole space of functions, and its discretization is not "
        "specified. Sampling from a finite mixture of cosines is checked.",
    ),
]
