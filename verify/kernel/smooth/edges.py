"""Bounds next to a face of a cell, or where faces meet, if a logarithm or a power fails there.

With t the distance from there, every node is enclosed as t^power * factor. So x log(x) and
sin(x)/x are seen to be bounded near 0, and x^(-1/2) and 1/sqrt(x^2 + y^2) to have an integral.
"""

import math
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from gmpy2 import mpq

from verify.kernel import intervals
from verify.kernel.balls import INFINITY, Extended
from verify.kernel.derivatives import smoothness
from verify.kernel.formula import ONE, ZERO
from verify.kernel.intervals import NOUGHT, Interval
from verify.kernel.nodes import CONSTANT, Apply, Form, Linear, Product, Relu, Step, argument_of
from verify.kernel.smooth.cache import GraphCache
from verify.kernel.smooth.images import Unbounded, image, jump_image
from verify.kernel.smooth.limits import Limit, Limits
from verify.kernel.smooth.ranges import Ranges

_DEEPEST_ZERO, _MOST_TERMS = 8, 32
_LOG_POWER = mpq(1, 256)  # for t <= 1, -1/(e * this) <= t^this * log(t) <= 0; and e > 2


class Growth(NamedTuple):
    power: mpq
    factor: Interval

    def times(self, other: "Growth") -> "Growth":
        return Growth(self.power + other.power, intervals.product(self.factor, other.factor))

    @property
    def has_sign(self) -> bool:
        return self.factor[0] > 0 or self.factor[1] < 0


class Edge:
    """`faces` has inputs, each with the side of its face on which the cell lies.

    The cell must leave those faces out, and reach no further than 1 from them.
    """

    def __init__(self, cache: GraphCache, limits: Limits, faces: Mapping[int, int]) -> None:
        ranges, reaches = Ranges(cache, limits), {}
        box, corner = ranges.box(), ranges.box()
        for node, sign in faces.items():
            (at, is_open), (far, _) = limits[node][::sign]
            if not (isinstance(at, mpq) and isinstance(far, mpq)):
                raise Unbounded(node)
            if not (is_open and abs(far - at) <= 1):
                raise Unbounded(node)
            corner[node], reaches[node] = Limit.closed(at, at), far - at
        self.closed = Ranges(cache, box)
        known = ranges, self.closed, Ranges(cache, corner)
        self._pyramids = [_Pyramid(cache, known, reaches, node) for node in faces]

    def values(self, form: Form) -> Interval:
        """Raises `Unbounded` unless `form` is seen to have a value all over the cell."""
        return intervals.hull(pyramid.values(form) for pyramid in self._pyramids)

    def mean_size(self, form: Form) -> Extended:
        """A bound on the average of |form| over the cell."""
        shares = ((ONE, (ZERO, pyramid.share(form))) for pyramid in self._pyramids)
        return intervals.weighted(shares)[1]


