"""How large the parameters are, how that depends on delta, and how large they have to be."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import count
from math import prod

from constructions._calculus import unit_cube
from constructions._sources import POSTER
from constructions.smooth import stages
from constructions.smooth.assembly import Design, approximant
from constructions.smooth.theorem import CASES, CUBIC
from verify import (
    Box,
    Exact,
    Network,
    Reals,
    Statement,
    claim,
    derivative_error,
    equal,
    exact,
    for_all,
    inputs,
    layer,
    lipschitz,
    sup_error,
)

SMALL = Design(d=1, q=2, n=2, ell=1)
UNIT = unit_cube(1)
FLAT = "x/100"


@claim(cases=CASES, source=POSTER, covers="C2")
def polynomial_growth(f: str, d: int, q: int, n: int, ell: int) -> Statement:
    """No parameter exceeds 3G, where G = max(N^((6q-3)/d) L^((6q-2)/d), NL(N + L^2))."""
    return approximant(f, d, q, n, ell).largest_parameter <= 3 * Design(d, q, n, ell).growth


@claim(source=POSTER, covers="C2")
def growth_is_not_sharp() -> Iterator[Statement]:
    """The variant's parameters grow as (NL)^(2q/d), and for every q >= 1 the exponent 2q is below
    the poster's 6q - 3 and 6q - 2."""
    (q,) = for_all("q", least=1)
    yield 2 * q < 6 * q - 3
    yield 2 * q < 6 * q - 2


def _small(f: str, delta: Fraction) -> Network:
    return approximant(f, SMALL.d, SMALL.q, SMALL.n, SMALL.ell, delta)


@claim(erratum="missing hypothesis", corrected="narrow_strips", source=POSTER, covers="C3")
def any_small_delta_is_accurate() -> Statement:
    """Stated: any 0 < delta <= (NL)^(-2q/d)/(d Lip f) serves. For f = x/100, q = 2, N = 2 and L = 1
    that allows delta = 1/5, and the error then exceeds 1, far above the bound B.

    The medians also need delta <= 1/(3K). The network is the variant, not the authors' own.
    """
    return sup_error(_small(FLAT, Fraction(1, 5)), FLAT, on=UNIT) <= SMALL.error


@claim(delta=(Fraction(1, 12), SMALL.delta), source=POSTER, covers="C3")
def narrow_strips(delta: Fraction) -> Statement:
    """With delta <= 1/(3K) as well, the error for that function is within the bound B."""
    return sup_error(_small(FLAT, delta), FLAT, on=UNIT) <= SMALL.error


def slope_limit(network: Network, largest: int | Exact) -> Exact:
    """The most that a partial derivative can be in a ReLU network of this shape, if no parameter
    exceeds `largest`: the product of the widths, times largest^(depth + 1)."""
    return prod(network.widths) * exact(largest) ** (network.depth + 1)


@claim(erratum="missing hypothesis", corrected="polynomial_growth", source=POSTER, covers="C3")
def any_small_delta_is_tame() -> Statement:
    """Stated: any such delta gives parameters of order G. For f = x^3/6, q = 2, N = 2, L = 1 and
    delta = 10^-40, the function is too steep for any network of its shape with parameters up to 3G.

    A lower limit on delta is missing, and by `steepness` no other constant helps; delta = 1/(3 K^q)
    serves. The network is the variant, not the authors' own.
    """
    network = _small(CUBIC, Fraction(1, 10**40))
    tame = lipschitz(network, on=UNIT) <= slope_limit(network, 3 * SMALL.growth)
    return tame.trusting("slopes are at most the product of the widths and of the largest weights")


@claim(digits=(2, 16), source=POSTER, covers="C3")
def steepness(digits: int) -> Iterator[Statement]:
    """With delta = 10^-digits, that network's Lipschitz constant lies between 1.88/delta^2 and
    1.93/delta^2."""
    delta = Fraction(1, 10**digits)
    slope = lipschitz(_small(CUBIC, delta), on=UNIT)
    yield slope >= Fraction(188, 100) / delta**2
    yield slope <= Fraction(193, 100) / delta**2


@claim(source=POSTER, covers="C5")
def slopes_bound_parameters() -> Iterator[Statement]:
    """If no parameter exceeds P, no partial derivative exceeds P^(depth + 1) times the product of
    the widths. That bounds P from below. Equality holds if every weight is P."""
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


@claim(n=(2, 3), source=POSTER, covers="C5")
def depth_buys_small_parameters(n: int) -> Iterator[Statement]:
    """A ReLU network with parameters up to Z equals one with parameters up to 2 and
    ceil((depth + 1) log2 Z) more layers. So its largest parameter only bounds from above what its
    function needs. Here it is the offset within a cell, as the step stage computes it."""
    (x,) = inputs("x")
    network = Network([x], [stages.step(n, 1, Fraction(1, 3 * n**4)).apply([x])[-1]])
    tamed = rescaled(network)
    yield equal(tamed, network, on=Reals("x"))
    yield tamed.largest_parameter <= 2
    yield (
        tamed.depth
        == f"{network.depth} + ceil({network.depth + 1}*log2({network.largest_parameter}))"
    )
