"""Interval arithmetic with rational or infinite ends.

A ball is a little wider than the interval that it stands for. These ends are not, so they can show
that 1 - x^2 is never negative on [-1, 1], or on which side of a jump a cell lies.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from gmpy2 import mpq

from verify.kernel.balls import INFINITY, Extended, ball, enclose_call, enclose_constant, ends
from verify.kernel.errors import InputError
from verify.kernel.formula import ONE, ZERO
from verify.kernel.smooth.derivatives import Derivatives
from verify.kernel.smooth.graph import Graph

Interval: TypeAlias = tuple[Extended, Extended]


class Limit(NamedTuple):
    """An interval whose ends are (value, nudge): an open end is nudged inward, by 1 or -1."""

    low: tuple[Extended, int]
    high: tuple[Extended, int]

    @staticmethod
    def closed(low: Extended, high: Extended) -> Limit:
        return Limit((low, 0), (high, 0))

    @property
    def ends(self) -> Interval:
        return self.low[0], self.high[0]

    def meet(self, other: Limit) -> Limit:
        low, high = max(self.low, other.low), min(self.high, other.high)
        if low > high:
            raise Empty
        return Limit(low, high)

    def image(self, scale: mpq, offset: mpq) -> Limit:
        sign = 1 if scale > 0 else -1
        moved = [(plus(_times(scale, end), offset), sign * nudge) for end, nudge in self]
        return Limit(*moved[::sign])


EVERYTHING = Limit.closed(-INFINITY, INFINITY)
Limits: TypeAlias = Mapping[int, Limit]  # by gauge; every input has one


class Empty(Exception):
    """No point meets all the limits."""


class Unbounded(Exception):
    """No finite enclosure of `node` was found. If `certain`, it is undefined throughout."""

    def __init__(self, node: int, cause: str = "", *, certain: bool = False) -> None:
        self.node, self.cause, self.certain = node, cause, certain


ROOT_CAUSE = "a negative number has no real root or fractional power"


def plus(a: Extended, b: Extended) -> Extended:
    """For ends on the same side, so that opposite infinities never meet."""
    if isinstance(a, float):
        return a
    return b if isinstance(b, float) else a + b


def _times(a: Extended, b: Extended) -> Extended:
    if isinstance(a, mpq) and isinstance(b, mpq):
        return a * b
    return ZERO if a == 0 or b == 0 else INFINITY if (a > 0) == (b > 0) else -INFINITY


def _product(a: Interval, b: Interval) -> Interval:
    corners = [_times(x, y) for x in a for y in b]
    return min(corners), max(corners)


def _hull(intervals: Iterable[Interval]) -> Interval:
    lows, highs = zip(*intervals)
    return min(lows), max(highs)


def magnitude(low: Extended, high: Extended) -> Interval:
    return max(low, -high, ZERO), max(-low, high)


# The functions that never decrease, with the bounds of their values.
_RISING: dict[str, Interval] = {
    "exp": (ZERO, INFINITY),
    "log": (-INFINITY, INFINITY),
    "tanh": (-ONE, ONE),
    "sigmoid": (ZERO, ONE),
}


def _rising(op: str, low: Extended, high: Extended) -> Interval:
    least, most = _RISING[op]
    return (
        max(least, ends(enclose_call(op, [low]))[0]) if isinstance(low, mpq) else least,
        min(most, ends(enclose_call(op, [high]))[1]) if isinstance(high, mpq) else most,
    )


def _wave(op: str, low: Extended, high: Extended) -> Interval:
    if not (isinstance(low, mpq) and isinstance(high, mpq)):
        return -ONE, ONE
    span = ball(low).union(ball(high))
    slope = span.cos() if op == "sin" else span.sin()
    points = (low, high) if low == high or slope > 0 or slope < 0 else (span,)
    least, most = _hull(ends(enclose_call(op, [x])) for x in points)
    return max(least, -ONE), min(most, ONE)


def _corner_power(base: Extended, exponent: Extended) -> Interval:
    """base^exponent for base >= 0, as a limit where either is infinite."""
    if isinstance(exponent, float):
        return ZERO, INFINITY
    if isinstance(base, float):  # for an exponent of 0, the finite end of the base gives the 1
        return (INFINITY, INFINITY) if exponent > 0 else (ZERO, ZERO)
    low, high = ends(enclose_call("^", [base, exponent]))
    return max(low, ZERO), high


class Ranges:
    """The ranges of forms on the points that meet `limits`. Use inside `with precision(bits)`."""

    def __init__(
        self, graph: Graph, derivatives: Derivatives, limits: Limits, tick: Callable[[], None]
    ) -> None:
        self._graph, self._derivatives, self._limits, self._tick = graph, derivatives, limits, tick
        self._nodes: dict[int, Interval] = {}

    def limit(self, form: int) -> Limit:
        graph = self._graph
        for node in graph.ancestors(form):
            if node not in self._nodes:
                self._tick()
                self._nodes[node] = self._node(node)
        return self._limit(form)

    def _limit(self, form: int) -> Limit:
        terms, offset = self._graph.forms[form]
        low, high = ends(enclose_constant(offset))
        for node, weight in terms:
            least, most = _product(ends(enclose_constant(weight)), self._nodes[node])
            low, high = plus(low, least), plus(high, most)
        found, scaled = Limit.closed(low, high), self._graph.scaled.get(form)
        if scaled and scaled.gauge in self._limits:
            return found.meet(self._limits[scaled.gauge].image(scaled.scale, scaled.offset))
        return found

    def node(self, number: int) -> Interval:
        """Of one node, which need not have a form of its own."""
        for arg in self._graph.nodes[number].args:
            self.limit(arg)
        return self._node(number)

    def tight(self, form: int) -> Interval:
        """As `limit`, and where `form` is monotone in an input, from the two faces across it."""
        graph, plain = self._graph, self.limit(form)
        if graph.has_jumps(form):
            return plain.ends
        box = {axis: Limit.closed(*self._limits[axis].ends) for axis in range(graph.dimension)}
        whole, lowest, highest = self._on(box), dict(box), dict(box)
        try:
            whole.limit(form)  # so it is defined, and continuous, on all of the box
            for axis, limit in box.items():
                slope = whole.limit(self._derivatives.of(form, axis)).ends
                if direction := 1 if slope[0] >= 0 else -1 if slope[1] <= 0 else 0:
                    for face, end in zip((lowest, highest), limit.ends[::direction]):
                        if isinstance(end, mpq):
                            face[axis] = Limit.closed(end, end)
            least, most = self._on(lowest).limit(form).low, self._on(highest).limit(form).high
        except Unbounded:
            return plain.ends
        return plain.meet(Limit(least, most)).ends

    def _on(self, limits: Limits) -> Ranges:
        return Ranges(self._graph, self._derivatives, limits, self._tick)

    def _node(self, number: int) -> Interval:
        op, forms, switch = self._graph.nodes[number]
        if op == "input":
            return self._limits[number].ends
        limits = [self._limit(form) for form in forms]
        args = [limit.ends for limit in limits]
        low, high = args[0]
        match op:
            case "identity":
                return low, high
            case "*":
                return _product(*args)
            case "abs":
                return magnitude(low, high)
            case "max" if switch is not None:
                least, most = self._limit(switch).ends
                if least >= 0 or most <= 0:
                    return args[0 if least >= 0 else 1]
                return max(low, args[1][0]), max(high, args[1][1])
            case "heaviside" | "impulse" | "floor":
                return jump_range(number, op, limits[0])
            case "gaussian":
                near, far = magnitude(low, high)
                return _rising("exp", -_times(far, far), -_times(near, near))
            case "sin" | "cos":
                return _wave(op, low, high)
            case "^":
                return self._power(number, forms[0], args[0], args[1])
            case "factorial" | "binomial":
                return _counting(number, op, args)
            case "log" if low <= 0:
                low, high = self.tight(forms[0])
                if low <= 0:
                    cause = "the logarithm needs a positive argument"
                    raise Unbounded(number, cause, certain=high <= 0)
        return _rising(op, low, high)

    def _power(self, number: int, form: int, base: Interval, exponent: Interval) -> Interval:
        (low, high), (least, most) = base, exponent
        whole = least == most and isinstance(least, mpq) and least.denominator == 1
        if (least < 0 and low <= 0 <= high) or (low < 0 and not whole):
            low, high = self.tight(form)
        if least < 0 and low <= 0 <= high:
            raise Unbounded(number, "division by zero", certain=low == high and most < 0)
        if low < 0 and not whole:
            fractional = isinstance(least, mpq) and most < math.ceil(least)
            raise Unbounded(number, ROOT_CAUSE, certain=high < 0 and fractional)

        # For a base that is not negative, a power is monotone in the base and in the exponent.
        def on(bases: Interval) -> Interval:
            return _hull(_corner_power(x, y) for x in set(bases) for y in {least, most})

        if low >= 0 or int(least) % 2 == 0:
            return on(magnitude(low, high))
        near, far = on((max(-high, ZERO), -low))
        return -far, -near if high <= 0 else on((ZERO, high))[1]


def jump_range(number: int, op: str, z: Limit) -> Interval:
    if op == "floor":
        (low, _), (high, nudge) = z
        if isinstance(high, mpq):
            high = mpq(math.ceil(high) - 1 if nudge else math.floor(high))
        return mpq(math.floor(low)) if isinstance(low, mpq) else low, high
    low, high = mpq(z.low >= (ZERO, 0)), mpq(z.high >= (ZERO, 0))
    if op == "heaviside":
        return low, high
    if low != high:
        raise Unbounded(number)
    return ZERO, ZERO


def _counting(number: int, op: str, args: list[Interval]) -> Interval:
    points = [low for low, high in args if low == high and isinstance(low, mpq)]
    if len(points) < len(args):
        raise Unbounded(number, f"{op} needs whole numbers that are not negative")
    try:
        return ends(enclose_call(op, points))
    except InputError as error:
        raise Unbounded(number, str(error), certain=True) from None
