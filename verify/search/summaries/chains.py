"""Chains of values, each a piecewise-linear function of the one before, and their polynomials."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, zip_longest
from typing import NamedTuple, TypeVar

from flint import fmpq_mat
from gmpy2 import mpq

from verify.kernel.balls import from_fmpq, to_fmpq
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.nodes import UNIT, combined
from verify.kernel.subgraph import Subgraph

T = TypeVar("T")

_MOST_KNOTS, _POINTS, _HIGHEST_DEGREE = 256, 24, 4
_GENERIC = [mpq(k * 389 % 1009, 1009) for k in range(1, 13)]
_NEAR_THE_ENDS = [mpq(k, 1009) for k in (1, 13, 996, 1008)]
_GOOD_FIT = mpq(1, 2**10)  # of the error of the best line


class Kink(NamedTuple):
    """relu(sign * (value - threshold)), with its weights in the next value and in the sum."""

    threshold: mpq
    sign: int
    onward: mpq
    weight: mpq

    def at(self, value: mpq) -> mpq:
        return max(self.sign * (value - self.threshold), ZERO)


class Level(NamedTuple):
    """The next value is offset + slope * value + the kinks' onward terms."""

    kinks: tuple[Kink, ...]
    slope: mpq = ZERO
    offset: mpq = ZERO

    def after(self, value: mpq) -> mpq:
        return sum((k.onward * k.at(value) for k in self.kinks), self.offset + self.slope * value)


Chain = tuple[Level, ...]


class Fit(NamedTuple):
    """The sum of the chain's weighted kinks is near the polynomial from `low` to `high`."""

    chain: Chain
    coefficients: tuple[mpq, ...]
    low: mpq
    high: mpq
    scale: mpq = ONE  # by which the weights that were given have been divided
    misfit: mpq = ZERO  # its error, if that is more than its last level accounts for


def _value(chain: Sequence[Level], start: mpq) -> mpq:
    for level in chain:
        start = level.after(start)
    return start


def _sum(chain: Chain, value: mpq) -> mpq:
    total = ZERO
    for level in chain:
        total += sum((k.weight * k.at(value) for k in level.kinks if k.weight), ZERO)
        value = level.after(value)
    return total


@lru_cache(maxsize=1024)
def _knots(chain: Chain) -> list[mpq]:
    knots = sorted({kink.threshold for kink in chain[0].kinks})
    for depth, level in enumerate(chain[1:], 1):
        if len(knots) * len(level.kinks) > _MOST_KNOTS * 4 or not knots:
            break
        points = [(x, _value(chain[:depth], x)) for x in (knots[0] - 1, *knots, knots[-1] + 1)]
        found = set(knots)
        for piece, ((a, left), (b, right)) in enumerate(pairwise(points)):
            for kink in level.kinks if left != right else ():
                share = (kink.threshold - left) / (right - left)
                if (share > 0 or piece == 0) and (share < 1 or piece == len(knots)):
                    found.add(a + share * (b - a))
        knots = sorted(found)
    return knots


def first_knots(chain: Chain, levels: int = 4) -> list[mpq]:
    """Where the first levels have their kinks. A sawtooth's span the interval that it is for."""
    head = []
    for depth, level in enumerate(chain[:levels], 1):
        kinks = (k._replace(weight=ZERO) for k in level.kinks if k.onward or depth == len(chain))
        head.append(level._replace(kinks=tuple(kinks)))
    return _knots(tuple(head))


def rescaled(chain: Chain, low: mpq, high: mpq) -> tuple[Chain, list[mpq]]:
    """With [low, high] as [0, 1], each later range too, and a last weight of 1, so that copies of
    a chain agree however their units were scaled; and each level's factor back to its weights."""
    levels, units, unit = [], [], high - low
    for kinks, slope, offset in chain:
        units.append(unit)
        moved = tuple(
            Kink((k.threshold - low) / unit, k.sign, k.onward * unit, k.weight * unit)
            for k in kinks
        )
        level = Level(moved, slope * unit, offset + slope * low)
        inner = (k.threshold for k in moved if 0 < k.threshold < 1)
        values = [level.after(x) for x in (ZERO, ONE, *inner)]
        low, unit = min(values), max(values) - min(values) or ONE
        moved = tuple(k._replace(onward=k.onward / unit) for k in moved)
        levels.append(Level(moved, level.slope / unit, (level.offset - low) / unit))
    last = next(k.weight for k in levels[-1].kinks if k.weight)
    return _reweighted(tuple(levels), 1 / last), [last / unit for unit in units]


def _solved(rows: list[list[mpq]]) -> list[mpq] | None:
    """A solution of the equations, whose right sides come last; free unknowns are 0."""
    reduced, rank = fmpq_mat([list(map(to_fmpq, row)) for row in rows]).rref()
    solution = [ZERO] * (len(rows[0]) - 1)
    for row in reduced.tolist()[:rank]:
        if (lead := next(j for j, c in enumerate(row) if c)) == len(solution):
            return None
        solution[lead] = from_fmpq(row[-1])
    return solution


def _polynomial(coefficients: Sequence[mpq], x: mpq) -> mpq:
    return sum((c * x**power for power, c in enumerate(coefficients)), ZERO)


