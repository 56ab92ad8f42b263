"""The median of three numbers as a ReLU network, and the smoothing that is built from it."""

from collections.abc import Iterator
from fractions import Fraction

from constructions._calculus import unit_cube, variables
from constructions._results import poster
from constructions._sources import OURS, POSTER
from verify import (
    Network,
    Real,
    Reals,
    Statement,
    Whole,
    any_function,
    any_network,
    claim,
    construction,
    equal,
    good_region,
    inputs,
    layer,
    maximum,
    median_smoothing,
    minimum,
    relu,
    sup_error,
    theorem,
)

SPACE = Reals("x y z")
MIDDLE = "max(min(x, y), min(y, z), min(x, z))"


@construction
def stated() -> Network:
    x, y, z = inputs("x y z")
    total = relu(x + y + z) - relu(-x - y - z)
    return Network([x, y, z], [total - maximum(x, y, z) + maximum(-x, -y, -z)])


@construction
def compact() -> Network:
    """Our own, smaller network: min(x, y) + relu(z - min(x, y)) - relu(z - max(x, y))."""
    # The first layer holds u = relu(x - y), v = relu(y - x), and both signs of x and of z.
    first = layer([[1, -1, 0], [-1, 1, 0], [1, 0, 0], [-1, 0, 0], [0, 0, 1], [0, 0, -1]])
    second = layer(
        [[-1, 0, 1, -1, 0, 0], [1, 0, -1, 1, 0, 0], [1, 0, -1, 1, 1, -1], [0, -1, -1, 1, 1, -1]]
    )
    return Network.from_layers([first, second, layer([[1, -1, 1, -1]], activation="identity")])


@claim(source=POSTER, covers=poster.MEDIAN)
def stated_identity() -> Statement:
    """`relu(x + y + z) - relu(-x - y - z) - max(x, y, z) + max(-x, -y, -z)` is the median, on all
    of R^3."""
    return equal(stated(), MIDDLE, on=SPACE)


@claim(source=OURS, covers=poster.MEDIAN.remark)
def compact_identity() -> Iterator[Statement]:
    """A network of two layers and 10 units, with no parameter above 1, is the median on all of
    R^3."""
    network = compact()
    yield equal(network, MIDDLE, on=SPACE)
    yield from (network.depth == 2, network.units == 10, network.largest_parameter == 1)


@construction
def spoiled(d: int = 1) -> Network:
    """x + y + ..., but far too large in the strips (1/3, 1/2) and outside the unit cube."""
    point = inputs(*variables(d))
    strips = (relu(minimum(x - Fraction(1, 3), Fraction(1, 2) - x)) for x in point)
    outside = (relu(-x) + relu(x - 1) for x in point)
    return Network(point, [sum(point) + 1200 * (sum(strips) + sum(outside))])


@construction
def repaired(d: int = 1) -> Network:
    return median_smoothing(spoiled(d), cells=2, delta="1/6")


@theorem(
    d=(1, 2, 3),
    K=Whole(1),
    delta=Real(0, "1/(3*K)", open="low"),
    L=Real(0, "inf"),
    eps=Real(0, "inf"),
    source=OURS,
    covers=poster.MEDIAN,
)
def smoothing(d: int, K: int, delta: Fraction, L: Fraction, eps: Fraction) -> Statement:
    """Let f be any function on the unit cube with the Lipschitz constant `L` along each axis, and
    take any network that is within `eps` of it off the strips of width `delta` between `K` cells.
    After `d` rounds of medians, it is within `eps + d*L*delta` of f on the whole cube."""
    f = any_function(on=unit_cube(d), lipschitz=L)
    inner = any_network(f, on=good_region(*variables(d), cells=K, delta=delta), within=eps)
    smoothed = median_smoothing(inner, cells=K, delta=delta)
    return sup_error(smoothed, f, on=unit_cube(d)) <= eps + d * L * delta


@claim(d=(1, 2), source=OURS, covers=poster.MEDIAN.remark)
def spoiled_is_repaired(d: int) -> Iterator[Statement]:
    """Our spoiled network, exact off strips of width `delta = 1/6`, is after `d` rounds of medians
    within `d*delta` of the sum of its inputs on the whole cube. That takes `2*d` more layers."""
    target = " + ".join(variables(d))
    yield sup_error(repaired(d), target, on=unit_cube(d)) <= Fraction(d, 6)
    yield equal(spoiled(d), target, on=good_region(*variables(d), cells=2, delta="1/6"))
    yield repaired(d).depth == spoiled(d).depth + 2 * d


@claim(d=(1, 2, 3), source=OURS, covers=poster.MEDIAN.remark)
def smoothing_is_sharp(d: int) -> Statement:
    """At one point, the repaired network errs by exactly `d*delta`."""
    point = [Fraction(5, 12)] * d
    return repaired(d)(*point) - sum(point) == Fraction(d, 6)


@claim(source=OURS, covers=poster.MEDIAN.remark)
def wide_strips_fail() -> Iterator[Statement]:
    """With `K = 2` cells and `delta = 1/4`, which is above `1/(3*K)`, a network that is 0 on the
    good cells is still 1 somewhere after smoothing."""
    (x,) = inputs("x")
    bumps = sum(relu(1 - 8 * abs(x - Fraction(centre, 8))) for centre in (-1, 3))
    network = Network([x], [bumps])
    yield sup_error(median_smoothing(network, cells=2, delta="1/4"), on=unit_cube(1)) == 1
    yield equal(network, 0, on=good_region("x", cells=2, delta="1/4"))
