"""The measure of the set where a function lies in a thin band, by monotonicity in one input.

Where |dg/dx| is in [m, M] on a box, a line along x meets {s <= g <= t} in a length of at most
(t - s)/m, and of at least (t - s)/M if g runs through all of [s, t] on it.
"""

from collections.abc import Callable
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import INFINITY, Extended
from verify.kernel.derivatives import smoothness
from verify.kernel.errors import Rejected
from verify.kernel.fields import integer
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.integrals.masses import Box, interior, leaves, volume
from verify.kernel.intervals import NOUGHT, Interval, times
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import Limit
from verify.kernel.smooth.ranges import Ranges

UNKNOWN: Interval = (ZERO, INFINITY)


class Density:
    """Bounds on measure / (t - s), for all [s, t] within `band` and for the node `level` as g."""

    def __init__(self, graph: Graph, level: int, band: Interval, tick: Callable[[], None]) -> None:
        self._level, self._band = level, band
        if smoothness(graph, [{level: ONE}]) < 0:
            raise Rejected("the function that gives the thin set may jump")
        self._cache = GraphCache(graph.clone(), tick)

    def misses(self, box: Box) -> bool:
        with suppress(Unbounded):
            low, high = Ranges(self._cache, interior(box)).node(self._level)
            return high < self._band[0] or self._band[1] < low
        return False

    def along(self, box: Box, axis: int) -> Interval:
        with suppress(Unbounded):
            ranges = Ranges(self._cache, interior(box))
            ranges.node(self._level)  # so it is defined, and hence continuous, on the box
            slopes = ranges.of(self._cache.derivative({self._level: ONE}, axis + 1))
            least, most = intervals.magnitude(*slopes)
            if isinstance(least, mpq) and least > 0:
                section = volume(box[:axis] + box[axis + 1 :])
                crosses = isinstance(most, mpq) and self._crosses(box, axis)
                return times(section, 1 / most) if crosses else ZERO, times(section, 1 / least)
        return UNKNOWN

    def _crosses(self, box: Box, axis: int) -> bool:
        if not all(isinstance(end, mpq) for end in box[axis]):
            return False
        with suppress(Unbounded):
            faces = (interior(box) | {axis + 1: Limit.closed(end, end)} for end in box[axis])
            below, above = sorted(Ranges(self._cache, face).node(self._level) for face in faces)
            return below[1] <= self._band[0] and self._band[1] <= above[0]
        return False

    def of_cover(self, box: Box, tree: object) -> tuple[Interval, Extended]:
        """A leaf is null where g misses the band, or an axis, or "all". Boxes of the last kind have
        no say in the density, and their volume comes second."""
        total, spare = NOUGHT, NOUGHT[1]
        for cell, axis in leaves(box, tree, "cover"):
            if axis == "all":
                spare = intervals.plus(spare, volume(cell))
            elif axis is not None:
                share = self.along(cell, integer(axis, "cover", 0, len(box) - 1))
                total = intervals.add(total, share)
            elif not self.misses(cell):
                raise Rejected("a box that is left out may meet the thin set")
        if total[1] == INFINITY:
            raise Rejected("the function that gives the thin set is not seen to be monotone")
        return total, spare
