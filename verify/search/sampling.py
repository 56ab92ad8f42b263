"""Exact sample points of a region: leads for the search, never evidence by themselves."""

from collections.abc import Iterator, Sequence
from itertools import cycle, islice, product
from random import Random

from gmpy2 import mpq

from verify.kernel.errors import Inapplicable
from verify.kernel.formula import ZERO, Real
from verify.kernel.piecewise.polytope import cell_of
from verify.kernel.reals import enclose_real
from verify.kernel.region import Part, Region, Span, Strips
from verify.search.attempt import Attempt

RationalPoint = tuple[mpq, ...]
_REACH = 8  # how far samples go along an unbounded direction
_GRID = 1009  # a prime, so that sawtooths of any base keep moving


def _inside(end: Real, *, upper: bool) -> mpq:
    return end if isinstance(end, mpq) else enclose_real(end, 30)[0 if upper else 1]


def inner_span(span: Span) -> tuple[mpq, mpq]:
    """A bounded rational interval inside `span`, unless that is one irrational point."""
    low = None if span.low is None else _inside(span.low, upper=False)
    high = None if span.high is None else _inside(span.high, upper=True)
    if low is None:
        low = (ZERO if high is None else min(high, ZERO)) - _REACH
    return low, max(low, ZERO) + _REACH if high is None else high


def corners(part: Part) -> list[RationalPoint]:
    """Points whose convex hull is a good share of `part`; a few hundred at most for a box."""
    if not part.cuts:
        return list(islice(product(*(dict.fromkeys(inner_span(s)) for s in part.spans)), 256))
    try:
        cell = cell_of(part)
    except Inapplicable:
        return []
    if cell is None:
        return []
    vertices = [tuple(row[1:]) for row in cell.rows if row[0]]
    directions = [row for row in cell.rows if not row[0]]
    directions += [[sign * c for c in line] for line in cell.lines for sign in (1, -1)]
    return vertices + [
        tuple(x + _REACH * step / max(map(abs, row)) for x, step in zip(vertices[0], row[1:]))
        for row in directions
    ]


def mixture(points: Sequence[RationalPoint], weights: Sequence[int | mpq]) -> RationalPoint:
    total = sum(weights, ZERO)
    return tuple(sum((w * x for w, x in zip(weights, xs)), ZERO) / total for xs in zip(*points))


def scattered(region: Region) -> Iterator[RationalPoint]:
    """A repeatable stream of generic points, from each part in turn."""
    random = Random(0)
    hulls = [(part, corners(part) if part.cuts else []) for part in region.parts]
    for part, hull in cycle([(part, hull) for part, hull in hulls if hull or not part.cuts]):
        if hull:
            yield mixture(hull, [random.randrange(1, 32) ** 3 for _ in hull])
        else:
            ends = map(inner_span, part.spans)
            point = tuple(a + (b - a) * mpq(random.randrange(1, _GRID), _GRID) for a, b in ends)
            yield tuple(map(off_strips, region.strips, point)) or point


def off_strips(strips: Strips, x: mpq) -> mpq:
    """`x`, or the nearer end of the strip that it lies in."""
    within = strips.place_of(x)[1]
    return x if strips.misses(x) else x - within + strips.width * (2 * within > strips.width)


def offer_samples(attempt: Attempt, count: int = 16) -> None:
    region = attempt.problem.region
    first = islice((corner for part in region.parts for corner in corners(part)), count)
    for point in (*first, *islice(scattered(region), count)):
        attempt.offer(point)
        if attempt.ledger.lower == attempt.ledger.upper:
            return
        attempt.tick()
