"""Interval evaluation of the graph, with rational or infinite ends.

A ball is a little wider than the interval that it stands for. These ends are not, so they can show
that 1 - x^2 is never negative on [-1, 1], or on which side of a jump a cell lies.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable
from contextlib import suppress

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.derivatives import smoothness
from verify.kernel.formula import ONE, ZERO
from verify.kernel.intervals import Interval
from verify.kernel.nodes import (
    CONSTANT,
    Apply,
    Constant,
    Form,
    Linear,
    Product,
    Relu,
    Step,
    argument_of,
    combined,
    is_partial,
    rational_of,
    scaled,
)
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded, image, jump_image, shortened
from verify.kernel.smooth.limits import EVERYTHING, Empty, Limit, Limits

_MOST_BRANCHINGS = 4
_MOST_NODES_RETRIED = 100  # under a function that is not plainly defined


class Ranges:
    """The ranges of nodes and forms on the points that meet `limits`.

    `hint` may know another enclosure of a form. Use inside `with precision(bits)`.
    """

    def __init__(
        self,
        cache: GraphCache,
        limits: Limits,
        hint: Callable[[Form], Interval | None] = lambda _: None,
    ) -> None:
        self._cache, self._graph, self._limits, self._hint = cache, cache.graph, limits, hint
        self._nodes: dict[int, Interval] = {CONSTANT: (ONE, ONE)}
        self._failures: dict[int, Unbounded] = {}

    def node(self, index: int) -> Interval:
        known, pending = self._nodes, [index]
        while index not in known:
            if (top := pending[-1]) in self._failures:
                raise self._failures[top].with_traceback(None)
            if missing := [each for each in self._graph.operands[top] if each not in known]:
                pending += missing
            elif pending.pop() not in known:
                self._cache.tick()
                try:
                    found = shortened(self._of_node(top))
                except Unbounded as failure:
                    self._failures[top] = failure
                    raise
                limit = self._limits.get(top)
                known[top] = limit.meet(Limit.closed(*found)).ends if limit else found
        return known[index]

    def of(self, form: Form) -> Interval:
        nodes, known, rest, total = self._graph.nodes, self._nodes, form, intervals.NOUGHT
        for index in form:
            # A ReLU and its argument go together, as in abs(z) = 2 relu(z) - z.
            if type(node := nodes[index]) is Relu and node.argument in rest and index in rest:
                rest = dict(form) if rest is form else rest
                bend, slope = rest.pop(index), rest.pop(node.argument)
                total = intervals.add(total, self._bent(node, bend, slope))
        low = high = ZERO
        for index, c in rest.items():
            a, b = known.get(index) or self.node(index)
            if isinstance(a, float) or isinstance(b, float):
                total = intervals.add(total, intervals.scale(c, (a, b)))
            else:
                low, high = (low + c * a, high + c * b) if c > 0 else (low + c * b, high + c * a)
        total = (low, high) if total is intervals.NOUGHT else intervals.add(total, (low, high))
        hint = self._hint(form)
        if hint is not None and (total := intervals.meet(total, hint))[0] > total[1]:
            raise Empty
        return total

    def _bent(self, node: Relu, bend: mpq, slope: mpq) -> Interval:
        """Of bend * node + slope * its argument, on each side of the kink."""
        (low, high), at, sides = self.node(node.argument), node.threshold, []
        for sign, (near, far) in ((-1, (low, min(high, at))), (1, (max(low, at), high))):
            if near <= far:
                rate = slope + bend * sign * (sign == node.sign)
                moved = intervals.scale(rate, intervals.add((near, far), (-at, -at)))
                sides.append(intervals.add(moved, (slope * at, slope * at)))
        return intervals.hull(sides)

    def imposed(self, form: Form) -> Limit:
        """What the limits alone say of `form`. Only they have open ends."""
        terms = form.keys() - {CONSTANT}
        if not terms or (len(terms) > 1 and len(self._limits) == self._cache.dimension):
            return EVERYTHING
        scale, node, threshold = self._graph.normalised(form)
        return self._limits.get(node, EVERYTHING).image(scale, -scale * threshold)

    def limit(self, form: Form) -> Limit:
        return Limit.closed(*self.of(form)).meet(self.imposed(form))

    def _of_node(self, index: int) -> Interval:
        match node := self._graph.nodes[index]:
            case Linear():
                return self.of(node.form)
            case Product(_, left, right) if left == right:
                return intervals.square(self.of(left))
            case Product(_, left, right):
                return intervals.product(self.of(left), self.of(right))
            case Relu():
                low, high = self.of(argument_of(node))
                return max(low, ZERO), max(high, ZERO)
            case Step():
                return jump_image("heaviside", self.limit(argument_of(node)))
            case Apply(_, "floor", (z,)):
                return jump_image("floor", self.limit(z))
            case Apply(_, name, (z, *others)):
                rest = list(map(self.of, others))
                with suppress(Unbounded):
                    first = self.limit(z).ends if is_partial(node) else self.of(z)
                    return image(index, name, first, *rest)
                is_small = len(self._cache.cone(index)) <= _MOST_NODES_RETRIED
                return image(index, name, self.tight(z) if is_small else self.limit(z).ends, *rest)
            case Constant():
                return self._cache.constant_ends(index)
        return self._limits[index].ends

    def resolved(self, form: Form, kept: Limits | tuple[()] = ()) -> Form:
        """The same function on this cell, without the kinks, jumps and factors that are settled on
        it. Linear nodes are written out, but those that are `kept`."""
        total, queue = dict(form), [-index for index in form]
        heapq.heapify(queue)
        while queue:
            index = -heapq.heappop(queue)
            if index and index not in kept and (inner := self._replacement(index)) is not None:
                scale = total.pop(index)
                for operand, c in inner.items():
                    if operand not in total:
                        heapq.heappush(queue, -operand)
                    total[operand] = total.get(operand, ZERO) + scale * c
        return {index: c for index, c in total.items() if c}

    def _value(self, form: Form) -> mpq | None:
        with suppress(Unbounded):
            low, high = self.of(form)
            return low if low == high and isinstance(low, mpq) else None
        return None

    def _replacement(self, index: int) -> Form | None:
        if (value := self._value({index: ONE})) is not None:
            return {CONSTANT: value}
        match node := self._graph.nodes[index]:
            case Linear():
                return node.form
            case Relu():
                with suppress(Unbounded):
                    return argument_of(node) if self.of(argument_of(node))[0] >= 0 else None
            case Product(_, left, right):
                for factor, other in ((left, right), (right, left)):
                    if (value := self._value(factor)) is not None:
                        return scaled(value, other)
        return None

    def tight(self, form: Form) -> Interval:
        """As `limit`, with settled terms cancelled, maxima taken branch by branch, and from two
        faces of the box where `form` is monotone across them."""
        found = self.limit(form).meet(self.limit(self.resolved(form, self._limits)))
        opened = self.resolved(form)
        found = found.meet(Limit.closed(*self._by_branches(opened, _MOST_BRANCHINGS)))
        with suppress(Unbounded):
            if rational_of(opened) is None and smoothness(self._graph, [opened]) >= 0:
                found = found.meet(self._by_faces(opened))
        return found.ends

    def _by_branches(self, form: Form, depth: int) -> Interval:
        nodes = self._graph.nodes
        kinks = [(index, node) for index in form if type(node := nodes[index]) is Relu]
        if not (kinks and depth):
            return self.of(form)
        index, node = max(kinks)
        off = {each: c for each, c in form.items() if each != index}
        on = self.resolved(combined([(ONE, off), (form[index], argument_of(node))]))
        branches = intervals.hull(self._by_branches(each, depth - 1) for each in (off, on))
        return intervals.meet(self.of(form), branches)

    def box(self) -> dict[int, Limit]:
        inputs = range(1, self._cache.dimension + 1)
        return {node: Limit.closed(*self._limits[node].ends) for node in inputs}

    def _by_faces(self, form: Form) -> Limit:
        cache, box = self._cache, self.box()
        whole, lowest, highest = Ranges(cache, box), dict(box), dict(box)
        whole.of(form)  # so it is defined, and continuous, on all of the box
        for node, limit in box.items():
            least, most = whole.of(cache.derivative(form, node))
            if direction := 1 if least >= 0 else -1 if most <= 0 else 0:
                for face, end in zip((lowest, highest), limit.ends[::direction]):
                    if isinstance(end, mpq):
                        face[node] = Limit.closed(end, end)
        return Limit.closed(Ranges(cache, lowest).of(form)[0], Ranges(cache, highest).of(form)[1])
