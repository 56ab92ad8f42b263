"""Values of network minus target for a picture: precise, and honest about what it cannot resolve.

An even grid is in step with a sawtooth, and shows a deep one as flat. So each cell of the picture
is sampled at a pseudo-random point, and detail finer than the cells shows as scatter.
"""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple

from gmpy2 import mpq

from verify.kernel.balls import Value, ends, precision
from verify.kernel.errors import InputError
from verify.kernel.evaluate import Values
from verify.kernel.formula import ZERO, Real
from verify.kernel.network import IDENTITY, RELU, Net
from verify.kernel.problem import Problem
from verify.kernel.reals import is_narrow
from verify.kernel.region import Region
from verify.search.sampling import corners, inner_span

Window = tuple[mpq, mpq]
_PRIME = 1_000_003  # no sawtooth maps a fraction with this denominator to a corner
_MOST_BITS = 2**13
_NEGLIGIBLE = mpq(1, 2 ** (_MOST_BITS // 4))
_PROBES = 128


class Trace(NamedTuple):
    points: list[tuple[mpq, mpq | None]]  # None outside the domain, or where undefined
    resolved: bool  # whether neighbouring points may be joined


class Grid(NamedTuple):
    windows: tuple[Window, Window]
    rows: list[list[mpq | None]]  # from the least second input to the greatest
    resolved: bool


class _Residual(Values):
    """The first selected output of network minus target, to three significant digits."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self._bits = problem, 128
        self._constants: dict[Real, Value] = {}

    def constant(self, value: Real) -> Value:
        if isinstance(value, mpq):
            return value
        if value not in self._constants:
            self._constants[value] = super().constant(value)
        return self._constants[value]

    def at(self, *point: mpq) -> mpq | None:
        if not self._problem.region.contains(point):
            return None
        bits = self._bits
        while True:
            try:
                with precision(bits):
                    low, high = ends(self._problem.residuals(self, point)[0])
            except InputError:
                return None
            if isinstance(low, mpq) and is_narrow(low, high, 2):
                self._bits = bits  # the next point will need about as many
                return low
            self._constants.clear()
            if bits >= _MOST_BITS:
                return ZERO if low > -_NEGLIGIBLE and high < _NEGLIGIBLE else None
            bits *= 4


def cost(problem: Problem) -> int:
    """The work of one evaluation, in rational multiplications."""
    nets = [net for net in (problem.network, problem.target) if isinstance(net, Net)]
    return 100 + sum(
        sum(len(row) + 2 for layer in net.layers for row in layer.rows)
        * (1 if _is_plain(net) else 60)
        for net in nets
    )


def _is_plain(net: Net) -> bool:
    return net.is_rational and net.activations <= {IDENTITY, RELU}


def window(region: Region, axis: int) -> Window:
    """The range of one input; a stretch of it if it is unbounded."""
    values = [point[axis] for part in region.parts for point in corners(part)]
    values = values or list(inner_span(region.parts[0].spans[axis]))
    return min(values), max(values)


def _spot(span: Window, cell: int, cells: int, share: mpq) -> mpq:
    return span[0] + (span[1] - span[0]) * (cell + share) / cells


def _share(random: Random) -> mpq:
    return mpq(1 + int(random.random() * (_PRIME - 1)), _PRIME)


def _bends(net: Net, span: Window, most: int) -> list[mpq] | None:
    """Every input at which a unit of a plain network switches; None if there are too many."""
    knots = list(dict.fromkeys(span))
    values: list[list[Any]] = [[x] for x in knots]
    for layer in net.hidden:
        rows = list(zip(layer.rows, layer.bias))
        sums: list[list[Any]] = [
            [sum((w * v[j] for j, w in row), b) for row, b in rows] for v in values
        ]
        found = dict(zip(knots, sums))
        for (x, left), (y, right) in pairwise(zip(knots, sums)):
            units = zip(left, right, layer.activations)
            for t in {a / (a - b) for a, b, kind in units if kind == RELU and a * b < 0}:
                found[x + t * (y - x)] = [a + t * (b - a) for a, b in zip(left, right)]
                if len(found) > most:
                    return None
        knots = sorted(found)
        values = [
            [max(z, ZERO) if kind == RELU else z for z, kind in zip(found[x], layer.activations)]
            for x in knots
        ]
    return knots


def trace_line(problem: Problem, cells: int, through: Sequence[mpq] = ()) -> Trace:
    """At one point of each cell, at the points `through`, and at every bend if they are few."""
    span, random, net = window(problem.region, 0), Random(0), problem.network
    span = min((span[0], *through)), max((span[1], *through))
    edges = (end for part in problem.region.parts for end in inner_span(part.spans[0]))
    bends = _bends(net, span, cells) if _is_plain(net) else None
    spots = (_spot(span, cell, cells, _share(random)) for cell in range(cells))
    inputs = {*span, *through, *edges, *(bends or ()), *spots}
    residual = _Residual(problem)
    points = [(x, residual.at(x)) for x in sorted(inputs) if span[0] <= x <= span[1]]
    heights = (y for _, y in points if y is not None)
    rising = [b > a for a, b in pairwise(heights) if a != b]
    turns = sum(a != b for a, b in pairwise(rising))
    # Independent samples turn at two points in three.
    return Trace(points, turns <= cells // 5)


def trace_grid(problem: Problem, side: int) -> Grid:
    """At the centre of each cell, unless a cell's centre says little about its other points."""
    across, up = window(problem.region, 0), window(problem.region, 1)
    residual, random = _Residual(problem), Random(0)

    def value(i: int, j: int, centred: bool) -> mpq | None:
        s, t = (mpq(1, 2), mpq(1, 2)) if centred else (_share(random), _share(random))
        return residual.at(_spot(across, i, side, s), _spot(up, j, side, t))

    cells = [(int(random.random() * side), int(random.random() * side)) for _ in range(_PROBES)]
    probes = ((value(i, j, True), value(i, j, False)) for i, j in cells)
    pairs = [(a, b) for a, b in probes if a is not None and b is not None]
    within = sum(abs(a - b) for a, b in pairs)
    between = sum(abs(a - b) for (_, a), (_, b) in pairwise(pairs))
    resolved = 4 * within <= between
    rows = [[value(i, j, resolved) for i in range(side)] for j in range(side)]
    return Grid((across, up), rows, resolved)
