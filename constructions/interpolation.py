"""Shallow ReLU networks that interpolate data, or that are Riemann sums of an integral."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import count, pairwise, product
from typing import NamedTuple

from constructions._calculus import require_steps
from constructions._results import lectures
from constructions._sources import LECTURES, OURS
from verify import (
    Box,
    Expression,
    Network,
    Statement,
    Whole,
    claim,
    construction,
    exact,
    inputs,
    integral,
    relu,
    repeat,
    sup_error,
    theorem,
    uncheckable,
)

UNIT = Box(x=(0, 1))


class Curve(NamedTuple):
    """For a g with g(0) = g'(0) = 0: the coefficients of g'', and sup |g''| + sup |g'''|."""

    curvature: tuple[int, ...]
    size: int


CURVES = {
    "x^2": Curve((2,), 2),
    "x^3": Curve((0, 6), 12),
    "x^4 - x^2": Curve((-2, 0, 12), 34),
}


@construction
def riemann(m: int = 10, g: str = "x^2", shift: str = "0") -> Network:
    """(1/m) sum g''(u_j) relu(x - u_j), with knots u_j = (j - shift)/m for j = 1, ..., m."""
    require_steps(m=m)
    (x,) = inputs("x")

    def add_unit(j: int, total: Expression) -> tuple[Expression]:
        u = (j - exact(shift)) / m
        curvature = sum(c * u**power for power, c in enumerate(CURVES[g].curvature))
        return (total + relu(x - u) * curvature / m,)

    return Network([x], repeat(add_unit, (0,), times=m))


@claim(g=CURVES, x=("0", "1/3", "1"), source=LECTURES, covers=lectures.RIEMANN)
def integral_of_relus(g: str, x: str) -> Statement:
    """For these g and `x`, g(x) is the integral of g''(u) times `relu(x - u)` over `u` in [0,
    1]."""
    curvature = " + ".join(f"({c})*u^{power}" for power, c in enumerate(CURVES[g].curvature) if c)
    mixture = f"({curvature})*relu({x} - u)"
    return integral(mixture, on=Box(u=(0, 1))) == g.replace("x", f"({x})")


# With fewer units, a constant may meet the bound too.
@theorem(g=CURVES, m=Whole(150), source=OURS, covers=lectures.RIEMANN)
def riemann_error(g: str, m: int) -> Statement:
    """For these g, the Riemann sum with `m` units is within (sup |g''| + sup |g'''|)/(2m) of g on
    [0, 1]."""
    return sup_error(riemann(m, g), g, on=UNIT) <= Fraction(CURVES[g].size, 2) / m


@claim(m=(1, 2, 3, 5, 10), source=OURS, covers=lectures.RIEMANN.remark)
def riemann_error_is_sharp(m: int) -> Statement:
    """For `x^2` the Riemann sum errs by exactly `1/m`."""
    return sup_error(riemann(m), "x^2", on=UNIT) == Fraction(1, m)


@theorem(m=Whole(1), source=OURS, covers=lectures.RIEMANN.remark)
def midpoint_error(m: int) -> Statement:
    """With knots at the midpoints, the error for `x^2` falls to exactly `1/(4*m^2)`."""
    return sup_error(riemann(m, shift="1/2"), "x^2", on=UNIT) == Fraction(1, 4) / m**2


def interpolant(points: Sequence[Sequence[int]], values: Sequence[Fraction]) -> Network:
    """One unit for each of the distinct `points`, all along a direction that separates them."""
    x = inputs(*(f"x{i}" for i in range(len(points[0]))))
    # Two points are level along (1, t, t^2, ...) only at the roots of a non-zero polynomial.
    for t in count(1):
        heights = [sum(a * t**i for i, a in enumerate(point)) for point in points]
        if len(set(heights)) == len(set(map(tuple, points))):
            break
    along = sum(x_i * t**i for i, x_i in enumerate(x))
    data = [(min(heights) - 1, Fraction(0)), *sorted(zip(heights, values))]
    slopes = [0, *((y - v) / (z - u) for (u, v), (z, y) in pairwise(data))]
    bends = zip(data, pairwise(slopes))
    return Network(x, [sum(relu(along - z) * (new - old) for (z, _), (old, new) in bends)])


@claim(d=(1, 2, 3), side=(1, 2, 3), source=OURS, covers=lectures.INTERPOLATION)
def interpolation(d: int, side: int) -> Iterator[Statement]:
    """One layer of `n` ReLUs takes given values at the `n` points of a grid. The values alternate
    in sign."""
    points = list(product(range(side), repeat=d))
    values = [Fraction((-1) ** j * (j + 2), j + 1) for j in range(len(points))]
    net = interpolant(points, values)
    yield net.depth == 1
    yield net.units <= len(points)
    misfit = sum(abs(net(*point) - value) for point, value in zip(points, values))
    yield exact(misfit, "sum of the errors at the points") == 0


UNCHECKABLE = uncheckable(
    lectures.INTERPOLATION,
    "It ranges over all such activations and all data. The ReLU case is built, on grids.",
)
