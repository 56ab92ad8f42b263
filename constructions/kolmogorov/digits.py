"""Psi and Lambda at rational points, whose digits repeat and so can be summed exactly."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import product
from typing import TypeVar

from verify import InputError

Point = tuple[Fraction, ...]
State = TypeVar("State")
HALF = Fraction(1, 2)


def _series(
    start: State, advance: Callable[[State], tuple[Fraction, State]], ratio: Fraction
) -> Fraction:
    """The sum of term_j ratio^j, where `advance` gives a term and a state, and states recur."""
    seen: dict[State, tuple[Fraction, Fraction]] = {}
    state, total, scale = start, Fraction(0), Fraction(1)
    while state not in seen:
        seen[state] = total, scale
        term, state = advance(state)
        total, scale = total + scale * term, scale * ratio
    head, first_scale = seen[state]
    return head + (total - head) / (1 - scale / first_scale)


def _digit(rest: Fraction, base: int) -> tuple[int, Fraction]:
    """The leading digit, 0 or base - 1, and what remains after it."""
    digit = (base - 1) * (rest >= HALF)
    if not 0 <= (remainder := base * rest - digit) <= 1:
        raise InputError(f"{rest} has no expansion in base {base} with digits 0 and {base - 1}")
    return digit, remainder


def interleave(point: Sequence[Fraction], base: int = 3) -> Fraction:
    """Psi(point); with base 2, the variant that interleaves the bits as they are."""

    def advance(rests: Point) -> tuple[Fraction, Point]:
        bit, rest = _digit(rests[0], 2)
        return Fraction((base - 1) * bit, base), (*rests[1:], rest)

    return _series(tuple(point), advance, Fraction(1, base))


def separate(u: Fraction, d: int, base: int = 3) -> Point:
    """Lambda(u): coordinate p has the digits p, p + d, p + 2d, ... of u as its bits."""

    def coordinate(p: int) -> Fraction:
        def advance(rest: Fraction) -> tuple[Fraction, Fraction]:
            digits = []
            for _ in range(d):
                digit, rest = _digit(rest, base)
                digits.append(digit)
            return Fraction(digits[p], 2 * (base - 1)), rest

        return _series(u, advance, HALF)

    return tuple(map(coordinate, range(d)))


def corners(d: int, bits: int) -> Iterator[tuple[Fraction, Point]]:
    """The values of Psi_K in rising order, each with the lower corner of its dyadic cube."""
    for word in product((0, 1), repeat=d * bits):
        code = sum(2 * bit * 3**place for place, bit in enumerate(reversed(word)))
        cube = (sum(bit << j for j, bit in enumerate(word[p::d][::-1])) for p in range(d))
        yield Fraction(code, 3 ** (d * bits)), tuple(Fraction(i, 2**bits) for i in cube)
