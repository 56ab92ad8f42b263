"""Products of many numbers and monomials, from Mult_m."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache
from itertools import product as grid

from constructions._calculus import numbered
from constructions._results import lectures
from constructions._sources import OURS, RECALLED
from constructions.mult import SQUARE, mult, sharp
from verify import (
    Box,
    Expression,
    Network,
    Quantity,
    Statement,
    Whole,
    block,
    claim,
    construction,
    exact,
    fold,
    hypercube,
    inputs,
    relu,
    sup_error,
    theorem,
    vanishes,
)


@cache
def _marked(m: int) -> Network:
    return block(mult(m), "x*y", on=SQUARE, name=f"Mult_{m}")


def mult_block(m: int) -> Network:
    """A theorem's parameter is no key of a cache, and its family needs no mark."""
    return _marked(m) if isinstance(m, int) else mult(m)


def multiply(values: Sequence[Expression], times: Network) -> Expression:
    """Multiply neighbours, carry an unpaired last value, and repeat. The values lie in [0, 1]."""
    while len(values) > 1:
        paired = [times(a, b) for a, b in zip(values[::2], values[1::2])]
        values = [*paired, *map(relu, values[2 * len(paired) :])]
    return values[0]


def cube(r: int, **fixed: int) -> Box:
    return Box(**{name: fixed.get(name, (0, 1)) for name in numbered(r)})


@construction
def product(r: int, m: int) -> Network:
    tree: Network = fold(mult_block(m), r)
    return tree


def monomial(alpha: Sequence[int], m: int) -> Network:
    """One layer copies x_j alpha_j times, and the copies are multiplied."""
    point = inputs(*numbered(len(alpha)))
    copies = [relu(x) for x, power in zip(point, alpha) for _ in range(power)]
    return Network(point, [multiply(copies, mult_block(m)) if copies else 1])


def rounds(r: int) -> int:
    return (r - 1).bit_length()


def _error(r: int, m: int) -> Quantity:
    return sup_error(product(r, m), fold("x*y", r), on=hypercube(r))


@theorem(r=Whole(1), m=Whole(1), source=OURS, covers=lectures.TAYLOR.step)
def error(r: int, m: int) -> Statement:
    """Our network for the product of `r` numbers in [0, 1] errs by at most `(r - 1)*4^(-m - 2)`."""
    return _error(r, m) <= (r - 1) * sharp(m)


@theorem(r=Whole(1), m=Whole(1), source=RECALLED, covers=lectures.TAYLOR.step)
def stated_error(r: int, m: int) -> Statement:
    """Our network for the product of `r` numbers errs by at most the recalled `r^2*2^-m`.

    The constant 1/2 does as well unless `2^m > 2*r^2`.
    """
    return _error(r, m) <= r * r * Fraction(1, 2) ** m


@theorem(r=Whole(1), m=Whole(1), source=OURS, covers=lectures.TAYLOR.step)
def depth(r: int, m: int) -> Statement:
    """Our network for the product of `r` numbers has at most `(m + 4)*ceil(log2(r))` layers."""
    return product(r, m).depth <= "(m + 4)*ceil(log2(r))"


@claim(r=(2, 3, 5, 7, 16), m=(1, 5), source=OURS, covers=lectures.TAYLOR.step)
def size(r: int, m: int) -> Iterator[Statement]:
    """The product network has `(m + 4)*ceil(log2(r))` layers, a width of at most `6*r`, and
    parameters in [-1, 1]."""
    network = product(r, m)
    yield network.depth == (m + 4) * rounds(r)
    yield network.width <= 6 * r
    yield network.largest_parameter <= 1


@claim(r=(3, 6), m=(1, 8), source=OURS, covers=lectures.TAYLOR.step)
def zero_factor(r: int, m: int) -> Iterator[Statement]:
    """The product network is exactly zero wherever a factor is."""
    network = product(r, m)
    return (vanishes(network, on=cube(r, **{name: 0})) for name in numbered(r))


@claim(gamma=(3, 5), m=(6,), source=OURS, covers=lectures.TAYLOR.step)
def monomials(gamma: int, m: int) -> Iterator[Statement]:
    """The network for each monomial in two variables of a degree `n` below `gamma` errs by at most
    `relu(n - 1)*4^(-m - 2)`, and has at most `1 + (m + 5)*ceil(log2(gamma))` layers."""
    for alpha in grid(range(gamma), repeat=2):
        if sum(alpha) < gamma:
            network, bound = monomial(alpha, m), max(sum(alpha) - 1, 0) * sharp(m)
            yield sup_error(network, "x1^{}*x2^{}".format(*alpha), on=cube(2)) <= bound
            yield network.depth <= 1 + (m + 5) * rounds(gamma)


@theorem(m=Whole(1), source=OURS, covers=lectures.TAYLOR.remark)
def square_is_sharp(m: int) -> Statement:
    """The network for `x^2` errs by exactly `4^(-m - 2)`."""
    return sup_error(monomial([2], m), "x1^2", on=cube(1)) == sharp(m)


@claim(source=OURS, covers=lectures.TAYLOR.remark)
def cube_is_not_sharp() -> Iterator[Statement]:
    """The network for `x^3` with `m = 1` errs by `5*sqrt(30)/18 - 3/2`, to 30 decimal places."""
    distance, value = sup_error(monomial([3], 1), "x1^3", on=cube(1)), exact("5*sqrt(30)/18 - 3/2")
    yield distance >= value - Fraction(1, 10**30)
    yield distance <= value + Fraction(1, 10**30)
