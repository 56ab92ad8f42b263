"""How large the parameters are, how that depends on delta, and how large they have to be."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from math import prod

from constructions._calculus import unit_cube
from constructions._results import poster
from constructions._sources import OURS
from constructions.smooth import stages
from constructions.smooth.assembly import Design, approximant, growth_terms, parameter_terms
from constructions.smooth.theorem import CASES, CUBIC
from verify import (
    Box,
    Exact,
    Network,
    Reals,
    Statement,
    Whole,
    claim,
    derivative_error,
    equal,
    exact,
    for_all,
    inputs,
    layer,
    lipschitz,
    theorem,
)

SMALL = Design(d=1, q=2, n=2, ell=1)
UNIT = unit_cube(1)


@claim(cases=CASES, source=OURS, covers=poster.POLYNOMIAL_GROWTH)
def polynomial_growth(f: str, d: int, q: int, n: int, ell: int) -> Statement:
    """For these functions and sizes, no parameter of our variant exceeds `3*G`, where
    `G = max(N^((6*q - 3)/d)*L^((6*q - 2)/d), N*L*(N + L^2))`."""
    return approximant(f, d, q, n, ell).largest_parameter <= 3 * Design(d, q, n, ell).growth


@theorem(
    d=(1, 2, 3),
    q=Whole(1),
    n=Whole(1),
    ell=Whole(1),
    source=OURS,
    covers=poster.POLYNOMIAL_GROWTH.step,
)
def growth_formula(d: int, q: int, n: int, ell: int) -> Iterator[Statement]:
    """With `N = n^d` and `L = ell^d`, the formula `max(3*(N*L)^(2*q/d), 2*N, L, 6)` is at most
    `3*G`.

    This compares two formulas. That the first bounds the parameters of our variant is checked only
    at the sizes listed in `size`.
    """
    steepest, *others = parameter_terms(d, q, n, ell)
    first, second = growth_terms(d, q, n, ell)
    yield exact(3 * first) >= steepest
    yield from (exact(3 * second) >= each for each in others)


@claim(source=OURS, covers=poster.POLYNOMIAL_GROWTH.remark)
def growth_is_not_sharp() -> Iterator[Statement]:
    """For every `q >= 1`, `2*q` is below `6*q - 3` and `6*q - 2`.

    The first is the exponent in our variant's bound `3*(N*L)^(2*q/d)`, and the others are the
    poster's.
    """
    (q,) = for_all("q", least=1)
    yield 2 * q < 6 * q - 3
    yield 2 * q < 6 * q - 2


def _small(f: str, delta: Fraction) -> Network:
    return approximant(f, SMALL.d, SMALL.q, SMALL.n, SMALL.ell, delta)


def slope_limit(network: Network, largest: int | Exact) -> Exact:
    """The most that a partial derivative can be in a ReLU network of this shape, if no parameter
    exceeds `largest`: the product of the widths, times largest^(depth + 1)."""
    return prod(network.widths) * exact(largest) ** (network.depth + 1)


@claim(digits=(2, 16), source=OURS, covers=poster.POLYNOMIAL_GROWTH.remark)
def steepness(digits: int) -> Iterator[Statement]:
    """With `delta = 10^-digits`, our variant for `x^3/6` with `q = 2`, `N = 2` and `L = 1` has a
    Lipschitz constant between `1.88/delta^2` and `1.93/delta^2`.

    So its parameters depend on choosing `delta` no smaller than needed.
    """
    delta = Fraction(1, 10**digits)
    slope = lipschitz(_small(CUBIC, delta), on=UNIT)
    yield slope >= Fraction(188, 100) / delta**2
    yield slope <= Fraction(193, 100) / delta**2


@claim(source=OURS, covers=poster.LEAST_PARAMETERS.remark)
def slopes_bound_parameters() -> Iterator[Statement]:
    """In two of our stages, no partial derivative exceeds `P^(depth + 1)` times the product of the
    widths, where `P` is the largest parameter. In a network whose weights are all `P`, one equals
    it."""
    for network in (stages.square(3, 2), stages.product(2, 2)):
        cube = unit_cube(network.inputs)
        yield derivative_error(network, on=cube) <= slope_limit(network, network.largest_parameter)
    sizes = [(3, 2), (4, 3), (1, 4)]
    full = [
        layer([[5] * columns] * rows, None, "relu" if rows > 1 else "identity")
        for rows, columns in sizes
    ]
    network = Network.from_layers(full)
    yield derivative_error(network, on=Box(x=(0, 1), y=(0, 1))) == slope_limit(network, 5)


def rescaled(network: Network) -> Network:
    """The same function of one output, with parameters of at most 2 and more layers.

    Dividing the weights by the largest parameter Z, and the biases of layer l by Z^l, divides the
    output by Z^(depth + 1). Layers of gain at most 2 restore it.
    """
    Z, written = max(network.largest_parameter, exact(1)), []
    for level, (rows, biases, _) in enumerate(network.layers, 1):
        weights = [{column: weight / Z for column, weight in enumerate(row)} for row in rows]
        written.append((weights, [bias / Z**level for bias in biases]))
    *hidden, ((row,), (bias,)) = written
    both_signs = layer([row, {column: -weight for column, weight in row.items()}], [bias, -bias])
    loss = Z ** len(written)
    doublings = next(k for k in count() if loss <= 2 ** (k + 1))
    gain = loss / 2**doublings
    layers = [
        *(layer(*each) for each in hidden),
        both_signs,
        *[layer([[2, 0], [0, 2]])] * doublings,
        layer([[gain, -gain]], activation="identity"),
    ]
    return Network.from_layers(layers, inputs=network.inputs)


@claim(n=(2, 3), source=OURS, covers=poster.LEAST_PARAMETERS.remark)
def depth_buys_small_parameters(n: int) -> Iterator[Statement]:
    """Our network for the offset within a cell, with parameters up to `Z`, equals one with
    parameters up to 2 and `ceil((depth + 1)*log2(Z))` more layers."""
    (x,) = inputs("x")
    network = Network([x], [stages.step(n, 1, Fraction(1, 3 * n**4)).apply([x])[-1]])
    tamed = rescaled(network)
    yield equal(tamed, network, on=Reals("x"))
    yield tamed.largest_parameter <= 2
    yield (
        tamed.depth
        == f"{network.depth} + ceil({network.depth + 1}*log2({network.largest_parameter}))"
    )
