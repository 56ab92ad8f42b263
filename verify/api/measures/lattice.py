"""Lattice points in a ball: the frequencies of a truncated Fourier series."""

from collections.abc import Iterator
from math import isqrt

from gmpy2 import mpq

from verify.api.notation.numbers import Number, to_real
from verify.api.statements.exact import Count, count
from verify.kernel.errors import InputError, TooLarge, located, quoted
from verify.kernel.finite.lattice import count_lattice_points
from verify.kernel.formula import ZERO, call
from verify.kernel.reals import compare, simplified

MOST_LISTED_ENTRIES = 10**7


def whole(value: Number, name: str, least: int) -> int:
    with located(name):
        number = to_real(value)
    if not isinstance(number, mpq) or number.denominator != 1 or number < least:
        raise InputError(f"{name} must be a whole number from {least} up, not {quoted(value)}")
    return int(number)


def _squared_radius(radius: Number) -> int:
    """floor(radius^2), which alone matters."""
    with located("radius"):
        k = to_real(radius)
        if compare(k, ZERO) not in (0, 1):
            raise InputError("it must not be negative")
        n = simplified(call("floor", simplified(call("*", k, k))))
        if not isinstance(n, mpq):
            raise InputError("cannot tell whether its square is a whole number")
    return int(n)


def lattice_count(radius: Number, dimension: int) -> Count:
    """The number of integer vectors with Euclidean norm at most `radius`."""
    points = count_lattice_points(_squared_radius(radius), whole(dimension, "dimension", 1))
    return count(points, "lattice points")


def lattice_points(radius: Number, dimension: int) -> list[tuple[int, ...]]:
    """The vectors that `lattice_count` counts, in lexicographic order."""
    n, d = _squared_radius(radius), whole(dimension, "dimension", 1)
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
