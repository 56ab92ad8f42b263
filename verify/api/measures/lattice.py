"""Lattice points in a ball: the frequencies of a truncated Fourier series."""

from collections.abc import Iterator
from math import isqrt

from gmpy2 import mpq

from verify.api.notation.numbers import Number, to_length, to_whole
from verify.api.statements.exact import Count, count, exact
from verify.api.statements.provenance import Provenance
from verify.kernel.calculators.finite.lattice import count_lattice_points
from verify.kernel.calculators.measured import FINITE
from verify.kernel.errors import InputError, TooLarge

MOST_LISTED_ENTRIES = 10**7


def _squared_radius(radius: Number) -> int:
    """floor(radius^2), which alone matters."""
    k = to_length(radius, "radius")
    if not isinstance(n := (exact(k) * k // 1).constant, mpq):
        raise InputError("radius: cannot tell whether its square is a whole number")
    return int(n)


def lattice_count(radius: Number, dimension: int) -> Count:
    """The number of integer vectors with Euclidean norm at most `radius`."""
    ball = _squared_radius(radius), to_whole(dimension, "dimension", 1)
    return count(count_lattice_points(*ball), "lattice points", Provenance.of(ball, FINITE))


def lattice_points(radius: Number, dimension: int) -> list[tuple[int, ...]]:
    """The vectors that `lattice_count` counts, in lexicographic order."""
    n, d = _squared_radius(radius), to_whole(dimension, "dimension", 1)
    if d * count_lattice_points(n, d) > MOST_LISTED_ENTRIES:
        raise TooLarge(f"a list of lattice points may have at most {MOST_LISTED_ENTRIES} entries")
    return list(_listed(n, d))


def _listed(n: int, d: int) -> Iterator[tuple[int, ...]]:
    pending: list[tuple[tuple[int, ...], int]] = [((), n)]
    while pending:
        start, room = pending.pop()
        if len(start) == d or not room:
            yield start + (0,) * (d - len(start))
        else:
            reach = isqrt(room)
            pending += [((*start, x), room - x * x) for x in range(reach, -reach - 1, -1)]
