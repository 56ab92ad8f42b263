"""What each stage computes."""

import itertools
from collections.abc import Iterator
from fractions import Fraction

from constructions._results import poster
from constructions._sources import OURS
from constructions.smooth import stages
from verify import (
    Box,
    Statement,
    Whole,
    claim,
    equal,
    error_range,
    exact,
    fold,
    hypercube,
    sup_error,
    theorem,
)

SIGNED = Box(x=(-1, 1), y=(-1, 1))


@claim(
    n=(1, 2, 3), ell=(1, 2), where=lambda n, ell: n * ell <= 4, source=OURS, covers=poster.DEEP.step
)
def step_finds_the_cell(n: int, ell: int) -> Iterator[Statement]:
    """Off the strips, `2*ell` layers give the four digits of the cell of `x`, and the offset of `x`
    in it."""
    cells = (n * ell) ** 2
    delta = Fraction(1, 3 * cells**2)
    network = stages.step(n, ell, delta)
    for index, digits in enumerate(itertools.product(*map(range, (n, n, ell, ell)))):
        start, end = Fraction(index, cells), Fraction(index + 1, cells)
        cell = Box(x=(start, end - delta if end < 1 else end))
        yield equal(network, [*digits, f"x - {start}"], on=cell)
    yield network.depth == 2 * ell


@claim(N=(1, 2, 4), L=(1, 3), source=OURS, covers=poster.DEEP.step)
def lookup_reads_the_table(N: int, L: int) -> Iterator[Statement]:
    """`L + 2` layers with parameters of at most `max(N, L, 2)` read each of the `N^2*L` entries of
    a given table."""
    table = [
        [[Fraction(1, 1 + (a * N + b) * L + c) for c in range(L)] for b in range(N)]
        for a in range(N)
    ]
    network = stages.lookup([table])
    addresses = itertools.product(range(N), range(N), range(L))
    misread = sum(abs(network(a, b, c) - table[a][b][c]) for a, b, c in addresses)
    yield exact(misread, "sum of the errors at all addresses") == 0
    yield network.depth == L + 2
    yield network.largest_parameter <= max(N, L, 2)


@claim(
    cases=[{"L": 1, "E": 1, "H": 4}, {"L": 2, "E": 2, "H": 1}, {"L": 2, "E": 1, "H": 3}],
    source=OURS,
    covers=poster.DEEP.step,
)
def extraction_reads_the_bits(L: int, E: int, H: int) -> Iterator[Statement]:
    """`L*E + 1` layers give number `t` of any `L` numbers of `E*H` bits. No parameter exceeds
    `max(L, 6)`."""
    network, size = stages.extraction(L, E, H), 2 ** (E * H)
    misread = sum(
        abs(network(t, *stages.pack(numbers, E, H)) - Fraction(number, size))
        for numbers in itertools.product(range(size), repeat=L)
        for t, number in enumerate(numbers)
    )
    yield exact(misread, "sum of the errors over all words") == 0
    yield network.depth == L * E + 1
    yield network.largest_parameter <= max(L, 6)


def _sharp(R: int, m: int) -> Fraction:
    return Fraction(1, R) ** (2 * m) / 4


@theorem(R=(2, 3, 4), m=Whole(1), source=OURS, covers=poster.DEEP.step)
def square_error(R: int, m: int) -> Iterator[Statement]:
    """With `m` layers of width at most `R + 1`, the excess of the square network over `x^2` runs
    from 0 to exactly `R^(-2*m)/4`."""
    network = stages.square(R, m)
    yield error_range(network, "x^2", on=Box(x=(0, 1))) == (0, _sharp(R, m))
    yield network.depth == m
    yield network.width <= R + 1
    yield network.largest_parameter <= 2 * R


@theorem(R=(2, 3), m=Whole(1), source=OURS, covers=poster.DEEP.step)
def product_error(R: int, m: int) -> Iterator[Statement]:
    """With `m + 1` layers, the product errs on [-1, 1]^2 by exactly `R^(-2*m)/4`."""
    network = stages.product(R, m)
    yield sup_error(network, "x*y", on=SIGNED) == _sharp(R, m)
    yield network.depth == m + 1


@claim(R=(2, 3), m=(1, 2), source=OURS, covers=poster.DEEP.step)
def product_values(R: int, m: int) -> Statement:
    """The product maps [-1, 1]^2 into [-1, 1]."""
    return sup_error(stages.product(R, m), on=SIGNED) <= 1


@theorem(degree=Whole(1), m=Whole(1), source=OURS, covers=poster.DEEP.step)
def chain_error(degree: int, m: int) -> Statement:
    """A chain of products of `degree` numbers in [-1, 1] errs by at most `(degree - 1)*R^(-2*m)/4`.
    Here `R = 2`."""
    network, target = (fold(each, degree, shape="chain") for each in (stages.product(2, m), "x*y"))
    return sup_error(network, target, on=hypercube(degree, -1)) <= (degree - 1) * _sharp(2, m)
