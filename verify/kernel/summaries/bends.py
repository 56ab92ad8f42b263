"""The ReLUs of one value, taken together. Apart, their ranges and slopes would not cancel."""

from bisect import bisect_left, bisect_right
from typing import cast

from gmpy2 import mpq

from verify.kernel.formula import ZERO
from verify.kernel.graph import Graph
from verify.kernel.intervals import Interval, plus, times
from verify.kernel.nodes import Form, Linear, Relu, combined


class Bend:
    """slope * z + the sum of c * relu(sign * (z - threshold)), where z is the node `argument`."""

    def __init__(self, argument: int, slope: mpq, units: list[tuple[Relu, mpq]]) -> None:
        units = sorted(units, key=lambda unit: unit[0].threshold)
        self.argument, self.knots = argument, [unit.threshold for unit, _ in units]
        falling = [(unit.threshold, c) for unit, c in units if unit.sign < 0]
        self._slopes = [slope - sum((c for _, c in falling), ZERO)]
        self._offsets = [sum((c * knot for knot, c in falling), ZERO)]
        for unit, c in units:
            self._slopes.append(self._slopes[-1] + c)
            self._offsets.append(self._offsets[-1] - c * unit.threshold)

    def _pieces(self, values: Interval) -> tuple[int, int]:
        first = bisect_right(self.knots, values[0])
        return first, max(first, bisect_left(self.knots, values[1]))

    def slopes(self, values: Interval) -> tuple[mpq, mpq]:
        first, last = self._pieces(values)
        slopes = self._slopes[first : last + 1]
        return min(slopes), max(slopes)

    def image(self, values: Interval, less: mpq = ZERO) -> Interval:
        """Of the bend minus less * z."""
        first, last = self._pieces(values)
        places = [(first, values[0]), *enumerate(self.knots[first:last], first), (last, values[1])]
        found = [plus(times(self._slopes[k] - less, z), self._offsets[k]) for k, z in places]
        return min(found), max(found)


def grouped(graph: Graph, form: Form) -> tuple[Form, list[Bend]]:
    """`form` as bends and other terms. A bend takes in any multiple of its argument."""
    rest, bends = dict(form), []
    while relus := [index for index in rest if type(graph.nodes[index]) is Relu]:
        by_argument: dict[int, list[int]] = {}
        for index in relus:
            by_argument.setdefault(cast(Relu, graph.nodes[index]).argument, []).append(index)
        for argument in sorted(by_argument, reverse=True):
            units = [(cast(Relu, graph.nodes[i]), rest.pop(i)) for i in by_argument[argument]]
            node = graph.nodes[argument]
            inner = node.form if type(node) is Linear else {argument: mpq(1)}
            slope = rest.get(first := max(inner), ZERO) / inner[first]
            is_taken = slope and all(rest.get(index) == slope * c for index, c in inner.items())
            bends.append(Bend(argument, slope if is_taken else ZERO, units))
            if is_taken:
                rest = combined([(mpq(1), rest), (-slope, inner)])
                break  # the argument's own units have gone with it
    return rest, bends
