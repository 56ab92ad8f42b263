"""The residual on the points where one node, the level, lies in an open interval."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import Extended
from verify.kernel.formula import ONE, ZERO
from verify.kernel.graph import Graph
from verify.kernel.integrals.density import UNKNOWN
from verify.kernel.integrals.masses import Box, Integrand, interior, on_what_it_reads
from verify.kernel.intervals import NOUGHT, Interval
from verify.kernel.nodes import (
    CONSTANT,
    UNIT,
    Form,
    Linear,
    Node,
    Relu,
    combined,
    forms_of,
    may_jump,
    rational_of,
)
from verify.kernel.problem import Problem
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded
from verify.kernel.smooth.limits import EVERYTHING, Empty, Limit
from verify.kernel.smooth.ranges import Ranges

_MOST_KINKS = 16


class Tie(NamedTuple):
    """On the domain, node / scale - level lies in `gap`."""

    scale: mpq
    gap: Interval


class Slice:
    """`form` equals the residual there, and has none of the units that the slice settles."""

    def __init__(
        self,
        integrand: Integrand,
        level: int,
        ties: Mapping[int, Tie],
        span: Interval,
        tick: Callable[[], None],
    ) -> None:
        self.graph, self._limits = Graph(len(integrand.box), tick), interior(integrand.box)
        self.ranges = Ranges(GraphCache(self.graph, tick), self._limits, self._by_kinks)
        self.form: Form = {}
        self.box: Box = ((ZERO, ZERO),) * len(integrand.box)  # around the slice
        self.sizes = NOUGHT  # of the residual
        given = {}
        for node, (scale, gap) in {**ties, level: Tie(ONE, NOUGHT)}.items():
            low, high = intervals.add(span, gap)
            given[node] = Limit((low, 1), (high, -1)).image(scale, ZERO)
        with suppress(Empty):
            form = self._copied(integrand, given)
            sizes = UNKNOWN
            with suppress(Unbounded):
                sizes = intervals.magnitude(*self.ranges.of(form))
            self.form, self.sizes = form, sizes
            self.box = tuple(self._limits[j].ends for j in range(1, len(self.box) + 1))

    def _copied(self, integrand: Integrand, given: Mapping[int, Limit]) -> Form:
        source, values = integrand.graph, {CONSTANT: UNIT, **dict(enumerate(self.graph.inputs, 1))}

        def value(form: Form) -> Form:
            return combined([(c, values[index]) for index, c in form.items()])

        for index in source.cone([*integrand.form, *given]):
            if index not in values:
                node = source.nodes[index]
                values[index] = self._settled(node, list(map(value, forms_of(node))))
            if index in given and rational_of(values[index]) is None:
                scale, twin, threshold = self.graph.normalised(values[index])
                values[index] = self.graph.shortened(values[index])
                limit = given[index].image(1 / scale, threshold)
                self._limits[twin] = limit.meet(self._limits.get(twin, EVERYTHING))
        return value(integrand.form)

    def _settled(self, node: Node, args: list[Form]) -> Form:
        if type(node) is Linear:
            return self.graph.shortened(args[0])
        with suppress(Unbounded):
            if type(node) is Relu:
                low, high = self.ranges.of(args[0])
                if low >= 0 or high <= 0:
                    return args[0] if low >= 0 else {}
            elif may_jump(node):
                low, high = self.ranges.of(self.graph.of_node(node, args))
                if isinstance(low, mpq) and low == high:
                    return self.graph.rational(low)
        return self.graph.of_node(node, args)

    def _by_kinks(self, form: Form) -> Interval | None:
        """The ReLUs of one node go together with it, as the two of a ramp must."""
        nodes, groups = self.graph.nodes, dict[int, dict[int, Relu]]()
        for index in form:
            if type(unit := nodes[index]) is Relu:
                groups.setdefault(unit.argument, {})[index] = unit
        rest, total = dict(form), NOUGHT
        for argument, units in groups.items():
            if not 1 < len(units) <= _MOST_KINKS:
                continue
            low, high = self.ranges.node(argument)
            if isinstance(low, mpq) and isinstance(high, mpq):
                # A unit that is the argument of others may have gone with those.
                bends = [(rest.pop(index, ZERO), unit) for index, unit in units.items()]
                slope = rest.pop(argument, ZERO)
                places = {low, high, *(min(max(u.threshold, low), high) for u in units.values())}
                values = [
                    sum((c * max(u.sign * (z - u.threshold), ZERO) for c, u in bends), slope * z)
                    for z in places
                ]
                total = intervals.add(total, (min(values), max(values)))
        return intervals.add(total, self.ranges.of(rest)) if len(rest) < len(form) else None

    def supremum(self) -> Problem:
        """The level and the nodes tied to it are inputs of their own here."""
        sides = {node: limit.ends for node, limit in self._limits.items()}
        for node in sides:
            with suppress(Unbounded, Empty):
                sides[node] = intervals.meet(sides[node], self.ranges.node(node))
        sides = {node: (min(side), max(side)) for node, side in sides.items()}  # it may be empty
        return on_what_it_reads(self.graph, self.form, sides, "sup")[0]

    def integral(self, norm: str) -> tuple[Problem, Extended]:
        """On the box around the slice, with the volume of the inputs that are left out."""
        return on_what_it_reads(self.graph, self.form, dict(enumerate(self.box, 1)), norm)
