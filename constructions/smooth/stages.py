"""The stages of the deep network, each a ReLU network of its own."""

from collections.abc import Sequence
from fractions import Fraction

from constructions._calculus import require_steps, require_whole
from verify import (
    Expression,
    InputError,
    Network,
    Number,
    construction,
    exact,
    inputs,
    relu,
    repeat,
)

Table = Sequence[Sequence[Sequence[Fraction]]]


def _numbered(prefix: str, count: int) -> tuple[Expression, ...]:
    return inputs(*(f"{prefix}{index}" for index in range(count)))


def total(values: Sequence[Expression]) -> Expression:
    return sum(values[1:], values[0])


def step(n: int, ell: int, delta: Number) -> Network:
    """x -> the four digits of its cell, in bases n, n, ell and ell, and its offset in that cell.

    A digit in base n takes one layer of n - 1 ramps, and one in base ell takes ell - 1 layers of
    one ramp. Each ramp rises on the `delta` before a multiple of the digit's unit.
    """
    if not exact(delta) > 0:
        raise InputError(f"delta must be positive; found {delta}")
    (x,) = inputs("x")
    rest, digits, slope = x, [], 1 / exact(delta)
    scale = Fraction(1)
    for base, thresholds, layers in [(n, n - 1, 1)] * 2 + [(ell, 1, ell - 1)] * 2:
        scale /= base
        digits.append(0 * x)
        for _ in range(layers):
            edges = [(rest - k * scale) * slope for k in range(1, thresholds + 1)]
            passed = sum((relu(edge + 1) - relu(edge) for edge in edges), 0 * x)
            rest, digits = relu(rest) - scale * passed, [relu(digit) for digit in digits]
            digits[-1] += passed
    return Network([x], [*digits, rest])


def _indicators(address: Expression, size: int) -> list[Expression]:
    """At a whole `address`, entry k is 1 if address = k and 0 otherwise. Two layers."""
    ramps = [relu(address - k) for k in range(-1, size + 1)]
    return [relu(ramps[k] - 2 * ramps[k + 1] + ramps[k + 2]) for k in range(size)]


def lookup(tables: Sequence[Table]) -> Network:
    """Whole (a, b, c) -> table[a][b][c] for each of some N by N by L tables with entries in [0, 1].

    Layer k of the last L has a unit for each j < N, which is silent unless (b, c) = (j, k).
    """
    a, b, c = inputs("a", "b", "c")
    size, depth = len(tables[0]), len(tables[0][0][0])
    rows, columns, page = _indicators(a, size), _indicators(b, size), relu(c)
    words = [0 * a] * len(tables)
    for k in range(depth):
        distance = abs(page - k)
        for index, table in enumerate(tables):
            entries = (total([table[i][j][k] * e for i, e in enumerate(rows)]) for j in range(size))
            found = [relu(entry + e - 1 - distance) for entry, e in zip(entries, columns)]
            words[index] = relu(words[index]) + total(found)
        rows, columns, page = list(map(relu, rows)), list(map(relu, columns)), relu(page)
    return Network([a, b, c], words)


def pack(numbers: Sequence[int], bits: int, tracks: int) -> list[Fraction]:
    """Numbers of `bits` * `tracks` bits each, as one word for each track.

    A word's ternary digits are twice the track's bits of each number in turn. With no digit 1, a
    ramp of slope 3 reads them; binary words would need a slope that is exponential in their length.
    """
    words = []
    for track in range(tracks):
        top = (tracks - track) * bits
        digits = [2 * (number >> (top - j - 1) & 1) for number in numbers for j in range(bits)]
        words.append(sum((Fraction(x, 3**i) for i, x in enumerate(digits, 1)), Fraction(0)))
    return words


def extraction(count: int, bits: int, tracks: int) -> Network:
    """(t, the words of `pack`) -> number t of the `count`, as a binary fraction."""
    (t,), start = inputs("t"), _numbered("w", tracks)
    words, position, value = list(start), t, 0 * t
    for place in range(count * bits):
        index, bit = divmod(place, bits)
        leading = [relu(3 * word - 1) - relu(3 * word - 2) for word in words]
        words = [relu(3 * word) - 2 * digit for word, digit in zip(words, leading)]
        distance, position = abs(position - index), relu(position)
        kept = [
            relu(digit - distance) / 2 ** (p * bits + bit + 1) for p, digit in enumerate(leading)
        ]
        value = relu(value) + total(kept)
    return Network([t, *start], [value])


@construction
def square(R: int = 4, m: int = 2) -> Network:
    """The interpolant of x^2 at the multiples of R^-m, by m layers of sawtooths with R teeth."""
    require_whole(2, R=R)
    require_steps(m=m)
    (x,) = inputs("x")

    def refine(i: int, tooth: Expression, value: Expression) -> tuple[Expression, Expression]:
        first, *later = (relu(tooth - Fraction(k, R)) for k in range(R))
        return (
            R * first + 2 * R * total([(-1) ** k * u for k, u in enumerate(later, 1)]),
            relu(value) - ((R - 1) * first - 2 * total(later)) / R ** (2 * i - 1),
        )

    return Network([x], repeat(refine, (x, x), times=m)[1:])


@construction
def product(R: int = 4, m: int = 2) -> Network:
    """xy = (|x + y|/2)^2 - (|x - y|/2)^2 on [-1, 1]^2, with `square` for both squares."""
    x, y = inputs("x", "y")
    squared = square(R, m)
    return Network([x, y], [squared(abs((x + y) / 2)) - squared(abs((x - y) / 2))])
