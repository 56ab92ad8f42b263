"""Least-norm interpolants: splines on the line, and minimisers with few units."""

from fractions import Fraction
from itertools import pairwise
from random import Random
from typing import Any

from constructions._results import norms
from constructions._sources import NORM_TALK, OURS
from constructions.rnorm.notation import LINE, SEEDS, Statements, nonzero, random_units
from verify import (
    Ball,
    Network,
    Points,
    Reals,
    Statement,
    claim,
    construction,
    equal,
    exact,
    kink_count,
    least_norm_spline,
    r_norm,
    reduce_units,
    shallow,
)

Data = list[tuple[Any, Any]]


def random_data(seed: int, n: int) -> Data:
    random = Random(seed)
    return [(x, Fraction(nonzero(random), 2)) for x in sorted(random.sample(range(-20, 21), n))]


@construction
def spline(n: int = 8, seed: int = 0) -> Network:
    """The least-norm interpolant of n seeded points on the line."""
    return least_norm_spline(random_data(seed, n))


def _slope_changes(data: Data) -> list[Fraction]:
    slopes = [Fraction(y1 - y0, x1 - x0) for (x0, y0), (x1, y1) in pairwise(data)]
    return [after - before for before, after in pairwise(slopes)]


@claim(seed=SEEDS, n=(3, 12), source=NORM_TALK, covers=norms.SPLINES)
def spline_is_optimal(seed: int, n: int) -> Statements:
    """For these seeded data, the linear spline has the least R-norm among interpolants: the sum of
    the sizes of its changes of slope.

    Multipliers that annihilate affine functions, and give at most 1 on every unit, show that no
    interpolant does better.
    """
    data = random_data(seed, n)
    xs, changes = [x for x, _ in data], _slope_changes(data)
    signs = [0, *((change > 0) - (change < 0) for change in changes), 0]
    multipliers = _slope_changes([(xs[0] - 1, 0), *zip(xs, signs), (xs[-1] + 1, 0)])

    def paired(values: list[Any]) -> Any:
        return sum(m * value for m, value in zip(multipliers, values))

    # As a function of its kink, a unit's pairing is linear between the data points.
    on_units = max(abs(paired([max(x - kink, 0) for x in xs])) for kink in xs)
    norm = r_norm(spline(n, seed), on=LINE)
    return [
        norm == sum(map(abs, changes)),
        equal(spline(n, seed), dict(data), on=Points(xs)),
        exact(abs(paired([1] * n)) + abs(paired(xs)), "pairing with affine functions") == 0,
        exact(on_units, "largest pairing with a unit") <= 1,
        norm == paired([y for _, y in data]),
    ]


@claim(source=OURS, covers=norms.SPLINES.remark)
def spline_is_not_unique() -> Statements:
    """(0, 0), (1, 0), (2, 1), (3, 3) have two different interpolants of norm 2: the spline and
    `2*relu(x - 3/2)`."""
    data = {0: 0, 1: 0, 2: 1, 3: 3}
    nets = [least_norm_spline(data), shallow([(2, [1], "-3/2")])]
    return [
        *(r_norm(net, on=LINE) == 2 for net in nets),
        *(equal(net, data, on=Points(data)) for net in nets),
        r_norm(*nets, on=LINE) > 0,
    ]


@claim(seed=SEEDS, source=OURS, covers=norms.SPLINES.remark)
def minimisers_follow_the_data(seed: int) -> Statements:
    """For these seeded data, passing 1/1000 to the wrong side of a chord's midpoint raises the norm
    of the spline.

    The wrong side is above if the slope rises at either end of the chord, and below if it falls at
    either. The talk cites Hanin for a description of all minimisers.
    """
    data = random_data(seed, 10)
    least, changes = r_norm(least_norm_spline(data), on=LINE).value(), _slope_changes(data)
    detours = [
        (Fraction(x0 + x1, 2), (y0 + y1) / 2 + Fraction(side, 1000))
        for ((x0, y0), (x1, y1)), bends in zip(pairwise(data[1:]), pairwise(changes))
        for side in (1, -1)
        if any(side * bend > 0 for bend in bends)
    ]
    return [r_norm(least_norm_spline([*data, point]), on=LINE) > least for point in detours]


@claim(
    erratum="missing hypothesis", corrected="few_units", source=NORM_TALK, covers=norms.REPRESENTER
)
def few_units_as_counted() -> Statement:
    """For any `lambda >= 0` and `n` points in `d` dimensions, the square loss plus `lambda` times
    the R-norm has a minimiser with at most `n + 1 - d` units.

    The points have to span the space affinely. For `d = 4`, `lambda = 0` and the points -e1, 0, e1
    with labels 0, 1, 0, a tent has no loss. The count allows no unit, but an affine map has a
    second difference of 0 at these points.
    """
    tent = shallow([(-2, [1, 0, 0, 0], 0)], linear=[1, 0, 0, 0], constant=1)
    left, middle, right = (tent(x, 0, 0, 0) for x in (-1, 0, 1))
    return exact(left - 2 * middle + right, "second difference of the labels") == 0


@claim(seed=range(2), d=(1, 2, 4), n=(6, 12), source=OURS, covers=norms.REPRESENTER.step)
def few_units(seed: int, d: int, n: int) -> Statements:
    """On `n` seeded points that span the space affinely, a seeded network of 30 units is replaced
    by one with the same values, no greater norm, an affine part and at most `n - d - 1` units."""
    random = Random(seed)
    corners = [[int(i == j) for j in range(d)] for i in range(d + 1)]
    points = corners + [[random.randint(-3, 3) for _ in range(d)] for _ in range(n - d - 1)]
    net = shallow(random_units(seed, d, 30))
    reduced, ball = reduce_units(net, points), Ball(d, f"3*sqrt({d})")
    return [
        kink_count(reduced, on=Reals(*ball.variables)) <= n - d - 1,
        equal(reduced, net, on=Points(points)),
        r_norm(reduced, on=ball) <= r_norm(net, on=ball).value(),
    ]