def _interpolated(chain: Chain, free: int, low: mpq, high: mpq) -> Fit | None:
    """A polynomial that the sum meets at its first knots, with new weights in `free` levels."""
    points = sorted({low, high, *(x for x in first_knots(chain, free + 4) if low < x < high)})
    if len(points) > _POINTS:
        shares = (*_GENERIC, *(mpq(k, _POINTS) for k in range(_POINTS)))
        points = sorted({high, *(points[int(share * len(points))] for share in shares)})
    places = [(depth, kink) for depth, level in enumerate(chain[:free]) for kink in level.kinks]
    known = [([-k.at(_value(chain[:d], x)) for d, k in places], _sum(chain, x)) for x in points]
    for degree in range(2, min(_HIGHEST_DEGREE, len(points) - len(places) - 3) + 1):
        rows = [[*(x**n for n in range(degree + 1)), *k, y] for x, (k, y) in zip(points, known)]
        if (solution := _solved(rows)) and solution[degree]:
            weights = iter(solution[degree + 1 :])
            head = tuple(
                level._replace(kinks=tuple(k._replace(weight=next(weights)) for k in level.kinks))
                for level in chain[:free]
            )
            return Fit(head + chain[free:], tuple(solution[: degree + 1]), low, high)
    return None


def _simplest(value: mpq, tolerance: mpq) -> mpq:
    if not tolerance or abs(value) <= tolerance:
        return ZERO if tolerance else value
    unit = mpq(2) ** (value.numerator.bit_length() - value.denominator.bit_length())
    scaled = Fraction(int((value / unit).numerator), int((value / unit).denominator))
    nearby = (mpq(scaled.limit_denominator(4**k)) * unit for k in range(1, 12))
    return next((near for near in nearby if abs(near - value) <= tolerance), value)


def _approximated(chain: Chain, low: mpq, high: mpq) -> Fit | None:
    points = [low + (high - low) * t for t in (ZERO, ONE, mpq(1, 2), mpq(1, 4), mpq(3, 4))]
    samples = [(x, _sum(chain, x)) for x in (*points, *(low + (high - low) * t for t in _GENERIC))]
    allowed = None
    for degree in range(1, _HIGHEST_DEGREE + 1):
        rows = [[*(x**n for n in range(degree + 1)), y] for x, y in samples[: degree + 1]]
        coefficients = _solved(rows) or []
        error = max(abs(_polynomial(coefficients, x) - y) for x, y in samples)
        if allowed is None:
            allowed = error * _GOOD_FIT
        elif error < allowed:
            return Fit(chain, tuple(_simplest(c, 32 * error) for c in coefficients), low, high)
    return None


def _ranges(chain: Chain) -> Iterator[tuple[mpq, mpq]]:
    """A range need not end in a knot, but then it ends one step further."""
    knots = first_knots(chain)
    before, after = knots[1] - knots[0], knots[-1] - knots[-2]
    for left, right in ((before, after), (ZERO, after), (before, ZERO), (ZERO, ZERO)):
        yield knots[0] - left, knots[-1] + right


def _reweighted(chain: Chain, factor: mpq) -> Chain:
    return tuple(
        level._replace(kinks=tuple(k._replace(weight=k.weight * factor) for k in level.kinks))
        for level in chain
    )


def _judged(fit: Fit) -> Fit:
    """With a leading coefficient of 1."""
    chain, coefficients, low, high, *_ = fit
    points = (low + (high - low) * share for share in (*_GENERIC, *_NEAR_THE_ENDS))
    error = max(abs(_sum(chain, x) - _polynomial(coefficients, x)) for x in points)
    scale = next(c for c in reversed(coefficients) if c)
    finest = sum((abs(kink.weight) for kink in chain[-1].kinks), ZERO) / len(chain[-1].kinks)
    return Fit(
        _reweighted(chain, 1 / scale),
        tuple(c / scale for c in coefficients),
        low,
        high,
        scale,
        ZERO if error <= finest else error / abs(scale),
    )


def best(fits: Iterable[T], fit_of: Callable[[T], Fit]) -> T | None:
    seen = []
    for each in fits:
        if not fit_of(each).misfit:
            return each
        seen.append(each)
    return min(seen, key=lambda each: fit_of(each).misfit, default=None)


@lru_cache(maxsize=256)
def fitted(chain: Chain, free: int) -> Fit | None:
    exact = (_interpolated(chain, free, *ends) for ends in _ranges(chain))
    rough = (_approximated(chain, *ends) for ends in _ranges(chain) if not free)
    fits = (_judged(fit) for fits in (exact, rough) for fit in fits if fit and any(fit[1][2:]))
    return best(fits, lambda fit: fit)


def levelled(fit: Fit) -> tuple[Subgraph, list[mpq]]:
    """The sum and its polynomial, less their chord. A lemma on that range says what a paper uses:
    that a square of a number in [0, 1] stays there."""
    first, last = (_polynomial(fit.coefficients, x) for x in (fit.low, fit.high))
    slope = (last - first) / (fit.high - fit.low)
    line = (slope * fit.low - first, -slope)
    coefficients = [c + d for c, d in zip_longest(fit.coefficients, line, fillvalue=ZERO)]
    return _as_network(fit.chain, line), coefficients


@lru_cache(maxsize=256)
def _as_network(chain: Chain, line: tuple[mpq, mpq]) -> Subgraph:
    """The chain's sum, plus line[0] + line[1] * input."""
    graph = Graph(1)
    value = graph.inputs[0]
    terms = list(zip(line, (UNIT, value)))
    for kinks, slope, offset in chain:
        moved = (combined([(mpq(k.sign), value), (-k.sign * k.threshold, UNIT)]) for k in kinks)
        units = list(zip(kinks, map(graph.relu, moved)))
        terms += [(kink.weight, unit) for kink, unit in units]
        onward = [(slope, value), (offset, UNIT), *((k.onward, unit) for k, unit in units)]
        value = graph.shortened(combined(onward))
    return graph.subgraph([combined(terms)])
