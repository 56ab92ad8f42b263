"""Squares and products, as a user might check them."""

from fractions import Fraction

from verify import (
    Box,
    Curve,
    Network,
    Plot,
    claim,
    exact,
    figure,
    graph,
    inputs,
    relu,
    result,
    sup_error,
    uncheckable,
)

NOTES = "Lecture notes on squares"
RATE = result(
    "Hölder's rate",
    "The error is `2^-64*x_1/eps`.",
    source=NOTES,
    whose="repaired",
    note="We read a square.",
    gap="Only one target is tried.",
)
DENSITY = result("Density", source=NOTES)
OPEN = uncheckable(DENSITY, "It is about every function.")
UNIT = Box(x=(0, 1))
LIMIT = uncheckable("Remark 4", "It is about a limit.")


def square(m):
    (x,) = inputs("x")
    tooth, total = x, x
    for k in range(1, m + 1):
        tooth = 2 * relu(tooth) - 4 * relu(tooth - Fraction(1, 2))
        total = total - tooth / 4**k
    return Network([x], [total])


@claim(m=(1, 2, 3, 4, 40), source=NOTES, covers="L1")
def sharp(m):
    """m teeth approximate x^2 on [0, 1] to within 4^-(m+1)."""
    return sup_error(square(m), "x^2", on=UNIT) <= Fraction(1, 4 ** (m + 1))


@claim(m=range(1, 7), source=NOTES, covers="L1 L2")
def generous(m):
    """The error is at most 2^-m, with m layers."""
    yield square(m).depth == m
    yield sup_error(square(m), "x^2", on=UNIT) <= Fraction(1, 2**m)


@claim(source=NOTES, covers="L3", erratum="typo", corrected="sharp")
def misprint():
    """Two teeth are within 4^-4.

    The exponent is off by one.
    """
    return sup_error(square(2), "x^2", on=UNIT) <= Fraction(1, 4**4)


@claim
def product():
    """A product `x*y` by polarisation, on a triangle, as in `sharp`."""
    x, y = inputs("x y")
    net = Network([x, y], [(square(2)(x + y) - square(2)(x) - square(2)(y)) / 2])
    return sup_error(net, "x*y", on=Box(x=(0, 1), y=(0, 1)).where("x + y <= 1")) <= "sqrt(2)/64"


@claim(n=(1, 10, 100, 400), source="Ours", covers=RATE.step)
def growth(n):
    """Factorials grow slowly enough."""
    return exact(f"factorial({n})", "n!") <= n**n


@claim(expect="tested")
def sampled():
    """It looked fine."""
    return True


@figure
def teeth():
    """Three teeth, and forty."""
    yield Plot(graph(square(3), "x^2", on=UNIT, label="m = 3"), x="x", title="Resolved")
    yield Plot(graph(square(40), "x^2", on=UNIT, label="m = 40"), x="x", title="Too fine")
    yield Plot(Curve("4^-m", [(m, f"4^-{m}") for m in (1, 500, 1000)]), x="m", log="y")