class _Pyramid:
    """The points that have gone furthest, as a share of the reach, along the input `node`.

    t is the distance along that input. `known` is about the cell, its closure and the corner.
    """

    def __init__(
        self, cache: GraphCache, known: tuple[Ranges, ...], reaches: Mapping[int, mpq], node: int
    ) -> None:
        self._cache, self._node, self._width = cache, node, abs(reaches[node])
        self._ranges, self._closed, self._corner = known
        self._rates = {
            each: intervals.scale(reach / self._width, (mpq(each == node), ONE))
            for each, reach in reaches.items()
        }
        self._nodes = {CONSTANT: Growth(ZERO, (ONE, ONE))}

    def values(self, form: Form) -> Interval:
        return self._plain(self._growth(form))

    def share(self, form: Form) -> Extended:
        """A bound on the integral of |form|, over the volume of the cell."""
        power, factor = self._growth(form)
        if power <= -len(self._rates):
            return INFINITY
        mean = intervals.times(self._reach(power)[1], 1 / (power + len(self._rates)))
        return intervals.times(intervals.magnitude(*factor)[1], mean)

    def _growth(self, form: Form) -> Growth:
        for index in self._cache.cone(*form):
            if index not in self._nodes:
                self._cache.tick()
                self._nodes[index] = self._of_node(index)
        return self._of(form)

    def _reach(self, power: mpq) -> Interval:
        return image(self._node, "^", (self._width, self._width), (power, power))

    def _plain(self, growth: Growth) -> Interval:
        if growth.power == 0:
            return growth.factor
        low, high = self._reach(growth.power)
        return intervals.product(
            growth.factor, (ZERO, high) if growth.power > 0 else (low, INFINITY)
        )

    def _sum(self, terms: list[Growth]) -> Growth:
        terms = [term for term in terms if term.factor != NOUGHT]
        least = min((term.power for term in terms), default=ZERO)
        rests = ((ONE, self._plain(Growth(power - least, factor))) for power, factor in terms)
        return Growth(least, intervals.weighted(rests))

    def _of(self, form: Form) -> Growth:
        form = self._ranges.resolved(form)
        terms = [self._nodes[index].times(Growth(ZERO, (c, c))) for index, c in form.items()]
        return self._better(self._sum(terms), form)

    def _better(self, found: Growth, form: Form) -> Growth:
        """By Taylor's theorem on the way out from the corner, if `form` is exactly 0 there."""
        if found.has_sign:
            return found
        order, terms = 0, list[tuple[Interval, Form]]([((ONE, ONE), form)] if form else [])
        with suppress(Unbounded):
            while order < _DEEPEST_ZERO and 0 < len(terms) <= _MOST_TERMS:
                forms, order = [each for _, each in terms], order + 1
                if any(self._corner.of(each) != NOUGHT for each in forms):
                    break
                list(map(self._closed.of, forms))  # so they are defined up to the corner
                if smoothness(self._cache.graph, forms) < 0:
                    break
                terms = [
                    (intervals.product(scale, rate), slope)
                    for scale, each in terms
                    for node, rate in self._rates.items()
                    if (slope := self._cache.derivative(each, node))
                ]
                if order >= found.power:
                    parts = (intervals.product(c, self._closed.of(each)) for c, each in terms)
                    share = mpq(1, math.factorial(order))
                    found = Growth(mpq(order), intervals.weighted((share, p) for p in parts))
        return found

    def _of_node(self, index: int) -> Growth:
        match node := self._cache.graph.nodes[index]:
            case Linear():
                return self._of(node.form)
            case Product(_, left, right) if left == right:
                power, factor = self._of(left)
                return Growth(2 * power, intervals.square(factor))
            case Product(_, left, right):
                return self._of(left).times(self._of(right))
            case Relu():
                power, (low, high) = self._of(argument_of(node))
                return Growth(power, (max(low, ZERO), max(high, ZERO)))
            case Step():
                return self._jump("heaviside", argument_of(node))
            case Apply(_, "floor", (z,)):
                return self._jump("floor", z)
            case Apply(_, "log", (z,)):
                return self._log(index, self._of(z))
            case Apply(_, "^", (base, exponent)):
                return self._power(index, self._of(base), self._of(exponent))
            case Apply(_, name, args):
                values = image(index, name, *(self._plain(self._of(arg)) for arg in args))
            case _:
                values = self._ranges.node(index)
        return self._better(Growth(ZERO, values), {index: ONE})

    def _jump(self, name: str, z: Form) -> Growth:
        limit = Limit.closed(*self._plain(self._of(z))).meet(self._ranges.imposed(z))
        return Growth(ZERO, jump_image(name, limit))

    def _log(self, index: int, z: Growth) -> Growth:
        of_distance = intervals.scale(z.power, (-1 / (2 * _LOG_POWER), ZERO))
        of_factor = image(index, "log", z.factor)
        return self._sum([Growth(-_LOG_POWER, of_distance), Growth(ZERO, of_factor)])

    def _power(self, index: int, base: Growth, exponent: Growth) -> Growth:
        least, most = self._plain(exponent)
        if least == most and isinstance(least, mpq):
            return Growth(base.power * least, image(index, "^", base.factor, (least, most)))
        logarithm = self._plain(exponent.times(self._log(index, base)))
        return Growth(ZERO, image(index, "exp", logarithm))
